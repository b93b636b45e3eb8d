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

-- A mute covers every character of the account, if the player has one.
CREATE TABLE mutes (
    player INTEGER PRIMARY KEY,
    account INTEGER,
    until INTEGER, -- milliseconds since 1970, or null for good
    reason TEXT NOT NULL
);
CREATE INDEX mutes_by_account ON mutes (account);
CREATE TABLE former_names (
    sequence INTEGER PRIMARY KEY,
    player INTEGER NOT NULL,
    name TEXT NOT NULL
);
CREATE INDEX former_names_by_player ON former_names (player);
CREATE TABLE deleted_characters (
    id INTEGER PRIMARY KEY,
    account INTEGER NOT NULL,
    name TEXT NOT NULL
);
CREATE TABLE reports (
    sequence INTEGER PRIMARY KEY,
    reporter INTEGER NOT NULL,
    request BLOB NOT NULL,
    reported INTEGER NOT NULL,
    at INTEGER NOT NULL, -- milliseconds since 1970
    reason TEXT NOT NULL,
    chat TEXT NOT NULL, -- JSON
    verdict TEXT, -- JSON, or null while it is open
    UNIQUE (reporter, request)
);
CREATE INDEX reports_by_reported ON reports (reported, sequence);
CREATE INDEX open_reports ON reports (sequence) WHERE verdict IS NULL;
CREATE TABLE broadcasts (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL, -- seconds since 1970
    text TEXT NOT NULL
);
