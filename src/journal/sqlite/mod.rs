//! The journal in SQLite. The caller holds the workspace's lock.
//!
//! A commit only writes to the WAL. `sync` then flushes that file without holding the connection,
//! so that other commits go on meanwhile and share the next flush.

mod connection;
mod files;
mod flush;
mod readers;
mod rescue;
mod tables;
mod writer;

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::Connection;

use super::{BlobId, ChangeNo, Error, Journal, Key, Result, Verify, Write, WriteSource};
use connection::{checkpoint, closed, connect};
use files::Files;
use flush::SharedFlush;
use readers::Readers;
pub use rescue::RESCUED;
use rescue::rescue;
use writer::Writer;

/// How long emptying the WAL waits for a read, such as the audit of a large store.
const READ_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Sqlite {
    /// Held for a whole audit, so that audits never take all the readers.
    auditing: Mutex<()>,
    readers: Readers,
    /// `None` once closed.
    writer: Mutex<Option<Writer>>,
    /// Set once the files were deleted or replaced. Every later write fails with it.
    lost: OnceLock<Error>,
    /// The next commit begins with a checkpoint.
    is_wal_full: AtomicBool,
    wal: File,
    flush: SharedFlush,
}

impl Sqlite {
    /// Opens the store at `path`, creating it if there is no such file.
    pub fn open(given: &Path) -> Result<Self> {
        let path = &std::path::absolute(given)?;
        if !path.try_exists()? {
            // Made under another name, so that an empty or half-made file at `path` always means damage.
            let fresh = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            tables::create(&Connection::open(fresh.path())?)?;
            fresh.persist(path).map_err(|failure| failure.error)?;
        }
        let db = connect(path)?;
        let format = tables::format(&db)?;
        // On a Mac, only `F_FULLFSYNC` reaches the disk. Rust's own syncs use it too.
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON;
             PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216;
             PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -4096;",
        )?;
        db.busy_timeout(READ_TIMEOUT)?;
        // The first read creates the WAL, whose name must be as durable as its content.
        let (readers, files) = (Readers::open(path)?, Files::open(given)?);
        tables::format(&db)?;
        files.wal.file.sync_all()?;
        files.folder.file.sync_all()?;
        Ok(Self {
            auditing: Mutex::default(),
            readers,
            wal: files.wal.file.try_clone()?,
            writer: Mutex::new(Some(Writer::new(db, files, format)?)),
            lost: OnceLock::new(),
            is_wal_full: AtomicBool::new(false),
            flush: SharedFlush::default(),
        })
    }

    /// Visits every value, the changes in order, until `visit` fails. Writes go on meanwhile.
    pub(super) fn each(&self, visit: Verify<'_>) -> Result<()> {
        for table in tables::TABLES {
            let mut row = i64::MIN;
            while let values = self.read(|db| tables::next_values(db, table, &mut row))?
                && !values.is_empty()
            {
                values.into_iter().try_for_each(|(key, body)| visit(key, body))?;
            }
        }
        Ok(())
    }

    pub(super) fn blobs_but(&self, keep: &HashSet<BlobId>) -> Result<Vec<BlobId>> {
        let mut ids = self.read(tables::blob_ids)?;
        ids.retain(|id| !keep.contains(id));
        Ok(ids)
    }

    fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        match self.lost.get() {
            None => self.readers.with(read),
            // The writer's cache may hold what the file no longer does.
            Some(_) => read(&self.writer.lock().as_ref().ok_or_else(closed)?.db),
        }
    }

    /// The writer, if what it writes will be there at the next start.
    fn checked<'a>(
        &self,
        writer: MutexGuard<'a, Option<Writer>>,
    ) -> Result<MappedMutexGuard<'a, Writer>> {
        let mut writer = MutexGuard::try_map(writer, Option::as_mut).map_err(|_| closed())?;
        let Writer { db, files, .. } = &mut *writer;
        if self.lost.get().is_none()
            && let Some(lost) = files.lost()
        {
            _ = self.lost.set(rescue(db, files, &lost));
        }
        self.lost.get().cloned().map_or(Ok(writer), Err)
    }

    fn writer(&self) -> Result<MappedMutexGuard<'_, Writer>> {
        self.checked(self.writer.lock())
    }

    fn commit(&self, work: impl Fn(&Connection) -> Result<()>) -> Result<()> {
        let mut writer = self.writer()?;
        if writer.is_wal_full() {
            // It waits for no reader, and if it fails, the next commit tries again.
            _ = writer.rewrite(|db| {
                Ok(db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?)
            });
        }
        // A WAL that cannot grow can often be emptied and used again.
        if let Err(error) = writer.transact(&work) {
            if !matches!(error, Error::Full) || writer.rewrite(checkpoint).is_err() {
                return Err(error);
            }
            writer.transact(&work)?;
        }
        self.is_wal_full.store(writer.is_wal_full(), Relaxed);
        self.flush.count_commit();
        Ok(())
    }
}

