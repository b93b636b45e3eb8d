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

-- A mute covers every character of the account, if the player has one.
CREATE TABLE mutes (
    player BIGINT PRIMARY KEY,
    account BIGINT,
    until BIGINT, -- milliseconds since 1970, or null for good
    reason TEXT NOT NULL
);
CREATE INDEX mutes_by_account ON mutes (account);
CREATE TABLE former_names (
    sequence BIGSERIAL PRIMARY KEY,
    player BIGINT NOT NULL,
    name TEXT NOT NULL
);
CREATE INDEX former_names_by_player ON former_names (player);
CREATE TABLE deleted_characters (
    id BIGINT PRIMARY KEY,
    account BIGINT NOT NULL,
    name TEXT NOT NULL
);
CREATE TABLE reports (
    sequence BIGSERIAL PRIMARY KEY,
    reporter BIGINT NOT NULL,
    request BYTEA NOT NULL,
    reported BIGINT NOT NULL,
    at BIGINT NOT NULL, -- milliseconds since 1970
    reason TEXT NOT NULL,
    chat TEXT NOT NULL, -- JSON
    verdict TEXT, -- JSON, or null while it is open
    UNIQUE (reporter, request)
);
CREATE INDEX reports_by_reported ON reports (reported, sequence);
CREATE INDEX open_reports ON reports (sequence) WHERE verdict IS NULL;
CREATE TABLE broadcasts (
    id BIGINT PRIMARY KEY,
    at BIGINT NOT NULL, -- seconds since 1970
    text TEXT NOT NULL
);
