//! Saving what can be saved of a SQLite store whose files were deleted or replaced.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::connection::checkpoint;
use super::files::Files;
use crate::journal::{Error, Result};

/// Starts the name of a rescued copy, which is beside the store.
pub const RESCUED: &str = "rescued-";
/// Lets an `rm -r` of the folder finish, which a copy in there would make fail.
const PAUSE: Duration = Duration::from_millis(100);

/// Returns the error for every later write. `lost` is the file that has gone.
pub fn rescue(db: &Connection, files: &mut Files, lost: &Path) -> Error {
    // Otherwise SQLite would write into, and delete, files that are now someone else's.
    _ = db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    thread::sleep(PAUSE);
    let intact = files.database.is_intact();
    // A folder that was removed or replaced is no place for a copy.
    let copy = files.folder.at_path().and_then(|_| copy(db, &files.folder.path).ok());
    let wal_is_ours = files.wal.is_intact();
    // Completes a store that was only moved, or only lost its WAL.
    let complete = intact && wal_is_ours && checkpoint(db).is_ok();
    let store_stays = intact && files.database.at_path().is_some();
    if !store_stays && wal_is_ours && files.wal.at_path().is_some() {
        // The next start would apply this WAL to another store, and ruin that.
        _ = match copy {
            Some(_) => fs::remove_file(&files.wal.path),
            None => fs::rename(&files.wal.path, files.wal.path.with_extension("db-wal.old")),
        };
    }
    let (lost, store) = (lost.display(), files.database.path.display());
    let advice = match copy {
        Some(copy) if complete && store_stays => {
            _ = fs::remove_file(copy);
            "Every change is in the store. Restart memmount".to_owned()
        }
        Some(copy) => format!(
            "What the daemon still held is saved as {}. To go on with that, stop memmount, move \
             it to {store}, and run `memmount check`",
            copy.display()
        ),
        None => "Save what can still be read with `memmount export`, then restart memmount".into(),
    };
    let error = Error::Refused(format!(
        "{lost} was deleted or replaced while the daemon ran, so nothing can be changed. {advice}"
    ));
    log::error!("{error}");
    error
}

fn copy(db: &Connection, folder: &Path) -> Result<PathBuf> {
    let copy = tempfile::Builder::new().prefix(RESCUED).suffix(".db").tempfile_in(folder)?;
    let name = copy.path().file_name().unwrap_or_default();
    let path = PathBuf::from_iter(folder.join(name).components());
    db.execute("VACUUM INTO ?1", [path.to_string_lossy()])?;
    copy.as_file().sync_all()?;
    copy.keep().map_err(|failure| failure.error)?;
    Ok(path)
}
