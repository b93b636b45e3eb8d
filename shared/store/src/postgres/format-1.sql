-- The tables of ../sqlite/format-1.sql, in the schema `worldmesh`.

CREATE TABLE format (version BIGINT NOT NULL);
INSERT INTO format VALUES (0);

CREATE TABLE cluster (
    id BIGINT PRIMARY KEY CHECK (id = 0),
    reign BIGINT NOT NULL,
    leader TEXT, -- JSON, while a master holds the lease
    renewed_at BIGINT NOT NULL, -- milliseconds, by the database's clock
    time BIGINT NOT NULL, -- microseconds, by the cluster's clock then
    state TEXT NOT NULL, -- JSON
    running TEXT -- JSON
);
INSERT INTO cluster VALUES (0, 0, NULL, 0, 0, '{}', NULL);
CREATE TABLE assets (name TEXT PRIMARY KEY, content TEXT NOT NULL); -- JSON, of the running cluster
CREATE TABLE standbys (candidate TEXT PRIMARY KEY, seen_at BIGINT NOT NULL);
CREATE TABLE shards (shard BIGINT PRIMARY KEY, term BIGINT NOT NULL);

CREATE TABLE bodies (
    id BIGINT PRIMARY KEY,
    standing_in BIGINT, -- its shard, unless it is a player
    kind TEXT NOT NULL,
    space TEXT NOT NULL,
    epoch_term BIGINT NOT NULL,
    epoch_counter BIGINT NOT NULL,
    incarnation BIGINT NOT NULL,
    is_born BIGINT NOT NULL,
    post BIGINT,
    x BIGINT NOT NULL,
    y BIGINT NOT NULL,
    z BIGINT NOT NULL,
    yaw BIGINT NOT NULL, -- 65536 to a turn
    random BIGINT NOT NULL,
    timers TEXT NOT NULL, -- JSON
    watch_radius BIGINT,
    view_radius BIGINT,
    version BIGINT NOT NULL,
    fields BYTEA NOT NULL
);
CREATE INDEX standing_bodies ON bodies (standing_in) WHERE standing_in IS NOT NULL;
CREATE TABLE spent_posts (shard BIGINT, post BIGINT, PRIMARY KEY (shard, post));

CREATE TABLE records (
    id BIGINT PRIMARY KEY,
    revision BIGINT NOT NULL,
    version BIGINT NOT NULL,
    fields BYTEA NOT NULL
);

CREATE TABLE mail (
    sequence BIGSERIAL PRIMARY KEY,
    key BYTEA NOT NULL UNIQUE,
    sender BIGINT NOT NULL,
    addressee BIGINT NOT NULL,
    shard BIGINT NOT NULL, -- the addressee's
    is_for_body BIGINT NOT NULL,
    is_set_aside BIGINT NOT NULL DEFAULT 0,
    message BYTEA NOT NULL
);
CREATE INDEX mail_by_addressee ON mail (addressee, is_for_body, sequence);

CREATE TABLE transactions (
    sequence BIGSERIAL PRIMARY KEY,
    entity BIGINT NOT NULL,
    hook TEXT NOT NULL,
    request BYTEA NOT NULL,
    tick BIGINT NOT NULL,
    input BYTEA,
    sender BIGINT,
    UNIQUE (entity, hook, request)
);
CREATE TABLE parties (
    sequence BIGINT NOT NULL,
    entity BIGINT NOT NULL,
    object_server BIGINT NOT NULL,
    before BYTEA NOT NULL,
    after BYTEA NOT NULL,
    PRIMARY KEY (sequence, entity)
);
CREATE INDEX parties_by_entity ON parties (entity, sequence);

CREATE TABLE accounts (
    id BIGINT PRIMARY KEY,
    origin TEXT NOT NULL, -- password, guest or jwt
    key TEXT NOT NULL, -- the folded name, or the token's subject
    name TEXT NOT NULL,
    password TEXT, -- a PHC string
    is_game_master BIGINT NOT NULL,
    is_allowed BIGINT NOT NULL,
    banned_until BIGINT, -- seconds since 1970
    ban_reason TEXT NOT NULL,
    generation BIGINT NOT NULL, -- sessions of an earlier one have ended
    UNIQUE (origin, key)
);
CREATE TABLE characters (
    id BIGINT PRIMARY KEY, -- the player's
    account BIGINT NOT NULL,
    place BIGINT NOT NULL, -- rises within an account
    name TEXT NOT NULL,
    key TEXT UNIQUE -- the folded name, which a guest does not reserve
);
CREATE INDEX characters_by_account ON characters (account);
