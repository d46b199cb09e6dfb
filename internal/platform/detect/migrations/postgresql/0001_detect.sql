-- The one row says which instance leads. That raises beat for as long as it lives.
CREATE TABLE IF NOT EXISTS braid_detect_lease (
    id     BIGINT NOT NULL PRIMARY KEY,
    holder TEXT NOT NULL,
    beat   BIGINT NOT NULL
);
INSERT INTO braid_detect_lease (id, holder, beat) VALUES (1, '', 0) ON CONFLICT DO NOTHING;

CREATE TABLE IF NOT EXISTS braid_detect_baselines (
    format BIGINT NOT NULL PRIMARY KEY,
    state  BYTEA NOT NULL
);
