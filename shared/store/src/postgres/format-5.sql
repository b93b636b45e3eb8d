-- Every player's folded name, so that a search by a part reads few rows. A player's bucket follows from their id.
CREATE TABLE name_buckets (
    bucket BIGINT PRIMARY KEY,
    names TEXT NOT NULL, -- a line for each
    players BYTEA NOT NULL -- their ids in the same order, 8 bytes each, big-endian
);

CREATE TABLE staff (
    key TEXT PRIMARY KEY, -- the folded name
    name TEXT NOT NULL,
    password TEXT NOT NULL, -- a PHC string
    role TEXT NOT NULL
);
CREATE TABLE staff_sessions (
    digest BYTEA PRIMARY KEY, -- the token's SHA-256
    member TEXT NOT NULL,
    expires BIGINT NOT NULL -- seconds since 1970
);
CREATE TABLE staff_actions (
    sequence BIGSERIAL PRIMARY KEY,
    key BYTEA NOT NULL UNIQUE,
    at BIGINT NOT NULL, -- milliseconds since 1970
    author TEXT, -- null for the admin token
    method TEXT NOT NULL,
    path TEXT NOT NULL,
    request TEXT NOT NULL, -- JSON
    status BIGINT NOT NULL -- of the answer
);
