-- +goose Up
-- Rows are never updated. An outcome is a row of its own that names its intent.
CREATE TABLE audit_entries (
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    time           INTEGER NOT NULL,
    intent_id      INTEGER,
    actor          TEXT NOT NULL,
    action         TEXT NOT NULL,
    environment    TEXT NOT NULL,
    broker         TEXT NOT NULL,
    queue          TEXT NOT NULL,
    address        TEXT NOT NULL,
    bulk_action_id TEXT NOT NULL,
    reason         TEXT NOT NULL,
    outcome        TEXT NOT NULL,
    error_code     TEXT NOT NULL,
    detail         TEXT NOT NULL,
    client_address TEXT NOT NULL,
    request_id     TEXT NOT NULL
) STRICT;

CREATE INDEX audit_entries_by_actor ON audit_entries (actor, id);
CREATE INDEX audit_entries_by_queue ON audit_entries (queue, id);
CREATE INDEX audit_entries_by_address ON audit_entries (address, id);
