-- +goose Up
CREATE INDEX audit_entries_by_action ON audit_entries (action, id);
CREATE INDEX audit_entries_by_outcome ON audit_entries (outcome, id);
CREATE INDEX audit_entries_by_broker ON audit_entries (broker, id);
CREATE INDEX audit_entry_rules_by_entry ON audit_entry_rules (entry_id);

-- One row while a prune removes its entries, which go up to last_id. It has got
-- as far as removed_id, whose hash the next entry is chained to.
CREATE TABLE audit_pruning (last_id INTEGER PRIMARY KEY, removed_id INTEGER NOT NULL, removed_hash TEXT NOT NULL) STRICT;

DROP TRIGGER audit_entries_not_removed;
CREATE TRIGGER audit_entries_not_removed BEFORE DELETE ON audit_entries WHEN NOT EXISTS (SELECT 1 FROM audit_pruning WHERE last_id >= old.id) BEGIN SELECT RAISE(ABORT, 'the trail is append-only'); END;

CREATE INDEX bulk_actions_by_state ON bulk_actions (state, position);
CREATE INDEX bulk_actions_by_queue ON bulk_actions (queue, position);
CREATE INDEX bulk_actions_by_broker ON bulk_actions (broker, position);

-- The number of bulk actions, kept by the triggers below. Each action counts twice:
-- under its queue, and in the row of its whole broker, whose queue and address are ''.
CREATE TABLE bulk_counts (
    environment TEXT NOT NULL,
    broker      TEXT NOT NULL,
    queue       TEXT NOT NULL,
    address     TEXT NOT NULL,
    kind        TEXT NOT NULL,
    state       TEXT NOT NULL,
    actions     INTEGER NOT NULL,
    PRIMARY KEY (environment, broker, queue, address, kind, state)
) STRICT, WITHOUT ROWID;
CREATE INDEX bulk_counts_of_brokers ON bulk_counts (queue) WHERE queue = '';

-- The two places in which each action counts.
CREATE VIEW bulk_places AS
    SELECT position, json_extract(record, '$.environment') AS environment, broker, queue,
        json_extract(record, '$.source.address') AS address, json_extract(record, '$.kind') AS kind, state FROM bulk_actions
    UNION ALL
    SELECT position, json_extract(record, '$.environment'), broker, '', '', json_extract(record, '$.kind'), state FROM bulk_actions;

INSERT INTO bulk_counts SELECT environment, broker, queue, address, kind, state, count(*) FROM bulk_places GROUP BY 1, 2, 3, 4, 5, 6;

-- +goose StatementBegin
CREATE TRIGGER bulk_actions_counted AFTER INSERT ON bulk_actions BEGIN
    INSERT INTO bulk_counts SELECT environment, broker, queue, address, kind, new.state, 1 FROM bulk_places WHERE position = new.position
    ON CONFLICT DO UPDATE SET actions = actions + 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER bulk_actions_recounted AFTER UPDATE OF state ON bulk_actions WHEN new.state <> old.state BEGIN
    INSERT INTO bulk_counts SELECT environment, broker, queue, address, kind, new.state, 1 FROM bulk_places WHERE position = new.position
    ON CONFLICT DO UPDATE SET actions = actions + 1;
    UPDATE bulk_counts SET actions = actions - 1 WHERE (environment, broker, queue, address, kind, state)
        IN (SELECT environment, broker, queue, address, kind, old.state FROM bulk_places WHERE position = new.position);
END;
-- +goose StatementEnd
