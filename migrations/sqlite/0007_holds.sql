-- +goose Up
-- Set from just before an action pauses its queue until that has been undone.
ALTER TABLE bulk_actions ADD COLUMN holding INTEGER NOT NULL DEFAULT FALSE;
CREATE INDEX bulk_actions_holding ON bulk_actions (position) WHERE holding;
