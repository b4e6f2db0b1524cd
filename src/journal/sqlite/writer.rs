//! The one connection that writes. It records the state in which it leaves the files, so that a
//! change by anyone else shows.

use rusqlite::Connection;

use super::files::Files;
use super::tables;
use crate::journal::{FORMAT, Result};

/// A commit that finds this many pages in the WAL first copies them into the database. So it is
/// known beforehand which commit waits for the disk.
pub const CHECKPOINT_PAGES: i64 = 1000;
/// A large commit that leaves this many does so at its end.
pub const MAX_PAGES: i64 = CHECKPOINT_PAGES + 500;

pub struct Writer {
    pub db: Connection,
    /// Dropped after `db`: closing any descriptor gives up SQLite's lock.
    pub files: Files,
    /// The first commit raises an older format. Opening does not, so that it works on a full disk.
    format: u32,
    pub wal_pages: i64,
}

impl Writer {
    pub fn new(db: Connection, files: Files, format: u32) -> Self {
        Self { db, files, format, wal_pages: 0 }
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
        let Self { db, files, wal_pages, .. } = self;
        files.wal.accept()?;
        let mut count = db.prepare_cached("PRAGMA wal_checkpoint(NOOP)")?;
        *wal_pages = count.query_row([], |row| row.get(1))?;
        if *wal_pages >= MAX_PAGES {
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
