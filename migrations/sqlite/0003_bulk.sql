-- +goose Up
CREATE TABLE bulk_actions (
    position        INTEGER PRIMARY KEY AUTOINCREMENT,
    id              TEXT NOT NULL UNIQUE,
    -- Every change gives its row the highest revision of the table.
    revision        INTEGER NOT NULL,
    broker          TEXT NOT NULL,
    queue           TEXT NOT NULL,
    state           TEXT NOT NULL,
    idempotency_key TEXT UNIQUE,
    -- Set while the trail lacks the action's latest outcome.
    unreported      INTEGER NOT NULL,
    -- JSON: all that is shown of the action.
    record          TEXT NOT NULL,
    -- JSON: what it takes to run it, the executable selector included. NULL once it has ended.
    plan            TEXT
) STRICT;

CREATE UNIQUE INDEX bulk_actions_one_to_a_queue ON bulk_actions (broker, queue) WHERE state IN ('QUEUED', 'RUNNING', 'PAUSED');
CREATE INDEX bulk_actions_by_revision ON bulk_actions (revision);
CREATE INDEX bulk_actions_unreported ON bulk_actions (position) WHERE unreported;
