-- The one row says which instance leads. That raises beat for as long as it lives.
CREATE TABLE IF NOT EXISTS braid_detect_lease (
    id     INTEGER NOT NULL PRIMARY KEY,
    holder TEXT NOT NULL,
    beat   INTEGER NOT NULL
);
INSERT INTO braid_detect_lease (id, holder, beat) VALUES (1, '', 0) ON CONFLICT DO NOTHING;

CREATE TABLE IF NOT EXISTS braid_detect_baselines (
    format INTEGER NOT NULL PRIMARY KEY,
    state  BLOB NOT NULL
);
