-- Times are microseconds since 1970.
CREATE TABLE IF NOT EXISTS braid_archive_events (
    id          TEXT NOT NULL PRIMARY KEY,
    type        TEXT NOT NULL,
    source      TEXT NOT NULL,
    occurred_at INTEGER NOT NULL,
    status      TEXT NOT NULL,
    original    INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    outcomes    TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS braid_archive_by_time ON braid_archive_events (occurred_at, id);
CREATE INDEX IF NOT EXISTS braid_archive_by_type ON braid_archive_events (type, occurred_at, id);
CREATE INDEX IF NOT EXISTS braid_archive_by_source ON braid_archive_events (source, occurred_at, id);
CREATE INDEX IF NOT EXISTS braid_archive_failed ON braid_archive_events (occurred_at, id) WHERE status = 'FAILED';

CREATE TABLE IF NOT EXISTS braid_archive_payloads (
    id       TEXT NOT NULL PRIMARY KEY,
    payload  BLOB,
    metadata BLOB
);

CREATE TABLE IF NOT EXISTS braid_archive_counts (
    type   TEXT NOT NULL,
    source TEXT NOT NULL,
    status TEXT NOT NULL,
    events INTEGER NOT NULL,
    PRIMARY KEY (type, source, status)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS braid_archive_letters (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    pipeline    TEXT NOT NULL,
    origin      TEXT NOT NULL,
    event_id    TEXT NOT NULL,
    version     INTEGER NOT NULL,
    error       TEXT NOT NULL,
    attempts    INTEGER NOT NULL,
    failed_at   INTEGER NOT NULL,
    replayed_at INTEGER,
    size        INTEGER NOT NULL,
    frame       BLOB NOT NULL,
    value       BLOB,
    UNIQUE (event_id, pipeline, origin)
);
CREATE INDEX IF NOT EXISTS braid_archive_letters_by_pipeline ON braid_archive_letters (pipeline, id);
CREATE INDEX IF NOT EXISTS braid_archive_letters_waiting ON braid_archive_letters (pipeline, id) WHERE replayed_at IS NULL;
CREATE INDEX IF NOT EXISTS braid_archive_letters_by_time ON braid_archive_letters (failed_at);
