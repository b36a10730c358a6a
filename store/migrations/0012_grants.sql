CREATE TABLE grants (
    id     TEXT PRIMARY KEY,
    scope  TEXT NOT NULL, -- a hash of what the proposals that it covers have in common
    record TEXT NOT NULL
);
CREATE INDEX grants_by_scope ON grants (scope);
