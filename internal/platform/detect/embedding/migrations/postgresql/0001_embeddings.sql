CREATE TABLE IF NOT EXISTS braid_embeddings (
    id         BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    type_key   TEXT NOT NULL,
    model      TEXT NOT NULL,
    dimensions INTEGER NOT NULL,
    created_at BIGINT NOT NULL,
    embedding  vector NOT NULL
);
CREATE INDEX IF NOT EXISTS braid_embeddings_type ON braid_embeddings (type_key, id);
CREATE INDEX IF NOT EXISTS braid_embeddings_age ON braid_embeddings (created_at);
