-- Format 2 reads the rows of format 1 as they are, so this only keeps older daemons out. They look
-- at the version only as they connect, but each of their pulls and appends names memmount_notes.
-- An immutable function runs as a statement is planned, before it reads or writes any row.
DO $$ BEGIN
    IF (SELECT min(version) FROM memmount_format) = 1 THEN
        ALTER TABLE memmount_notes RENAME TO memmount_shared_notes;
        CREATE OR REPLACE FUNCTION memmount_refuse_format_1() RETURNS boolean
        LANGUAGE plpgsql IMMUTABLE AS $refuse$ BEGIN
            RAISE 'the store now has format 2, which is newer than this memmount''s 1; upgrade memmount';
        END $refuse$;
        CREATE VIEW memmount_notes AS
        SELECT * FROM memmount_shared_notes WHERE memmount_refuse_format_1() WITH CHECK OPTION;
        UPDATE memmount_format SET version = 2;
    END IF;
END $$;
