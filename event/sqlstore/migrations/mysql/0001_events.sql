-- The event store. Times are milliseconds since 1970, and lists are joined by commas.

CREATE TABLE IF NOT EXISTS braid_events (
    id         VARBINARY(255) NOT NULL PRIMARY KEY,
    event_type VARBINARY(255) NOT NULL,
    event_key  VARBINARY(255) NOT NULL,
    version    BIGINT NOT NULL,
    stored_at  BIGINT NOT NULL,
    routes     MEDIUMBLOB NOT NULL,
    consumers  MEDIUMBLOB NOT NULL,
    record     LONGBLOB,
    KEY by_version (event_key, version),
    KEY by_age (stored_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A delivery has a copy of what the relay needs, which spares it a join.
-- The states are 0 pending, 1 retrying, 2 awaiting and 3 parked.
CREATE TABLE IF NOT EXISTS braid_deliveries (
    seq       BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    stored_at BIGINT NOT NULL,
    due_at    BIGINT,
    attempts  BIGINT NOT NULL DEFAULT 0,
    state     SMALLINT NOT NULL DEFAULT 0,
    route     VARBINARY(255) NOT NULL,
    event_key VARBINARY(255) NOT NULL,
    event_id  VARBINARY(255) NOT NULL,
    failure   VARBINARY(1024) NOT NULL DEFAULT '',
    record    LONGBLOB,
    KEY by_route (route, state, seq),
    KEY by_due (route, state, due_at),
    KEY by_state (state, seq),
    KEY by_event (event_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS braid_history (
    seq      BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    event_id VARBINARY(255) NOT NULL,
    noted_at BIGINT NOT NULL,
    what     VARBINARY(255) NOT NULL,
    route    VARBINARY(255) NOT NULL,
    consumer VARBINARY(255) NOT NULL,
    failure  VARBINARY(1024) NOT NULL DEFAULT '',
    KEY by_event (event_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- changed is 1 until every subscription has been told of the version.
CREATE TABLE IF NOT EXISTS braid_event_keys (
    event_key VARBINARY(255) NOT NULL PRIMARY KEY,
    version   BIGINT NOT NULL,
    changed   SMALLINT NOT NULL,
    locked_at BIGINT NOT NULL,
    KEY by_change (changed),
    KEY by_age (version, locked_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- told is the last version of the key that it has been made due for.
-- fresh is 1 until it has been compared with its key for the first time.
CREATE TABLE IF NOT EXISTS braid_subscriptions (
    id          BIGINT NOT NULL AUTO_INCREMENT,
    projection  VARBINARY(255) NOT NULL,
    subscriber  VARBINARY(255) NOT NULL,
    event_key   VARBINARY(255) NOT NULL,
    event_types MEDIUMBLOB NOT NULL,
    version     BIGINT NOT NULL,
    due_at      BIGINT,
    attempts    BIGINT NOT NULL,
    failure     VARBINARY(1024) NOT NULL DEFAULT '',
    told        BIGINT NOT NULL,
    fresh       SMALLINT NOT NULL DEFAULT 1,
    PRIMARY KEY (projection, subscriber, event_key),
    KEY by_id (id),
    KEY by_due (projection, due_at),
    KEY by_told (event_key, told),
    KEY by_version (event_key, version),
    KEY by_fresh (fresh)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS braid_marks (
    handler_name VARBINARY(255) NOT NULL,
    event_id     VARBINARY(255) NOT NULL,
    marked_at    BIGINT NOT NULL,
    PRIMARY KEY (handler_name, event_id),
    KEY by_age (marked_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS braid_leases (
    route      VARBINARY(255) NOT NULL PRIMARY KEY,
    holder     VARBINARY(255) NOT NULL,
    expires_at BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
