-- +goose Up
CREATE TABLE bins (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id       TEXT NOT NULL UNIQUE,
    broker   TEXT NOT NULL,
    queue    TEXT NOT NULL,
    -- JSON: who made it, and the origin that each of its queues stands for.
    record   TEXT NOT NULL
) STRICT;
