CREATE TABLE IF NOT EXISTS braid_alerts (
    id           BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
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
    sample       BYTEA,
    occurrences  BIGINT NOT NULL,
    detected_at  BIGINT NOT NULL,
    last_seen_at BIGINT NOT NULL,
    resolved_at  BIGINT,
    published    BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS braid_alerts_open ON braid_alerts (id) WHERE resolved_at IS NULL;
CREATE INDEX IF NOT EXISTS braid_alerts_unpublished ON braid_alerts (id) WHERE published < 2;
CREATE TABLE braid_alerts_schema (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO braid_alerts_schema (version)
    VALUES (1);
INSERT INTO braid_alerts (episode, detector, severity, event_type, source, field, title, description, explanation, details, event_id, sample, occurrences, detected_at, last_seen_at, resolved_at, published)
    VALUES ('0bcdaaf15ff489527f5526cdba5c00091944cf10fefb47d348bf8ba0ffa62930', 'CONTENT', 'HIGH', 'order', 'shop', 'total', 'total is 47x', 'It is 940.', '', '{"value":940}', 'evt_1', '\x7b22746f74616c223a3934307d', 2, 1772625600000000, 1772625600000000, NULL, 1);
INSERT INTO braid_alerts (episode, detector, severity, event_type, source, field, title, description, explanation, details, event_id, sample, occurrences, detected_at, last_seen_at, resolved_at, published)
    VALUES (NULL, 'VOLUME', 'MEDIUM', 'login', '', '', 'dropped', '', 'Because.', 'null', '', NULL, 1, 1772625600000000, 1772625600000000, 1772629200000000, 1);
