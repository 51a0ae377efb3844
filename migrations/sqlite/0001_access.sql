-- +goose Up
-- Times are milliseconds since the epoch, here and in every later table.

-- A revoked token keeps its row, so that its name is never used again.
CREATE TABLE tokens (
    name         TEXT PRIMARY KEY,
    secret_hash  TEXT NOT NULL UNIQUE,
    created_at   INTEGER NOT NULL,
    expires_at   INTEGER,
    last_used_at INTEGER,
    revoked_at   INTEGER
) STRICT;

CREATE TABLE grants (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    subject     TEXT NOT NULL,
    role        TEXT NOT NULL,
    environment TEXT NOT NULL,
    broker      TEXT NOT NULL,
    queue       TEXT NOT NULL,
    expires_at  INTEGER,
    UNIQUE (subject, role, environment, broker, queue)
) STRICT;

-- One row. Every change to the policy raises it, and servers reload when it moves.
CREATE TABLE policy_revision (revision INTEGER NOT NULL) STRICT;
INSERT INTO policy_revision (revision) VALUES (0);
