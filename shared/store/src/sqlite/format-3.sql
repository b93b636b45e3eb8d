-- Keys sort by their bytes. A row's key is its owner's id in 8 bytes, big-endian, and then its key fields. Real times
-- are milliseconds since 1970.

-- A writer locks the row of each table that it changes. The first three stand for timers, jobs and watches.
CREATE TABLE table_shapes (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    shape INTEGER -- that of all its rows, unless they are being rewritten
) STRICT;
INSERT INTO table_shapes VALUES (1, '', NULL), (2, '', NULL), (3, '', NULL);
CREATE TABLE table_rows (
    table_id INTEGER,
    key BLOB,
    shape INTEGER NOT NULL,
    version INTEGER NOT NULL,
    fields BLOB NOT NULL,
    entries BLOB NOT NULL, -- each index's id in 8 bytes, and then its key after a varint of its length
    PRIMARY KEY (table_id, key)
) STRICT, WITHOUT ROWID;
CREATE TABLE index_entries (index_id INTEGER, key BLOB, row_key BLOB NOT NULL, PRIMARY KEY (index_id, key)) STRICT, WITHOUT ROWID;
-- How many entries there are from this key up to the next of the same level.
CREATE TABLE index_counts (
    index_id INTEGER,
    level INTEGER,
    key BLOB,
    count INTEGER NOT NULL,
    PRIMARY KEY (index_id, level, key)
) STRICT, WITHOUT ROWID;
-- How many rows a record has in a table, or how many timers, jobs or watches.
CREATE TABLE holdings (owner INTEGER, table_id INTEGER, count INTEGER NOT NULL, PRIMARY KEY (owner, table_id)) STRICT, WITHOUT ROWID;
CREATE TABLE row_changes (
    sequence INTEGER,
    place INTEGER,
    owner INTEGER NOT NULL,
    table_id INTEGER NOT NULL,
    before BLOB,
    after BLOB,
    PRIMARY KEY (sequence, place)
) STRICT, WITHOUT ROWID;
CREATE TABLE secrets (cursor_key BLOB NOT NULL) STRICT; -- made after this step, in `migration.rs`

CREATE TABLE watches (record INTEGER, player INTEGER, PRIMARY KEY (record, player)) STRICT, WITHOUT ROWID;
CREATE INDEX watches_by_player ON watches (player);

CREATE TABLE timers (
    owner INTEGER,
    name BLOB,
    shard INTEGER NOT NULL,
    key BLOB NOT NULL,
    due INTEGER NOT NULL,
    pattern TEXT,
    zone TEXT,
    message BLOB NOT NULL,
    PRIMARY KEY (owner, name)
) STRICT;
CREATE INDEX timers_by_due ON timers (due);
ALTER TABLE mail ADD COLUMN timer BLOB; -- the name of the timer that has sent it
CREATE INDEX mail_by_timer ON mail (addressee, timer) WHERE timer IS NOT NULL;

CREATE TABLE jobs (
    key BLOB PRIMARY KEY,
    owner INTEGER NOT NULL,
    shard INTEGER NOT NULL,
    name TEXT NOT NULL,
    input BLOB NOT NULL,
    failures INTEGER NOT NULL,
    due INTEGER NOT NULL -- while it runs: when it is taken for lost
) STRICT;
CREATE INDEX jobs_by_due ON jobs (due);

-- The name under which each player has last logged in.
CREATE TABLE player_names (id INTEGER PRIMARY KEY, name TEXT NOT NULL, key TEXT NOT NULL) STRICT;
CREATE INDEX player_names_by_key ON player_names (key);
