-- +goose Up
-- An outcome is a row of its own that names its intent. Ids have no gaps.
CREATE TABLE audit_entries (
    id             BIGINT PRIMARY KEY,
    time           BIGINT NOT NULL,
    intent_id      BIGINT NOT NULL,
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
);

CREATE INDEX audit_entries_by_time ON audit_entries (time, id);
CREATE INDEX audit_entries_by_actor ON audit_entries (actor, id);
CREATE INDEX audit_entries_by_queue ON audit_entries (queue, id);
CREATE INDEX audit_entries_by_address ON audit_entries (address, id);

-- Each entry's rules again, so that a search by rule has an index.
CREATE TABLE audit_entry_rules (
    rule     TEXT NOT NULL,
    entry_id BIGINT NOT NULL,
    PRIMARY KEY (rule, entry_id)
);

-- The intents that have no outcome yet, and the lease of the process that owes each.
CREATE TABLE open_intents (entry_id BIGINT PRIMARY KEY, lease TEXT NOT NULL);

-- +goose StatementBegin
CREATE FUNCTION audit_entries_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the trail is append-only';
END $$;
-- +goose StatementEnd
CREATE TRIGGER audit_entries_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_entries EXECUTE FUNCTION audit_entries_refuse();
