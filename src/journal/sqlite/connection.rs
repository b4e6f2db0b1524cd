//! What the writer and the readers share: opening the database, checkpoints, and SQLite's errors.

use std::path::Path;

use rusqlite::ffi::code_to_str;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::journal::{Error, Result};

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

pub fn closed() -> Error {
    Error::Io("closed".into())
}

/// This VFS locks out other processes, and so needs no `-shm` file beside the database.
pub fn connect(path: &Path) -> Result<Connection> {
    Ok(Connection::open_with_flags_and_vfs(path, OpenFlags::default(), "unix-excl")?)
}

pub fn checkpoint(db: &Connection) -> Result<()> {
    let is_blocked = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    if is_blocked { Err(Error::Io("a read does not end".into())) } else { Ok(()) }
}
