-- +goose Up
ALTER TABLE proposals ADD COLUMN drawn_at BIGINT; -- set while a second look at its approval is open
CREATE INDEX proposals_drawn ON proposals (drawn_at) WHERE drawn_at IS NOT NULL;

ALTER TABLE proposals ADD COLUMN erase_at BIGINT; -- set if retention has passed it over, and must come back
CREATE INDEX proposals_to_erase ON proposals (erase_at) WHERE erase_at IS NOT NULL;
