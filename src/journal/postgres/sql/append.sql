-- If store $1 is at change $2 with mark $3, moves it to change $4 with mark $5 and returns a row.
-- It must have had $14 sweeps, since a change leaves out the parts that the server had then.
WITH turn AS (
    UPDATE memmount_stores SET head = $4, mark = $5, scrubs = scrubs + sign(cardinality($15::bigint[]))
    WHERE id = $1 AND head = $2 AND mark = $3 AND sweeps = $14
    RETURNING id
), changes AS (
    INSERT INTO memmount_changes
    SELECT turn.id, new.* FROM turn, unnest($6::bigint[], $7::bytea[], $8::bytea[]) AS new
), blobs AS (
    INSERT INTO memmount_blobs AS old
    SELECT turn.id, new.id, $4, new.body FROM turn, unnest($9::bytea[], $10::bytea[]) AS new (id, body)
    ON CONFLICT (store, id) DO UPDATE SET change = excluded.change, body = excluded.body
    -- Under one id, only a tombstone and the ways to store a content differ.
    WHERE octet_length(old.body) <> octet_length(excluded.body)
), notes AS (
    INSERT INTO memmount_shared_notes
    SELECT turn.id, new.name, $4, new.body FROM turn, unnest($11::text[], $12::bytea[]) AS new (name, body)
    ON CONFLICT (store, name) DO UPDATE SET change = excluded.change, body = excluded.body
), rewritten AS (
    -- The mark stays, since copies know their place by it. The scrub above has them read these again.
    UPDATE memmount_changes AS old SET body = new.body
    FROM turn, unnest($15, $16::bytea[]) AS new (change, body)
    WHERE old.store = turn.id AND old.change = new.change
), pruned AS (
    DELETE FROM memmount_changes
    WHERE store = (SELECT id FROM turn) AND change = ANY ($13::bigint[])
)
SELECT pg_notify('memmount_' || id, $4::text) FROM turn
