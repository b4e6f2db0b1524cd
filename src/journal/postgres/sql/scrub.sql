-- Has every host of store $1 scrub its cache, and read the key slots again.
UPDATE memmount_stores SET scrubs = scrubs + 1 WHERE id = $1
RETURNING pg_notify('memmount_' || id, '')
