//! The connections that only read. In WAL mode they never wait for the one that writes.

use std::path::Path;

use parking_lot::{Condvar, Mutex};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::connection::{closed, connect};
use super::tables;
use crate::journal::Result;

/// Enough that a long audit and a scan of the history leave some for other reads.
const COUNT: usize = 4;

/// All are opened at the start, since the workspace may be moved later.
pub struct Readers {
    /// `None` once closed.
    idle: Mutex<Option<Vec<Connection>>>,
    returned: Condvar,
}

impl Readers {
    pub fn open(path: &Path) -> Result<Self> {
        let open = |_| {
            // Not opened as read-only: such a connection would weaken the process's lock.
            let db = connect(path)?;
            db.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -256")?;
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            // The first read opens the WAL.
            tables::format(&db).map(|_| db)
        };
        let idle = (0..COUNT).map(open).collect::<Result<_>>()?;
        Ok(Self { idle: Mutex::new(Some(idle)), returned: Condvar::new() })
    }

    pub fn with<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut idle = self.idle.lock();
        self.returned.wait_while(&mut idle, |idle| idle.as_ref().is_some_and(Vec::is_empty));
        let db = idle.as_mut().and_then(Vec::pop).ok_or_else(closed)?;
        drop(idle);
        let value = read(&db);
        if let Some(idle) = &mut *self.idle.lock() {
            idle.push(db);
        }
        self.returned.notify_one();
        value
    }

    /// One that is in use closes when its read ends.
    pub fn close(&self) {
        self.idle.lock().take();
        self.returned.notify_all();
    }
}
