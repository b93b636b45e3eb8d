-- The keys of accounts and characters are made again after this step, in `migration.rs`.

-- 0 waiting, 1 set aside, 2 refused, 3 set aside after it ended a process, 4 dropped
ALTER TABLE mail RENAME COLUMN is_set_aside TO state;
ALTER TABLE mail ADD COLUMN why TEXT NOT NULL DEFAULT '';
ALTER TABLE mail ADD COLUMN is_from_body BIGINT NOT NULL DEFAULT 0;
ALTER TABLE mail ADD COLUMN refusal TEXT; -- why the addressee's own message was refused, if it tells of that
UPDATE mail SET is_from_body = 1 WHERE sender < 0;
UPDATE mail SET why = 'its hook has failed' WHERE state = 1;
DROP INDEX mail_by_addressee;
CREATE INDEX mail_by_addressee ON mail (addressee, is_for_body, state, sequence);
CREATE INDEX mail_by_state ON mail (state, sequence);

ALTER TABLE transactions ADD COLUMN committed_at BIGINT; -- milliseconds, by the database's clock
ALTER TABLE transactions ADD COLUMN reply BYTEA; -- what a request was answered with
CREATE TABLE pruning (
    id BIGINT PRIMARY KEY CHECK (id = 0),
    sequence BIGINT NOT NULL, -- the last that has been pruned
    undated_at BIGINT NOT NULL -- stands in for a `committed_at` that is null
);
INSERT INTO pruning VALUES (0, 0, 0);

-- A delta is a zstd frame whose prefix is the record as that transaction left it.
ALTER TABLE parties ADD COLUMN is_delta BIGINT NOT NULL DEFAULT 0; -- of `before` and `after`
ALTER TABLE parties ADD COLUMN undo BYTEA; -- a 0 and the record as it was, or a delta to that
ALTER TABLE parties ADD COLUMN snapshot BYTEA; -- at some revisions: the record as it became

ALTER TABLE characters ADD COLUMN look TEXT; -- the name's skeleton in its own case
CREATE UNIQUE INDEX characters_by_look ON characters (look);
-- Accounts of format 1 whose keys have become one. Each is a candidate at a sign-in under that key.
CREATE TABLE namesakes (key TEXT, account BIGINT, PRIMARY KEY (key, account));
CREATE TABLE ended_sessions (id BIGINT PRIMARY KEY, expires BIGINT NOT NULL); -- seconds since 1970
CREATE INDEX ended_sessions_by_expiry ON ended_sessions (expires);
