-- Times are microseconds since 1970. episode is the hash of the condition's key while that
-- lasts, and then null. published is 0 for nothing yet, 1 for the opening, 2 for the resolution.
CREATE TABLE IF NOT EXISTS braid_alerts (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    episode      TEXT UNIQUE,
    detector     TEXT NOT NULL,
    severity     TEXT NOT NULL,
    event_type   TEXT NOT NULL,
    source       TEXT NOT NULL,
    field        TEXT NOT NULL,
    title        TEXT NOT NULL,
    description  TEXT NOT NULL,
    explanation  TEXT NOT NULL DEFAULT '',
    details      TEXT NOT NULL,
    event_id     TEXT NOT NULL,
    sample       BLOB,
    occurrences  INTEGER NOT NULL,
    detected_at  INTEGER NOT NULL,
    last_seen_at INTEGER NOT NULL,
    resolved_at  INTEGER,
    published    INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS braid_alerts_open ON braid_alerts (id) WHERE resolved_at IS NULL;
CREATE INDEX IF NOT EXISTS braid_alerts_unpublished ON braid_alerts (id) WHERE published < 2;
