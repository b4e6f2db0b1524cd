//! The journal in SQLite, on disk or in RAM. The caller holds the workspace's lock.
//!
//! A commit only writes to the WAL. `sync` then flushes that file without holding the connection,
//! so that other commits go on meanwhile and share the next flush.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;

use parking_lot::{Condvar, MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::ffi::code_to_str;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, params};

use super::files::Files;
use super::rescue::rescue;
use super::{BlobId, ChangeNo, Error, FORMAT, Journal, Key, Result, Verify, Write};

/// "memm", so that `file` and we can tell a store from any other database.
const APPLICATION_ID: u32 = 0x6d65_6d6d;

/// A commit that leaves this many pages in the WAL also copies them into the database.
const CHECKPOINT_PAGES: i64 = 1000;

const SCHEMA: &str = "
    CREATE TABLE changes (change INTEGER PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE blobs (id BLOB NOT NULL UNIQUE, body BLOB NOT NULL);
    CREATE TABLE notes (name TEXT NOT NULL UNIQUE, body BLOB NOT NULL);";

pub struct Sqlite {
    /// `None` once closed.
    db: Mutex<Option<Connection>>,
    /// Taken after `db`, and dropped after it: closing any descriptor gives up SQLite's lock.
    files: Mutex<Option<Files>>,
    /// Why no write would be kept.
    lost: OnceLock<Error>,
    wal: Option<File>,
    flush: Mutex<Flush>,
    flushed: Condvar,
}

/// Counts commits.
#[derive(Default)]
struct Flush {
    written: u64,
    durable: u64,
    running: bool,
    failed: bool,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::ConstraintViolation) => Self::Stale,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            | None => Self::Damaged(error.to_string()),
            // SQLite appends the file's path to some messages, and replies must not hold one.
            Some(code) => Self::Io(
                error
                    .sqlite_error()
                    .map_or(format!("{code:?}"), |it| code_to_str(it.extended_code.get()).into()),
            ),
        }
    }
}

/// The table that holds a key, that table's key column, and the value to look for.
fn locate(key: &Key) -> (&'static str, &'static str, ValueRef<'_>) {
    match key {
        Key::Change(change) => ("changes", "change", ValueRef::Integer(change.0.cast_signed())),
        Key::Blob(id) => ("blobs", "id", id.0.as_slice().into()),
        Key::Note(name) => ("notes", "name", name.as_str().into()),
    }
}

fn change_of(row: &Row<'_>) -> rusqlite::Result<ChangeNo> {
    Ok(ChangeNo(row.get::<_, i64>(0)?.cast_unsigned()))
}

fn initialise(db: &Connection) -> Result<()> {
    db.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    db.pragma_update(None, "application_id", APPLICATION_ID)?;
    db.pragma_update(None, "user_version", FORMAT)?;
    Ok(db.execute_batch(SCHEMA)?)
}

impl Sqlite {
    pub fn in_memory() -> Result<Self> {
        let db = Connection::open_in_memory()?;
        initialise(&db)?;
        Self::new(db, None)
    }

    /// Opens the store at `path`, creating it if there is no such file.
    pub fn open(given: &Path) -> Result<Self> {
        let path = &std::path::absolute(given)?;
        let folder = path.parent().unwrap_or(path);
        if !path.try_exists()? {
            // Made aside, so that an empty or half-made file at `path` always means damage.
            let fresh = tempfile::NamedTempFile::new_in(folder)?;
            initialise(&Connection::open(fresh.path())?)?;
            fresh.persist(path).map_err(|failure| failure.error)?;
        }
        let db = Connection::open(path)?;
        db.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        let read = |pragma| db.pragma_query_value(None, pragma, |row| row.get::<_, u32>(0));
        match (read("application_id")?, read("user_version")?) {
            (APPLICATION_ID, FORMAT) => {}
            (APPLICATION_ID, format) if format > FORMAT => return Err(Error::Newer(format)),
            _ => return Err(Error::Damaged("the file is not a memmount store".into())),
        }
        db.pragma_update(None, "journal_mode", "WAL")?;
        db.pragma_update(None, "synchronous", "NORMAL")?;
        db.pragma_update(None, "wal_autocheckpoint", CHECKPOINT_PAGES)?;
        // The first read creates the WAL, whose name must be as durable as its content.
        read("user_version")?;
        let files = Files::open(given)?;
        files.wal.file.sync_all()?;
        files.folder.file.sync_all()?;
        Self::new(db, Some(files))
    }

