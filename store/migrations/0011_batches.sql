CREATE TABLE batches (
    id     TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

CREATE TABLE shared_cards (
    id     TEXT PRIMARY KEY,
    record TEXT NOT NULL
);
