-- Ids are unsigned, and stored as the signed number with the same bits. Request ids and keys are 16
-- bytes, big-endian. Fields and messages are MessagePack, by name. Lengths are in 256ths of a unit.

CREATE TABLE cluster (
    id INTEGER PRIMARY KEY CHECK (id = 0),
    reign INTEGER NOT NULL,
    leader TEXT, -- JSON, while a master holds the lease
    renewed_at INTEGER NOT NULL, -- milliseconds, by the database's clock
    time INTEGER NOT NULL, -- microseconds, by the cluster's clock then
    state TEXT NOT NULL, -- JSON
    running TEXT -- JSON
) STRICT;
INSERT INTO cluster VALUES (0, 0, NULL, 0, 0, '{}', NULL);
CREATE TABLE assets (name TEXT PRIMARY KEY, content TEXT NOT NULL) STRICT; -- JSON, of the running cluster
CREATE TABLE standbys (candidate TEXT PRIMARY KEY, seen_at INTEGER NOT NULL) STRICT;
CREATE TABLE shards (shard INTEGER PRIMARY KEY, term INTEGER NOT NULL) STRICT;

CREATE TABLE bodies (
    id INTEGER PRIMARY KEY,
    standing_in INTEGER, -- its shard, unless it is a player
    kind TEXT NOT NULL,
    space TEXT NOT NULL,
    epoch_term INTEGER NOT NULL,
    epoch_counter INTEGER NOT NULL,
    incarnation INTEGER NOT NULL,
    is_born INTEGER NOT NULL,
    post INTEGER,
    x INTEGER NOT NULL,
    y INTEGER NOT NULL,
    z INTEGER NOT NULL,
    yaw INTEGER NOT NULL, -- 65536 to a turn
    random INTEGER NOT NULL,
    timers TEXT NOT NULL, -- JSON
    watch_radius INTEGER,
    view_radius INTEGER,
    version INTEGER NOT NULL,
    fields BLOB NOT NULL
) STRICT;
CREATE INDEX standing_bodies ON bodies (standing_in) WHERE standing_in IS NOT NULL;
CREATE TABLE spent_posts (shard INTEGER, post INTEGER, PRIMARY KEY (shard, post)) STRICT;

CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    revision INTEGER NOT NULL,
    version INTEGER NOT NULL,
    fields BLOB NOT NULL
) STRICT;

CREATE TABLE mail (
    sequence INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE,
    sender INTEGER NOT NULL,
    addressee INTEGER NOT NULL,
    shard INTEGER NOT NULL, -- the addressee's
    is_for_body INTEGER NOT NULL,
    is_set_aside INTEGER NOT NULL DEFAULT 0,
    message BLOB NOT NULL
) STRICT;
CREATE INDEX mail_by_addressee ON mail (addressee, is_for_body, sequence);

CREATE TABLE transactions (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    entity INTEGER NOT NULL,
    hook TEXT NOT NULL,
    request BLOB NOT NULL,
    tick INTEGER NOT NULL,
    input BLOB,
    sender INTEGER,
    UNIQUE (entity, hook, request)
) STRICT;
CREATE TABLE parties (
    sequence INTEGER NOT NULL,
    entity INTEGER NOT NULL,
    object_server INTEGER NOT NULL,
    before BLOB NOT NULL,
    after BLOB NOT NULL,
    PRIMARY KEY (sequence, entity)
) STRICT, WITHOUT ROWID;
CREATE INDEX parties_by_entity ON parties (entity, sequence);

CREATE TABLE accounts (
    id INTEGER PRIMARY KEY,
    origin TEXT NOT NULL, -- password, guest or jwt
    key TEXT NOT NULL, -- the folded name, or the token's subject
    name TEXT NOT NULL,
    password TEXT, -- a PHC string
    is_game_master INTEGER NOT NULL,
    is_allowed INTEGER NOT NULL,
    banned_until INTEGER, -- seconds since 1970
    ban_reason TEXT NOT NULL,
    generation INTEGER NOT NULL, -- sessions of an earlier one have ended
    UNIQUE (origin, key)
) STRICT;
CREATE TABLE characters (
    id INTEGER PRIMARY KEY, -- the player's
    account INTEGER NOT NULL,
    place INTEGER NOT NULL, -- rises within an account
    name TEXT NOT NULL,
    key TEXT UNIQUE -- the folded name, which a guest does not reserve
) STRICT;
CREATE INDEX characters_by_account ON characters (account);
