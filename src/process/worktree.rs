//! Which linked worktree of the workspace's repository a process works in.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use crate::git;
use crate::os::processes;

/// Moving a worktree does not change the time of the list.
const FRESH: Duration = Duration::from_secs(1);

static LIST: OnceLock<PathBuf> = OnceLock::new();
static KNOWN: Mutex<Option<(Instant, SystemTime, Vec<PathBuf>)>> = Mutex::new(None);

/// Call in the daemon before it mounts: git may not run while the mount waits for it.
pub fn find_worktrees(project: &Path) {
    LIST.get_or_init(|| git::worktree_list(project));
}

/// Only names are compared, since the process may be working inside the mount.
pub fn worktree_of(thread: u32) -> Option<String> {
    let list = LIST.get()?;
    let changed = list.metadata().ok()?.modified().ok()?;
    let folder = processes::working_directory(thread)?;
    let mut known = KNOWN.lock();
    known.take_if(|(read, as_of, _)| *as_of != changed || read.elapsed() > FRESH);
    let (.., tops) =
        known.get_or_insert_with(|| (Instant::now(), changed, git::linked_worktrees(list)));
    let around = tops.iter().filter(|top| folder.starts_with(top));
    Some(around.max_by_key(|top| top.as_os_str().len())?.to_string_lossy().into_owned())
}
