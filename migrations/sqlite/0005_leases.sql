-- +goose Up
-- One row for each process that is taken to be alive. Its end is by the database's clock.
CREATE TABLE leases (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) STRICT;
