-- Every player's folded name, so that a search by a part reads few rows. A player's bucket follows from their id.
CREATE TABLE name_buckets (
    bucket INTEGER PRIMARY KEY,
    names TEXT NOT NULL, -- a line for each
    players BLOB NOT NULL -- their ids in the same order, 8 bytes each, big-endian
);

CREATE TABLE staff (
    key TEXT PRIMARY KEY, -- the folded name
    name TEXT NOT NULL,
    password TEXT NOT NULL, -- a PHC string
    role TEXT NOT NULL
);
CREATE TABLE staff_sessions (
    digest BLOB PRIMARY KEY, -- the token's SHA-256
    member TEXT NOT NULL,
    expires INTEGER NOT NULL -- seconds since 1970
);
CREATE TABLE staff_actions (
    sequence INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE,
    at INTEGER NOT NULL, -- milliseconds since 1970
    author TEXT, -- null for the admin token
    method TEXT NOT NULL,
    path TEXT NOT NULL,
    request TEXT NOT NULL, -- JSON
    status INTEGER NOT NULL -- of the answer
);
