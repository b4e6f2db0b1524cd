CREATE TABLE IF NOT EXISTS memmount_format (version integer PRIMARY KEY);

-- A writer locks its store's row, so changes commit in the order of their numbers.
CREATE TABLE IF NOT EXISTS memmount_stores (
    id bigint PRIMARY KEY,
    name text NOT NULL UNIQUE,
    head bigint NOT NULL DEFAULT 0,
    mark bytea NOT NULL DEFAULT '',
    sweeps bigint NOT NULL DEFAULT 0,
    scrubs bigint NOT NULL DEFAULT 0
);

CREATE TABLE IF NOT EXISTS memmount_changes (
    store bigint REFERENCES memmount_stores ON DELETE CASCADE,
    change bigint,
    mark bytea NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (store, change)
);

-- Here and in the notes, `change` is the one that wrote the row.
CREATE TABLE IF NOT EXISTS memmount_blobs (
    store bigint REFERENCES memmount_stores ON DELETE CASCADE,
    id bytea,
    change bigint NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (store, id)
);
CREATE INDEX IF NOT EXISTS memmount_blobs_by_change ON memmount_blobs (store, change);

CREATE TABLE IF NOT EXISTS memmount_shared_notes (
    store bigint REFERENCES memmount_stores ON DELETE CASCADE,
    name text,
    change bigint NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (store, name)
);
