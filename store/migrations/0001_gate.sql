-- One text serves SQLite and PostgreSQL. Times are microseconds since 1970.

-- +goose Up
CREATE TABLE proposals (
    id       TEXT PRIMARY KEY,
    seq      BIGINT NOT NULL, -- of its first audit entry
    agent    TEXT NOT NULL,
    action   TEXT NOT NULL,
    resource TEXT NOT NULL,
    audience TEXT NOT NULL,   -- the groups that may see it, as " a b "
    state    TEXT NOT NULL,
    due_at   BIGINT,          -- when the sweep must look at it; NULL once it is over
    wake_at  BIGINT,          -- when its reviewers are next reminded, or it is escalated
    progress TEXT NOT NULL,
    terms    TEXT NOT NULL,
    intent   TEXT NOT NULL
);
CREATE INDEX proposals_by_agent ON proposals (agent, seq);
CREATE INDEX proposals_by_seq ON proposals (seq);
CREATE INDEX proposals_done ON proposals (audience, seq) WHERE due_at IS NULL;
CREATE INDEX proposals_open ON proposals (due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX proposals_waking ON proposals (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX proposals_unsettled ON proposals (resource) WHERE state = 'indeterminate';

CREATE TABLE repeats (
    id          TEXT PRIMARY KEY,
    proposal_id TEXT NOT NULL,
    content     TEXT NOT NULL
);

CREATE TABLE tallies (
    id    TEXT PRIMARY KEY,
    count BIGINT NOT NULL
);

CREATE TABLE audit_entries (
    seq   BIGINT PRIMARY KEY,
    entry TEXT NOT NULL,
    hash  TEXT NOT NULL
);

-- Its one row is the lock that orders the writes of all replicas.
CREATE TABLE head (
    id       BIGINT PRIMARY KEY CHECK (id = 1),
    seq      BIGINT NOT NULL,
    hash     TEXT NOT NULL,
    last_job BIGINT NOT NULL,
    edition  BIGINT NOT NULL -- of the policy in force
);
INSERT INTO head VALUES (1, 0, '', 0, 0);

CREATE TABLE revisions (
    id           BIGINT PRIMARY KEY,
    declared     BIGINT NOT NULL, -- the file's own `revision`, or 0
    source       BYTEA NOT NULL,  -- the file, byte for byte
    published_at BIGINT NOT NULL
);

CREATE TABLE jobs (
    id      BIGINT PRIMARY KEY,
    replica TEXT NOT NULL,
    job     TEXT NOT NULL
);

CREATE TABLE replicas (
    id          TEXT PRIMARY KEY,
    lease_until BIGINT NOT NULL
);
