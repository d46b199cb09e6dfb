-- Times are microseconds since 1970.
CREATE TABLE IF NOT EXISTS braid_archive_events (
    id          TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    type        TEXT COLLATE "C" NOT NULL,
    source      TEXT COLLATE "C" NOT NULL,
    occurred_at BIGINT NOT NULL,
    status      TEXT NOT NULL,
    original    BOOLEAN NOT NULL,
    size        BIGINT NOT NULL,
    outcomes    TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS braid_archive_by_time ON braid_archive_events (occurred_at, id);
CREATE INDEX IF NOT EXISTS braid_archive_by_type ON braid_archive_events (type, occurred_at, id);
CREATE INDEX IF NOT EXISTS braid_archive_by_source ON braid_archive_events (source, occurred_at, id);
CREATE INDEX IF NOT EXISTS braid_archive_failed ON braid_archive_events (occurred_at, id) WHERE status = 'FAILED';

-- payload has the exact bytes. document is the same for queries, or null if JSONB cannot hold it.
CREATE TABLE IF NOT EXISTS braid_archive_payloads (
    id       TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    payload  BYTEA,
    metadata BYTEA,
    document JSONB
);

CREATE TABLE IF NOT EXISTS braid_archive_counts (
    type   TEXT COLLATE "C" NOT NULL,
    source TEXT COLLATE "C" NOT NULL,
    status TEXT NOT NULL,
    events BIGINT NOT NULL,
    PRIMARY KEY (type, source, status)
);

CREATE TABLE IF NOT EXISTS braid_archive_letters (
    id          BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pipeline    TEXT COLLATE "C" NOT NULL,
    origin      TEXT COLLATE "C" NOT NULL,
    event_id    TEXT COLLATE "C" NOT NULL,
    version     BIGINT NOT NULL,
    error       TEXT NOT NULL,
    attempts    BIGINT NOT NULL,
    failed_at   BIGINT NOT NULL,
    replayed_at BIGINT,
    size        BIGINT NOT NULL,
    frame       BYTEA NOT NULL,
    value       BYTEA,
    UNIQUE (event_id, pipeline, origin)
);
CREATE INDEX IF NOT EXISTS braid_archive_letters_by_pipeline ON braid_archive_letters (pipeline, id);
CREATE INDEX IF NOT EXISTS braid_archive_letters_waiting ON braid_archive_letters (pipeline, id) WHERE replayed_at IS NULL;
CREATE INDEX IF NOT EXISTS braid_archive_letters_by_time ON braid_archive_letters (failed_at);