impl Journal for Sqlite {
    fn append(&self, records: &[(ChangeNo, Vec<u8>)], writes: WriteSource<'_>) -> Result<()> {
        self.commit(|db| {
            records.iter().try_for_each(|(change, body)| tables::add_record(db, *change, body))?;
            writes(&mut |write| tables::apply(db, &write))
        })
    }

    fn write(&self, writes: Vec<Write>) -> Result<()> {
        self.commit(|db| writes.iter().try_for_each(|write| tables::apply(db, write)))
    }

    fn appends_at_once(&self) -> bool {
        !self.is_wal_full.load(Relaxed)
    }

    fn check_in_place(&self) -> Result<()> {
        match self.writer.try_lock() {
            Some(writer) => self.checked(writer).map(drop),
            // The thread that holds the writer has just checked.
            None => self.lost.get().cloned().map_or(Ok(()), Err),
        }
    }

    fn sync(&self) -> Result<()> {
        // After a failed flush the kernel counts those pages as clean, so a second flush would
        // skip them. A checkpoint writes them again.
        self.flush.wait(|last_failed| match last_failed {
            true => self.writer()?.rewrite(checkpoint),
            false => Ok(self.wal.sync_data()?),
        })
    }

    fn close(&self) -> Result<()> {
        self.sync()?;
        self.readers.close();
        // SQLite does this too as it closes, but not if the workspace has moved.
        _ = self.writer().and_then(|mut writer| writer.rewrite(checkpoint));
        self.writer.lock().take();
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    fn get(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        // Prefer the writer: a commit empties the page cache of every other connection.
        if let Some(Some(writer)) = self.writer.try_lock().as_deref() {
            return tables::get(&writer.db, key);
        }
        self.read(|db| tables::get(db, key))
    }

    fn read_since(&self, change: ChangeNo, limit: usize) -> Result<Vec<(ChangeNo, Vec<u8>)>> {
        self.read(|db| tables::records_since(db, change, limit))
    }

    fn notes(&self) -> Result<Vec<String>> {
        self.read(tables::note_names)
    }

    fn retain_blobs(&self, _: ChangeNo, keep: &HashSet<BlobId>) -> Result<()> {
        let unused = self.blobs_but(keep)?;
        self.commit(|db| {
            unused.iter().try_for_each(|id| tables::apply(db, &(Key::Blob(*id), None)))?;
            // It frees one page per row that is read.
            Ok(db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
        })
    }

    fn scrub(&self) -> Result<()> {
        let mut writer = self.writer()?;
        let folder = writer.files.folder.path.to_string_lossy().into_owned();
        // `secure_delete` misses copies that a page split left behind; a rebuild does not. It
        // goes through a nameless file beside the store, since /tmp may be RAM.
        writer.rewrite(|db| {
            db.pragma_update(None, "temp_store_directory", folder)?;
            let rebuilt = db.execute_batch("PRAGMA temp_store = FILE; VACUUM");
            db.execute_batch("PRAGMA temp_store = MEMORY")?;
            rebuilt?;
            checkpoint(db)
        })
    }

    fn audit(&self, verify: Verify<'_>) -> Result<Vec<Error>> {
        let (_auditing, mut faults) = (self.auditing.lock(), Vec::new());
        self.writer().map(drop)?;
        self.read(|db| {
            Ok(db.pragma_query(None, "integrity_check", |row| {
                let finding: String = row.get(0)?;
                if finding != "ok" {
                    faults.push(Error::Damaged(finding));
                }
                Ok(())
            })?)
        })?;
        self.each(&mut |key, body| {
            faults.extend(verify(key, body).err());
            Ok(())
        })?;
        Ok(faults)
    }
}
