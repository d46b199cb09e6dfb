CREATE TABLE IF NOT EXISTS braid_embeddings (
    id         INTEGER PRIMARY KEY,
    type_key   TEXT NOT NULL,
    model      TEXT NOT NULL,
    dimensions INTEGER NOT NULL,
    created_at BIGINT NOT NULL,
    embedding  BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS braid_embeddings_type ON braid_embeddings (type_key, id);
CREATE INDEX IF NOT EXISTS braid_embeddings_age ON braid_embeddings (created_at);
CREATE TABLE braid_embeddings_schema (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO braid_embeddings_schema (version)
    VALUES (1);
INSERT INTO braid_embeddings (type_key, model, dimensions, created_at, embedding)
    VALUES ('3eeb7e96e59ce40f9cb1a089daba079fd699f6867a30f6634af8570967b2375a', 'small', 3, 1798904721681569, X'0000803f0000000000000000');
INSERT INTO braid_embeddings (type_key, model, dimensions, created_at, embedding)
    VALUES ('3eeb7e96e59ce40f9cb1a089daba079fd699f6867a30f6634af8570967b2375a', 'small', 3, 1798904721681616, X'000000009a99193fcdcc4cbf');
