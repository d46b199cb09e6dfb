CREATE TABLE IF NOT EXISTS braid_explanation_pace (
    id      INTEGER NOT NULL PRIMARY KEY,
    next_at BIGINT NOT NULL
);
INSERT INTO braid_explanation_pace (id, next_at) VALUES (1, 0) ON CONFLICT DO NOTHING;
CREATE TABLE IF NOT EXISTS braid_explanation_claims (
    alert_id BIGINT NOT NULL PRIMARY KEY,
    attempts INTEGER NOT NULL,
    next_at  BIGINT NOT NULL
);
