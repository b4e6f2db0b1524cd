-- What a cache of store $1 lacks, if it is at change $2 with mark $3, after $4 sweeps and $5
-- scrubs. No row at all if the server was never there. One statement sees one moment.
WITH store AS (
    SELECT *, (SELECT min(change) FROM memmount_changes WHERE store = $1) AS first
    FROM memmount_stores WHERE id = $1 AND scrubs >= $5
), cache AS (
    SELECT *, CASE WHEN $2::bigint = 0 OR first > $2 THEN -1 ELSE $2 END AS since FROM store
    WHERE $2 = 0 OR first > $2
        OR (SELECT mark FROM memmount_changes WHERE store = $1 AND change = $2) = $3
)
SELECT 'position', 0::bigint, mark, convert_to(json_build_object(
    'head', head, 'mark', encode(mark, 'hex'), 'first', coalesce(first, 0),
    'sweeps', sweeps, 'scrubs', scrubs
)::text, 'UTF8') FROM cache
UNION ALL
SELECT 'blob', change, id, body FROM memmount_blobs
WHERE store = $1 AND change > (SELECT since FROM cache)
UNION ALL
SELECT 'change', change, mark, body FROM memmount_changes
WHERE store = $1 AND change > (SELECT CASE WHEN scrubs <> $5 THEN -1 ELSE since END FROM cache)
UNION ALL
SELECT 'note', change, convert_to(name, 'UTF8'), body FROM memmount_shared_notes
WHERE store = $1
    AND (change > (SELECT since FROM cache) OR name = 'keys' AND (SELECT scrubs <> $5 FROM cache))
UNION ALL
SELECT 'kept', change, id, '' FROM memmount_blobs
WHERE store = $1 AND (SELECT sweeps <> $4 FROM cache)
