-- The sessions that hosts open for their agents. The table `sessions` is the console's.
CREATE TABLE agent_sessions (
    id           TEXT PRIMARY KEY,
    token_hash   TEXT NOT NULL,
    agent        TEXT NOT NULL,
    on_behalf_of TEXT NOT NULL,
    subject      TEXT NOT NULL, -- as JSON
    expires_at   BIGINT NOT NULL,
    ended        BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX agent_sessions_by_token ON agent_sessions (token_hash);
CREATE INDEX agent_sessions_by_expiry ON agent_sessions (expires_at);

ALTER TABLE proposals ADD COLUMN session_id TEXT;
CREATE INDEX proposals_by_session ON proposals (session_id, seq) WHERE session_id IS NOT NULL;

CREATE TABLE marks (
    id     TEXT PRIMARY KEY, -- a session's id, or "agent NAME"
    record TEXT NOT NULL
);
