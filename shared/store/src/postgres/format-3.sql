-- Keys sort by their bytes. A row's key is its owner's id in 8 bytes, big-endian, and then its key fields. Real times
-- are milliseconds since 1970.

-- A writer locks the row of each table that it changes. The first three stand for timers, jobs and watches.
CREATE TABLE table_shapes (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    shape BIGINT -- that of all its rows, unless they are being rewritten
);
INSERT INTO table_shapes VALUES (1, '', NULL), (2, '', NULL), (3, '', NULL);
CREATE TABLE table_rows (
    table_id BIGINT,
    key BYTEA,
    shape BIGINT NOT NULL,
    version BIGINT NOT NULL,
    fields BYTEA NOT NULL,
    entries BYTEA NOT NULL, -- each index's id in 8 bytes, and then its key after a varint of its length
    PRIMARY KEY (table_id, key)
);
CREATE TABLE index_entries (index_id BIGINT, key BYTEA, row_key BYTEA NOT NULL, PRIMARY KEY (index_id, key));
-- How many entries there are from this key up to the next of the same level.
CREATE TABLE index_counts (
    index_id BIGINT,
    level BIGINT,
    key BYTEA,
    count BIGINT NOT NULL,
    PRIMARY KEY (index_id, level, key)
);
-- How many rows a record has in a table, or how many timers, jobs or watches.
CREATE TABLE holdings (owner BIGINT, table_id BIGINT, count BIGINT NOT NULL, PRIMARY KEY (owner, table_id));
CREATE TABLE row_changes (
    sequence BIGINT,
    place BIGINT,
    owner BIGINT NOT NULL,
    table_id BIGINT NOT NULL,
    before BYTEA,
    after BYTEA,
    PRIMARY KEY (sequence, place)
);
CREATE TABLE secrets (cursor_key BYTEA NOT NULL); -- made after this step, in `migration.rs`

CREATE TABLE watches (record BIGINT, player BIGINT, PRIMARY KEY (record, player));
CREATE INDEX watches_by_player ON watches (player);

CREATE TABLE timers (
    owner BIGINT,
    name BYTEA,
    shard BIGINT NOT NULL,
    key BYTEA NOT NULL,
    due BIGINT NOT NULL,
    pattern TEXT,
    zone TEXT,
    message BYTEA NOT NULL,
    PRIMARY KEY (owner, name)
);
CREATE INDEX timers_by_due ON timers (due);
ALTER TABLE mail ADD COLUMN timer BYTEA; -- the name of the timer that has sent it
CREATE INDEX mail_by_timer ON mail (addressee, timer) WHERE timer IS NOT NULL;

CREATE TABLE jobs (
    key BYTEA PRIMARY KEY,
    owner BIGINT NOT NULL,
    shard BIGINT NOT NULL,
    name TEXT NOT NULL,
    input BYTEA NOT NULL,
    failures BIGINT NOT NULL,
    due BIGINT NOT NULL -- while it runs: when it is taken for lost
);
CREATE INDEX jobs_by_due ON jobs (due);

-- The name under which each player has last logged in.
CREATE TABLE player_names (id BIGINT PRIMARY KEY, name TEXT NOT NULL, key TEXT NOT NULL);
CREATE INDEX player_names_by_key ON player_names (key);
