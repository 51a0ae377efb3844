-- +goose Up
-- How far each import with an idempotency key has got. It holds no message.
CREATE TABLE imports (
    idempotency_key TEXT PRIMARY KEY,
    -- Part of each of its messages' duplicate ids.
    id              TEXT NOT NULL,
    fingerprint     TEXT NOT NULL,
    -- The trail's entry for its latest run, and the lease of the server while that lasts.
    intent_id       INTEGER NOT NULL,
    lease           TEXT,
    -- So many messages have been sent. Those after them, up to reserved, may have been.
    sent            INTEGER NOT NULL,
    reserved        INTEGER NOT NULL,
    -- Of those sent, so many were not seen to stay.
    unaccounted     INTEGER NOT NULL DEFAULT 0,
    -- When the last were reserved, and how many messages the queue had been given by then.
    reserved_at     INTEGER,
    queue_added     INTEGER NOT NULL
) STRICT;

CREATE TABLE bins (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id       TEXT NOT NULL UNIQUE,
    broker   TEXT NOT NULL,
    queue    TEXT NOT NULL,
    -- JSON: who made it, and the origin that each of its queues stands for.
    record   TEXT NOT NULL
) STRICT;
