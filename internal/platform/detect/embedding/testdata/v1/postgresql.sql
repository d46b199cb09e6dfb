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
CREATE TABLE braid_embeddings_schema (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO braid_embeddings_schema (version)
    VALUES (1);
INSERT INTO braid_embeddings (type_key, model, dimensions, created_at, embedding)
    VALUES ('3eeb7e96e59ce40f9cb1a089daba079fd699f6867a30f6634af8570967b2375a', 'small', 3, 1798904721753727, '[1,0,0]');
INSERT INTO braid_embeddings (type_key, model, dimensions, created_at, embedding)
    VALUES ('3eeb7e96e59ce40f9cb1a089daba079fd699f6867a30f6634af8570967b2375a', 'small', 3, 1798904721761047, '[0,0.6,-0.8]');
