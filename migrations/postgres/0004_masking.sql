-- +goose Up
CREATE TABLE masking_rules (
    name          TEXT COLLATE "C" PRIMARY KEY,
    environment   TEXT NOT NULL,
    broker        TEXT NOT NULL,
    queue         TEXT NOT NULL,
    follow_origin BOOLEAN NOT NULL,
    -- A JSON array of {kind, path, method}.
    fields        TEXT NOT NULL
);

-- What an installation makes for itself once, such as the key of its hashes.
CREATE TABLE secrets (name TEXT COLLATE "C" PRIMARY KEY, value TEXT NOT NULL);
