CREATE TABLE passkeys (
    id         TEXT PRIMARY KEY, -- the fingerprint of its public key
    person     TEXT NOT NULL,
    credential TEXT NOT NULL,    -- a hash of the authenticator's id for it
    record     TEXT NOT NULL
);
CREATE INDEX passkeys_by_person ON passkeys (person);
CREATE UNIQUE INDEX passkeys_by_credential ON passkeys (credential);

CREATE TABLE invitations (
    id         TEXT PRIMARY KEY, -- the person, who has one at a time
    token_hash TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    state      TEXT NOT NULL
);

ALTER TABLE sessions ADD COLUMN person TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN browser TEXT NOT NULL DEFAULT '';
