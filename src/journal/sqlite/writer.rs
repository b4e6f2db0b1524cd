//! The one connection that writes. It records the state in which it leaves the files, so that a
//! change by anyone else shows.

use rusqlite::Connection;

use super::files::Files;
use super::tables;
use crate::journal::{FORMAT, Result};

/// A commit that finds this much in the WAL first copies it into the database. So it is known
/// beforehand which commit waits for the disk.
const CHECKPOINT_BYTES: i64 = 4_000_000;
/// A large commit that leaves this much does so at its end.
const MAX_BYTES: i64 = 6_000_000;

pub struct Writer {
    pub db: Connection,
    /// Dropped after `db`: closing any descriptor gives up SQLite's lock.
    pub files: Files,
    /// The first commit raises an older format. Opening does not, so that it works on a full disk.
    format: u32,
    page_size: i64,
    wal_pages: i64,
}

impl Writer {
    pub fn new(db: Connection, files: Files, format: u32) -> Result<Self> {
        let page_size = db.pragma_query_value(None, "page_size", |row| row.get(0))?;
        db.pragma_update(None, "wal_autocheckpoint", MAX_BYTES / page_size)?;
        Ok(Self { db, files, format, page_size, wal_pages: 0 })
    }

    /// Whether the next commit begins with a checkpoint.
    pub fn is_wal_full(&self) -> bool {
        self.wal_pages >= CHECKPOINT_BYTES / self.page_size
    }

    pub fn transact(&mut self, work: impl Fn(&Connection) -> Result<()>) -> Result<()> {
        let db = &self.db;
        db.prepare_cached("BEGIN")?.execute([])?;
        let done = (if self.format < FORMAT { tables::raise_format(db) } else { Ok(()) })
            .and_then(|()| work(db))
            .and_then(|()| Ok(db.prepare_cached("COMMIT")?.execute([])?));
        let ended = if db.is_autocommit() { Ok(()) } else { db.execute_batch("ROLLBACK") };
        // A failure here shows at the next write, and does not change the outcome of this one.
        _ = self.accept_commit();
        ended?;
        done?;
        self.format = FORMAT;
        Ok(())
    }

    /// Notes what a commit did to the files, but not what someone else did meanwhile.
    fn accept_commit(&mut self) -> Result<()> {
        let Self { db, files, page_size, wal_pages, .. } = self;
        files.wal.accept()?;
        let mut count = db.prepare_cached("PRAGMA wal_checkpoint(NOOP)")?;
        *wal_pages = count.query_row([], |row| row.get(1))?;
        if *wal_pages >= MAX_BYTES / *page_size {
            files.database.accept()?;
        }
        Ok(())
    }

    /// Runs `work`, which may write to both files even if it fails.
    pub fn rewrite(&mut self, work: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        let done = work(&self.db);
        self.files.wal.accept().and(self.files.database.accept())?;
        done
    }
}
