-- +goose Up
ALTER TABLE proposals ADD COLUMN review_due BIGINT; -- set while an override's after-action review is open
CREATE INDEX proposals_under_review ON proposals (review_due) WHERE review_due IS NOT NULL;

-- Every write reads the head anyway, so no replica can miss a pause.
ALTER TABLE head ADD COLUMN pauses TEXT NOT NULL DEFAULT '[]';

CREATE TABLE tickets (
    id         TEXT PRIMARY KEY, -- the ticket's hash
    principal  TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE secrets (
    id     TEXT PRIMARY KEY,
    secret TEXT NOT NULL
);
