//! The journal in SQLite, on disk or in RAM. The caller holds the workspace's lock.
//!
//! A commit only writes to the WAL. `sync` then flushes that file without holding the connection,
//! so that other commits go on meanwhile and share the next flush.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use parking_lot::{Condvar, MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::ffi::code_to_str;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, params};

use super::{BlobId, ChangeNo, Error, FORMAT, Journal, Key, Result, Verify, Write};

/// "memm", so that `file` and we can tell a store from any other database.
const APPLICATION_ID: u32 = 0x6d65_6d6d;

const SCHEMA: &str = "
    CREATE TABLE changes (change INTEGER PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE blobs (id BLOB NOT NULL UNIQUE, body BLOB NOT NULL);
    CREATE TABLE notes (name TEXT NOT NULL UNIQUE, body BLOB NOT NULL);";

pub struct Sqlite {
    /// `None` once closed.
    db: Mutex<Option<Connection>>,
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
    pub fn open(path: &Path) -> Result<Self> {
        let path = &std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(path);
        let mut wal_path = path.clone().into_os_string();
        wal_path.push("-wal");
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
        // The first read creates the WAL, whose name must be as durable as its content.
        read("user_version")?;
        let wal = File::open(wal_path)?;
        wal.sync_all()?;
        File::open(folder)?.sync_all()?;
        Self::new(db, Some(wal))
    }

    fn new(db: Connection, wal: Option<File>) -> Result<Self> {
        db.execute_batch(
            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
             PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 16777216;",
        )?;
        Ok(Self { db: Mutex::new(Some(db)), wal, flush: Mutex::default(), flushed: Condvar::new() })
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

    fn commit(&self, work: impl Fn(&Connection) -> Result<()>) -> Result<()> {
        let db = self.db()?;
        let attempt = || {
            db.prepare_cached("BEGIN")?.execute([])?;
            let done = work(&db).and_then(|()| Ok(db.prepare_cached("COMMIT")?.execute([])?));
            if !db.is_autocommit() {
                db.execute_batch("ROLLBACK")?;
            }
            done
        };
        // A WAL that cannot grow can often be emptied and used again.
        if let Err(error) = attempt() {
            if !matches!(error, Error::Full) || checkpoint(&db).is_err() {
                return Err(error);
            }
            attempt()?;
        }
        self.flush.lock().written += 1;
        Ok(())
    }
}

fn checkpoint(db: &Connection) -> Result<()> {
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
                if failed { checkpoint(&*self.db()?) } else { Ok(wal.sync_data()?) }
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
        let mut db = self.db.lock();
        db.take().inspect(|db| _ = checkpoint(db));
        Ok(())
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
        let db = self.db()?;
        db.execute_batch("VACUUM")?;
        checkpoint(&db)
    }

    fn audit(&self, verify: Verify<'_>) -> Result<Vec<Error>> {
        let mut faults = Vec::new();
        self.db()?.pragma_query(None, "integrity_check", |row| {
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
