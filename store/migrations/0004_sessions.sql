-- +goose Up
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY, -- a hash, so that reading this table lets nobody in
    expires_at BIGINT NOT NULL
);
