-- +goose Up
CREATE TABLE masking_rules (
    name          TEXT PRIMARY KEY,
    environment   TEXT NOT NULL,
    broker        TEXT NOT NULL,
    queue         TEXT NOT NULL,
    follow_origin INTEGER NOT NULL,
    -- A JSON array of {kind, path, method}.
    fields        TEXT NOT NULL
) STRICT;

-- What an installation makes for itself once, such as the key of its hashes.
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
