CREATE TABLE IF NOT EXISTS braid_explanation_pace (
    id      INTEGER NOT NULL PRIMARY KEY,
    next_at BIGINT NOT NULL
);
CREATE TABLE IF NOT EXISTS braid_explanation_claims (
    alert_id BIGINT NOT NULL PRIMARY KEY,
    attempts INTEGER NOT NULL,
    next_at  BIGINT NOT NULL
);
CREATE TABLE braid_explanations_schema (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO braid_explanations_schema (version)
    VALUES (1);
INSERT INTO braid_explanation_pace (id, next_at)
    VALUES (1, 1772625610000000);
INSERT INTO braid_explanation_claims (alert_id, attempts, next_at)
    VALUES (1, 1, 1772625720000000);
