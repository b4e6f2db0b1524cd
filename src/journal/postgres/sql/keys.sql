-- If store $1 has the key slots $2, replaces them with $3 as in scrub.sql, and returns a row.
WITH keys AS (
    UPDATE memmount_shared_notes SET body = $3 WHERE store = $1 AND name = 'keys' AND body = $2
    RETURNING store
)
UPDATE memmount_stores SET scrubs = scrubs + 1 WHERE id = (SELECT store FROM keys)
RETURNING pg_notify('memmount_' || id, '')
