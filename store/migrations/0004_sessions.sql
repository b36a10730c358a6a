-- +goose Up
-- A session lives in its cookie. One that was signed out of is listed here until it would have expired.
CREATE TABLE ended_sessions (
    id         TEXT PRIMARY KEY, -- the session's hash
    expires_at BIGINT NOT NULL
);