    fn new(db: Connection, files: Option<Files>) -> Result<Self> {
        db.execute_batch(
            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
             PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 16777216;",
        )?;
        Ok(Self {
            db: Mutex::new(Some(db)),
            wal: files.as_ref().map(|files| files.wal.file.try_clone()).transpose()?,
            files: Mutex::new(files),
            lost: OnceLock::new(),
            flush: Mutex::default(),
            flushed: Condvar::new(),
        })
    }

    /// Visits every value, the changes in order, until `visit` fails.
    pub(super) fn each(&self, visit: Verify<'_>) -> Result<()> {
        type ReadKey = fn(&Row<'_>) -> rusqlite::Result<Key>;
        let tables: [(&str, ReadKey); 3] = [
            ("changes", |row| Ok(Key::Change(change_of(row)?))),
            ("blobs", |row| Ok(Key::Blob(BlobId(row.get(0)?)))),
            ("notes", |row| Ok(Key::Note(row.get(0)?))),
        ];
        let db = self.db()?;
        for (table, key) in tables {
            let mut query = db.prepare(&format!("SELECT * FROM {table} ORDER BY rowid"))?;
            for row in query.query_map([], |row| Ok((key(row)?, row.get(1)?)))? {
                let (key, body) = row?;
                visit(key, body)?;
            }
        }
        Ok(())
    }

    pub(super) fn blobs_but(&self, keep: &HashSet<BlobId>) -> Result<Vec<BlobId>> {
        let db = self.db()?;
        let mut query = db.prepare("SELECT id FROM blobs")?;
        let ids = query.query_map([], |row| row.get(0).map(BlobId))?;
        let unused = ids.filter(|id| !id.as_ref().is_ok_and(|id| keep.contains(id)));
        Ok(unused.collect::<rusqlite::Result<_>>()?)
    }

    fn db(&self) -> Result<MappedMutexGuard<'_, Connection>> {
        MutexGuard::try_map(self.db.lock(), Option::as_mut).map_err(|_| Error::Io("closed".into()))
    }

    /// The connection, if what is written through it will be there at the next start.
    fn db_to_write(&self) -> Result<MappedMutexGuard<'_, Connection>> {
        let db = self.db()?;
        if self.lost.get().is_none()
            && let Some(files) = &mut *self.files.lock()
            && let Some(lost) = files.lost()
        {
            _ = self.lost.set(rescue(&db, files, &lost));
        }
        self.lost.get().cloned().map_or(Ok(db), Err)
    }

    /// Notes what a commit did to the files, but not what someone else did meanwhile.
    fn accept_commit(&self, db: &Connection) -> Result<()> {
        let Some(files) = &mut *self.files.lock() else { return Ok(()) };
        files.wal.accept()?;
        let pages = || db.query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get::<_, i64>(1));
        if !files.database.is_intact() && pages()? >= CHECKPOINT_PAGES {
            files.database.accept()?;
        }
        Ok(())
    }

    /// Runs `work`, which may write to both files even if it fails.
    fn rewrite(&self, db: &Connection, work: fn(&Connection) -> Result<()>) -> Result<()> {
        let done = work(db);
        if let Some(files) = &mut *self.files.lock() {
            files.wal.accept().and(files.database.accept())?;
        }
        done
    }

    fn commit(&self, work: impl Fn(&Connection) -> Result<()>) -> Result<()> {
        let db = self.db_to_write()?;
        let attempt = || {
            db.prepare_cached("BEGIN")?.execute([])?;
            let done = work(&db).and_then(|()| Ok(db.prepare_cached("COMMIT")?.execute([])?));
            let ended = if db.is_autocommit() { Ok(()) } else { db.execute_batch("ROLLBACK") };
            // The next write finds out if this failed; the outcome of this one stands.
            _ = self.accept_commit(&db);
            ended?;
            done
        };
        // A WAL that cannot grow can often be emptied and used again.
        if let Err(error) = attempt() {
            if !matches!(error, Error::Full) || self.rewrite(&db, checkpoint).is_err() {
                return Err(error);
            }
            attempt()?;
        }
        self.flush.lock().written += 1;
        Ok(())
    }
}

