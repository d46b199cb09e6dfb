CREATE TABLE IF NOT EXISTS braid_catalog (
    id       INTEGER NOT NULL PRIMARY KEY,
    revision BIGINT  NOT NULL
);
INSERT INTO braid_catalog (id, revision) VALUES (1, 1) ON CONFLICT DO NOTHING;
CREATE TABLE IF NOT EXISTS braid_pipelines (
    name         TEXT    NOT NULL PRIMARY KEY,
    incarnation  TEXT    NOT NULL,
    generation   BIGINT  NOT NULL,
    last_version INTEGER NOT NULL,
    active       INTEGER NOT NULL,
    wanted       INTEGER NOT NULL,
    paused       BOOLEAN NOT NULL
);
CREATE TABLE IF NOT EXISTS braid_pipeline_versions (
    pipeline    TEXT    NOT NULL,
    version     INTEGER NOT NULL,
    definition  TEXT    NOT NULL,
    error       TEXT    NOT NULL,
    created_at  BIGINT  NOT NULL,
    updated_at  BIGINT  NOT NULL,
    deployed_at BIGINT  NOT NULL,
    PRIMARY KEY (pipeline, version)
);
CREATE TABLE IF NOT EXISTS braid_runners (
    id      TEXT   NOT NULL PRIMARY KEY,
    seen_at BIGINT NOT NULL,
    reports TEXT   NOT NULL
);
CREATE TABLE IF NOT EXISTS braid_pipeline_offsets (
    consumer_group TEXT    NOT NULL,
    topic          TEXT    NOT NULL,
    part           INTEGER NOT NULL,
    topic_id       TEXT    NOT NULL,
    next_offset    BIGINT  NOT NULL,
    PRIMARY KEY (consumer_group, topic, part)
);
