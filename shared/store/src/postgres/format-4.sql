-- A relay has a row from its first frame until its last has been deleted.
CREATE TABLE relays (record BIGINT PRIMARY KEY, expires BIGINT NOT NULL);
CREATE INDEX relays_by_expiry ON relays (expires);
CREATE TABLE frames (record BIGINT, number BIGINT, content BYTEA NOT NULL, PRIMARY KEY (record, number));
