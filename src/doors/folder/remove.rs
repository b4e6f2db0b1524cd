//! Leaving the disk backend.

use std::path::Path;

use rustix::fs::{AtFlags, unlinkat};

use super::disk::Disk;
use crate::store::{MemPath, Store, View};

/// Removes the plain files that hold just what the store does, and says how many there were.
pub fn remove_copies(store: &Store, dir: &Path) -> anyhow::Result<u64> {
    let (disk, mut removed) = (Disk::open(dir)?, 0);
    disk.discard_temporaries()?;
    let entries = store.tree().walk(&MemPath::root());
    for (path, entry) in entries.iter().skip(1).rev() {
        let is_copy =
            disk.read(path).ok().flatten().is_some_and(|found| found.plain.body == entry.body);
        if is_copy && let Some(parent) = disk.parent(path)? {
            // A folder that holds something else stays.
            let flags = if entry.is_folder() { AtFlags::REMOVEDIR } else { AtFlags::empty() };
            let unlinked = unlinkat(parent, path.name(), flags);
            if unlinked.is_ok() && !entry.is_folder() {
                removed += 1;
            }
        }
    }
    Ok(removed)
}

/// Makes a store forget its plain files, so that their absence is never read as a deletion.
pub fn forget(store: &Store) -> crate::store::Result<()> {
    store.remove_note(super::checkpoint::WRITTEN)?;
    store.remove_note(super::checkpoint::NOTE)
}
