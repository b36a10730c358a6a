-- +goose Up
-- A program for schema 6 does not check the schema once it runs. Without these two names it can neither
-- commit nor renew its lease. Later programs check at each write.
ALTER TABLE head RENAME COLUMN last_job TO last_job_id;
ALTER TABLE replicas RENAME COLUMN lease_until TO expires_at;

-- The key that blinds hashes, encrypted under the data key. It is empty until there is a data key.
ALTER TABLE head ADD COLUMN index_key TEXT NOT NULL DEFAULT '';

-- Set if the intent has secrets: the data key that encrypts it, or '' if it has yet to be encrypted.
ALTER TABLE proposals ADD COLUMN key_id TEXT;
CREATE INDEX proposals_by_key ON proposals (key_id) WHERE key_id IS NOT NULL;
UPDATE proposals SET key_id = '' WHERE terms LIKE '%"secrets":[%';

-- These spare queries from searching JSON. Migration 8 fills them.
ALTER TABLE proposals ADD COLUMN claimable BOOLEAN NOT NULL DEFAULT FALSE; -- it waits for its agent's claim
ALTER TABLE proposals ADD COLUMN charged BOOLEAN NOT NULL DEFAULT FALSE;   -- a limit applied to it
ALTER TABLE audit_entries ADD COLUMN proposal_id TEXT NOT NULL DEFAULT ''; -- as the entry names it

CREATE TABLE resources (
    id     TEXT PRIMARY KEY, -- a hash of the folded name
    record TEXT NOT NULL
);
DROP INDEX proposals_unsettled;
ALTER TABLE proposals DROP COLUMN in_doubt;
DELETE FROM tallies WHERE id LIKE 'turn %'; -- a resource's lock is now in its record, where migration 8 puts it

-- A counter that is named by a hash starts with it, so that the hash can be found and blinded.
UPDATE tallies SET id = '#' || substr(id, 6, 32) || ' used' || substr(id, 38) WHERE id LIKE 'used %';
UPDATE tallies SET id = '#' || substr(id, 9, 32) || ' ran' WHERE id LIKE 'ran for %';
UPDATE tallies SET id = '#' || substr(id, 10, 32) || ' proposed' WHERE id LIKE 'proposed %';
DELETE FROM repeats WHERE proposal_id = '';

-- Flags and cursors: values that are set, where a tally is added to.
CREATE TABLE markers (
    id    TEXT PRIMARY KEY,
    value BIGINT NOT NULL -- 0 or 1 for a flag; a seq or Unix milliseconds for a cursor
);
INSERT INTO markers SELECT id, 1 FROM tallies
    WHERE count > 0 AND (id LIKE 'flooding %' OR id LIKE 'failing %' OR id LIKE 'policy-refused %');
INSERT INTO markers SELECT id, count FROM tallies
    WHERE id IN ('checkpoint', 'digested', 'retained', 'pruned') OR id LIKE '#% proposed';
DELETE FROM tallies
    WHERE id IN (SELECT id FROM markers) OR id LIKE 'flooding %' OR id LIKE 'failing %' OR id LIKE 'policy-refused %';

-- Clicks and commands that a replica has taken, for platforms that deliver each to all of them.
CREATE TABLE interactions (
    id         TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
