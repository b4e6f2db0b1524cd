//! What folders really list, for a disk that finds more: one that opens `a.md` when it is asked for
//! `A.md`, or a share that remembers a file which another machine has removed.

use std::collections::{HashMap, HashSet};
use std::io;
use std::os::fd::OwnedFd;

use parking_lot::Mutex;
use rustix::fs::Dir;

use crate::store::MemPath;

/// What each folder has held since the last [`ListedNames::forget`].
#[derive(Default)]
pub struct ListedNames(Mutex<HashMap<MemPath, HashSet<MemPath>>>);

pub fn paths_in(folder: &MemPath, opened: &OwnedFd) -> io::Result<HashSet<MemPath>> {
    let mut paths = HashSet::new();
    for item in Dir::read_from(opened)? {
        let item = item?;
        let name = item.file_name().to_str().ok().filter(|name| !matches!(*name, "." | ".."));
        paths.extend(name.map(|name| folder.child(name)));
    }
    Ok(paths)
}

impl ListedNames {
    /// Whether each name in `path`, which the disk has found, is listed just so there. A folder that
    /// cannot be read is an error, since its files must not count as deleted.
    pub fn has(
        &self,
        path: &MemPath,
        open: impl Fn(&MemPath) -> io::Result<Option<OwnedFd>>,
    ) -> io::Result<bool> {
        let mut known = self.0.lock();
        // From the top, so that no folder is read that is not there.
        for path in Vec::from_iter(path.ancestors()).into_iter().rev() {
            let Some(folder) = path.parent() else { continue };
            if !known.get(&folder).is_some_and(|paths| paths.contains(&path)) {
                let Some(opened) = open(&folder)? else { return Ok(false) };
                let paths = paths_in(&folder, &opened)?;
                if !known.entry(folder).insert_entry(paths).get().contains(&path) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Call before looking at what a person may have renamed.
    pub fn forget(&self) {
        self.0.lock().clear();
    }
}
