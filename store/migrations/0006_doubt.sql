-- +goose Up
-- Set while nobody knows whether the call landed, which includes the time that its resend is in flight.
ALTER TABLE proposals ADD COLUMN in_doubt BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE proposals SET in_doubt = TRUE WHERE state = 'indeterminate';
DROP INDEX proposals_unsettled;
CREATE INDEX proposals_unsettled ON proposals (resource) WHERE in_doubt;
