-- A relay has a row from its first frame until its last has been deleted.
CREATE TABLE relays (record INTEGER PRIMARY KEY, expires INTEGER NOT NULL) STRICT;
CREATE INDEX relays_by_expiry ON relays (expires);
CREATE TABLE frames (record INTEGER, number INTEGER, content BLOB NOT NULL, PRIMARY KEY (record, number)) STRICT, WITHOUT ROWID;