pub(super) fn checkpoint(db: &Connection) -> Result<()> {
    Ok(db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
}

fn apply(db: &Connection, writes: &[Write]) -> Result<()> {
    for (key, body) in writes {
        let (table, column, key) = locate(key);
        match body {
            Some(body) => db
                .prepare_cached(&format!(
                    "INSERT INTO {table} VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2"
                ))?
                .execute(params![key, body])?,
            None => db
                .prepare_cached(&format!("DELETE FROM {table} WHERE {column} = ?1"))?
                .execute([key])?,
        };
    }
    Ok(())
}

impl Journal for Sqlite {
    fn append(&self, change: ChangeNo, record: Vec<u8>, writes: Vec<Write>) -> Result<()> {
        self.commit(|db| {
            db.prepare_cached("INSERT INTO changes VALUES (?1, ?2)")?
                .execute(params![change.0.cast_signed(), record])?;
            apply(db, &writes)
        })
    }

    fn write(&self, writes: Vec<Write>) -> Result<()> {
        self.commit(|db| apply(db, &writes))
    }

    fn check_in_place(&self) -> Result<()> {
        self.db_to_write().map(drop)
    }

    fn sync(&self) -> Result<()> {
        let Some(wal) = &self.wal else { return Ok(()) };
        let mut flush = self.flush.lock();
        let wanted = flush.written;
        while flush.durable < wanted {
            if flush.running {
                self.flushed.wait(&mut flush);
                continue;
            }
            let (covered, failed) = (flush.written, flush.failed);
            flush.running = true;
            let result = MutexGuard::unlocked(&mut flush, || {
                // After a failed flush the kernel counts those pages as clean, so a second
                // flush would skip them. A checkpoint writes them again.
                if failed {
                    self.rewrite(&*self.db_to_write()?, checkpoint)
                } else {
                    Ok(wal.sync_data()?)
                }
            });
            flush.running = false;
            flush.failed = result.is_err();
            self.flushed.notify_all();
            result?;
            flush.durable = covered;
        }
        Ok(())
    }

    fn close(&self) -> Result<()> {
        self.sync()?;
        // SQLite does this too as it closes, but not if the workspace has moved.
        _ = self.db_to_write().and_then(|db| checkpoint(&db));
        drop((self.db.lock().take(), self.files.lock().take()));
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    fn get(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        let (table, column, key) = locate(key);
        let db = self.db()?;
        let mut query =
            db.prepare_cached(&format!("SELECT body FROM {table} WHERE {column} = ?1"))?;
        Ok(query.query_row([key], |row| row.get(0)).optional()?)
    }

    fn read_since(&self, change: ChangeNo, limit: usize) -> Result<Vec<(ChangeNo, Vec<u8>)>> {
        let db = self.db()?;
        let mut query =
            db.prepare_cached("SELECT change, body FROM changes WHERE change > ?1 ORDER BY 1")?;
        let rows =
            query.query_map([change.0.cast_signed()], |row| Ok((change_of(row)?, row.get(1)?)))?;
        Ok(rows.take(limit).collect::<rusqlite::Result<_>>()?)
    }

    fn notes(&self) -> Result<Vec<String>> {
        let db = self.db()?;
        let mut query = db.prepare("SELECT name FROM notes ORDER BY 1")?;
        let names = query.query_map([], |row| row.get(0))?;
        Ok(names.collect::<rusqlite::Result<_>>()?)
    }

    fn retain_blobs(&self, _: ChangeNo, keep: &HashSet<BlobId>) -> Result<()> {
        let unused = self.blobs_but(keep)?.into_iter().map(|id| (Key::Blob(id), None));
        let unused: Vec<Write> = unused.collect();
        self.commit(|db| {
            apply(db, &unused)?;
            // It frees one page per row that is read.
            Ok(db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
        })
    }

    fn scrub(&self) -> Result<()> {
        // `secure_delete` misses copies that a page split left behind; a rebuild does not.
        self.rewrite(&*self.db_to_write()?, |db| {
            db.execute_batch("VACUUM")?;
            checkpoint(db)
        })
    }

    fn audit(&self, verify: Verify<'_>) -> Result<Vec<Error>> {
        let mut faults = Vec::new();
        self.db_to_write()?.pragma_query(None, "integrity_check", |row| {
            let finding: String = row.get(0)?;
            faults.extend((finding != "ok").then_some(Error::Damaged(finding)));
            Ok(())
        })?;
        self.each(&mut |key, body| {
            faults.extend(verify(key, body).err());
            Ok(())
        })?;
        Ok(faults)
    }
}
