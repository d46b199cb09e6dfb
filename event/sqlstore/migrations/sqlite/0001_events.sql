-- The event store. Times are milliseconds since 1970, and lists are joined by commas.

CREATE TABLE IF NOT EXISTS braid_events (
    id         TEXT NOT NULL PRIMARY KEY,
    event_type TEXT NOT NULL,
    event_key  TEXT NOT NULL,
    version    BIGINT NOT NULL,
    stored_at  BIGINT NOT NULL,
    routes     TEXT NOT NULL,
    consumers  TEXT NOT NULL,
    record     BLOB
);
CREATE INDEX IF NOT EXISTS braid_events_by_version ON braid_events (event_key, version) WHERE version > 0;
CREATE INDEX IF NOT EXISTS braid_events_by_age ON braid_events (stored_at);

-- A delivery has a copy of what the relay needs, which spares it a join.
-- The states are 0 pending, 1 retrying, 2 awaiting and 3 parked.
CREATE TABLE IF NOT EXISTS braid_deliveries (
    seq       INTEGER PRIMARY KEY AUTOINCREMENT,
    stored_at BIGINT NOT NULL,
    due_at    BIGINT,
    attempts  BIGINT NOT NULL DEFAULT 0,
    state     SMALLINT NOT NULL DEFAULT 0,
    route     TEXT NOT NULL,
    event_key TEXT NOT NULL,
    event_id  TEXT NOT NULL,
    failure   TEXT NOT NULL DEFAULT '',
    record    BLOB
);
CREATE INDEX IF NOT EXISTS braid_deliveries_by_route ON braid_deliveries (route, seq) WHERE state = 0;
CREATE INDEX IF NOT EXISTS braid_deliveries_by_due ON braid_deliveries (route, state, due_at) WHERE state IN (1, 2);
CREATE INDEX IF NOT EXISTS braid_deliveries_by_state ON braid_deliveries (seq) WHERE state = 3;
CREATE INDEX IF NOT EXISTS braid_deliveries_by_event ON braid_deliveries (event_id);

CREATE TABLE IF NOT EXISTS braid_history (
    seq      INTEGER PRIMARY KEY AUTOINCREMENT,
    event_id TEXT NOT NULL,
    noted_at BIGINT NOT NULL,
    what     TEXT NOT NULL,
    route    TEXT NOT NULL,
    consumer TEXT NOT NULL,
    failure  TEXT NOT NULL DEFAULT ''
);
CREATE INDEX IF NOT EXISTS braid_history_by_event ON braid_history (event_id);

-- changed is 1 until every subscription has been told of the version.
CREATE TABLE IF NOT EXISTS braid_event_keys (
    event_key TEXT NOT NULL PRIMARY KEY,
    version   BIGINT NOT NULL,
    changed   SMALLINT NOT NULL,
    locked_at BIGINT NOT NULL
);
CREATE INDEX IF NOT EXISTS braid_event_keys_by_change ON braid_event_keys (event_key) WHERE changed = 1;
CREATE INDEX IF NOT EXISTS braid_event_keys_by_age ON braid_event_keys (locked_at) WHERE version = 0;

-- told is the last version of the key that it has been made due for.
-- fresh is 1 until it has been compared with its key for the first time.
CREATE TABLE IF NOT EXISTS braid_subscriptions (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    projection  TEXT NOT NULL,
    subscriber  TEXT NOT NULL,
    event_key   TEXT NOT NULL,
    event_types TEXT NOT NULL,
    version     BIGINT NOT NULL,
    due_at      BIGINT,
    attempts    BIGINT NOT NULL,
    failure     TEXT NOT NULL DEFAULT '',
    told        BIGINT NOT NULL,
    fresh       SMALLINT NOT NULL DEFAULT 1,
    UNIQUE (projection, subscriber, event_key)
);
CREATE INDEX IF NOT EXISTS braid_subscriptions_by_due ON braid_subscriptions (projection, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS braid_subscriptions_by_told ON braid_subscriptions (event_key, told);
CREATE INDEX IF NOT EXISTS braid_subscriptions_by_version ON braid_subscriptions (event_key, version);
CREATE INDEX IF NOT EXISTS braid_subscriptions_by_fresh ON braid_subscriptions (id) WHERE fresh = 1;

CREATE TABLE IF NOT EXISTS braid_marks (
    handler_name TEXT NOT NULL,
    event_id     TEXT NOT NULL,
    marked_at    BIGINT NOT NULL,
    PRIMARY KEY (handler_name, event_id)
);
CREATE INDEX IF NOT EXISTS braid_marks_by_age ON braid_marks (marked_at);

CREATE TABLE IF NOT EXISTS braid_leases (
    route      TEXT NOT NULL PRIMARY KEY,
    holder     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
