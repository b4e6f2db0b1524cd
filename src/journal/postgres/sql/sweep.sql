-- If store $1 is at change $2 with mark $3, removes the contents $4 and returns a row.
WITH turn AS (
    UPDATE memmount_stores SET sweeps = sweeps + 1
    WHERE id = $1 AND head = $2 AND mark = $3
    RETURNING id
), swept AS (
    DELETE FROM memmount_blobs WHERE store = (SELECT id FROM turn) AND id = ANY ($4::bytea[])
)
SELECT pg_notify('memmount_' || id, '') FROM turn
