-- +goose Up
CREATE INDEX audit_entries_by_action ON audit_entries (action, id);
CREATE INDEX audit_entries_by_outcome ON audit_entries (outcome, id);
CREATE INDEX audit_entries_by_broker ON audit_entries (broker, id);
CREATE INDEX audit_entry_rules_by_entry ON audit_entry_rules (entry_id);

-- One row while a prune removes its entries, which go up to last_id. It has got
-- as far as removed_id, whose hash the next entry is chained to.
CREATE TABLE audit_pruning (last_id BIGINT PRIMARY KEY, removed_id BIGINT NOT NULL, removed_hash TEXT NOT NULL);

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION audit_entries_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND EXISTS (SELECT 1 FROM audit_pruning) THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION 'the trail is append-only';
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION audit_entries_refuse_unpruned() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT max(id) FROM removed) > (SELECT max(last_id) FROM audit_pruning) THEN
        RAISE EXCEPTION 'the trail is append-only';
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER audit_entries_only_pruned AFTER DELETE ON audit_entries REFERENCING OLD TABLE AS removed
    EXECUTE FUNCTION audit_entries_refuse_unpruned();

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
    actions     BIGINT NOT NULL
);
-- A key may have only 2,704 bytes, and a name can have more.
CREATE UNIQUE INDEX bulk_counts_key ON bulk_counts (environment, broker, hashtextextended(queue, 0), hashtextextended(address, 0), kind, state);
CREATE INDEX bulk_counts_of_brokers ON bulk_counts (queue) WHERE queue = '';

-- The two places in which each action counts. One escape that PostgreSQL cannot make
-- text of, anywhere in a record, would fail it: a NUL, and outside UTF-8 three others.
CREATE VIEW bulk_places AS
    SELECT position, fields ->> 'environment' AS environment, broker, place.queue, place.address, fields ->> 'kind' AS kind, state
    FROM bulk_actions,
        LATERAL (SELECT regexp_replace(record, '\\u(0000|2028|2029|fffd)', '\\u003f', 'g')::json AS fields OFFSET 0) AS parsed,
        LATERAL (VALUES (queue, fields -> 'source' ->> 'address'), ('', '')) AS place (queue, address);

INSERT INTO bulk_counts SELECT environment, broker, queue, address, kind, state, count(*) FROM bulk_places GROUP BY 1, 2, 3, 4, 5, 6;

-- +goose StatementBegin
CREATE FUNCTION bulk_actions_count() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO bulk_counts
    SELECT environment, broker, queue, address, kind, change.state, change.actions
    FROM bulk_places, (VALUES (NEW.state, 1), (OLD.state, -1)) AS change (state, actions)
    WHERE position = NEW.position AND change.state IS NOT NULL
    ON CONFLICT (environment, broker, hashtextextended(queue, 0), hashtextextended(address, 0), kind, state) DO UPDATE SET actions = bulk_counts.actions + excluded.actions;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER bulk_actions_counted AFTER INSERT ON bulk_actions FOR EACH ROW EXECUTE FUNCTION bulk_actions_count();
CREATE TRIGGER bulk_actions_recounted AFTER UPDATE OF state ON bulk_actions FOR EACH ROW WHEN (NEW.state <> OLD.state)
    EXECUTE FUNCTION bulk_actions_count();
