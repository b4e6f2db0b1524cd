//! The list of this user's stores, for `memmount projects`. Each daemon keeps its own entry.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::os::places::{replace, user_state};
use crate::store::BlobId;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Counts {
    pub memories: u64,
    pub pending: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub path: PathBuf,
    /// As the daemon stopped, since a store may not open without its key. None if it was killed.
    pub counts: Option<Counts>,
}

/// Not below `XDG_STATE_HOME`, which an agent may hide from the daemon that it starts.
fn folder() -> Option<PathBuf> {
    Some(user_state()?.join("projects"))
}

/// A store works without its entry, so a failure is only logged.
pub fn register(workspace: &Workspace, counts: Option<Counts>) {
    let write = || {
        let path = workspace.located()?.root;
        let name = format!("{:.32}.json", BlobId::of(path.as_os_str().as_bytes()).to_string());
        let file = folder().context("there is no home folder")?.join(name);
        replace(&file, &serde_json::to_vec(&Entry { path, counts })?, 0o600)
    };
    if let Err(error) = write() {
        log::warn!("`memmount projects` will not list this store: {error:#}");
    }
}

/// Also those whose stores are gone.
pub fn entries() -> Vec<Entry> {
    let files =
        folder().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    files.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok()).collect()
}
