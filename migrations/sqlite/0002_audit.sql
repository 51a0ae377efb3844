-- +goose Up
-- An outcome is a row of its own that names its intent. Ids have no gaps.
CREATE TABLE audit_entries (
    id             INTEGER PRIMARY KEY,
    time           INTEGER NOT NULL,
    intent_id      INTEGER NOT NULL,
    actor          TEXT NOT NULL,
    action         TEXT NOT NULL,
    environment    TEXT NOT NULL,
    broker         TEXT NOT NULL,
    queue          TEXT NOT NULL,
    address        TEXT NOT NULL,
    bulk_action_id TEXT NOT NULL,
    -- A JSON array of names.
    rules          TEXT NOT NULL,
    reason         TEXT NOT NULL,
    outcome        TEXT NOT NULL,
    error_code     TEXT NOT NULL,
    detail         TEXT NOT NULL,
    client_address TEXT NOT NULL,
    request_id     TEXT NOT NULL,
    -- Of the hash before it and all the columns above.
    hash           TEXT NOT NULL
) STRICT;

CREATE INDEX audit_entries_by_time ON audit_entries (time, id);
CREATE INDEX audit_entries_by_actor ON audit_entries (actor, id);
CREATE INDEX audit_entries_by_queue ON audit_entries (queue, id);
CREATE INDEX audit_entries_by_address ON audit_entries (address, id);

-- Each entry's rules again, so that a search by rule has an index.
CREATE TABLE audit_entry_rules (
    rule     TEXT NOT NULL,
    entry_id INTEGER NOT NULL,
    PRIMARY KEY (rule, entry_id)
) STRICT, WITHOUT ROWID;

-- The intents that have no outcome yet, and the lease of the process that owes each.
CREATE TABLE open_intents (entry_id INTEGER PRIMARY KEY, lease TEXT NOT NULL) STRICT;

CREATE TRIGGER audit_entries_not_changed BEFORE UPDATE ON audit_entries BEGIN SELECT RAISE(ABORT, 'the trail is append-only'); END;
CREATE TRIGGER audit_entries_not_removed BEFORE DELETE ON audit_entries BEGIN SELECT RAISE(ABORT, 'the trail is append-only'); END;
