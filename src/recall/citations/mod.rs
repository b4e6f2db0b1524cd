//! The project's files and code names that a memory cites, and what has become of them since.
//!
//! Only what the project has when a text is written gets cited. So an example, a plan, or a line
//! that tells of a removed file is never called stale, in whatever language it is.

mod checkout;
mod cite;
mod code;
mod judge;
mod mentions;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::git::{self, RemovedFiles};
use crate::workspace::Workspace;
use checkout::Checkout;
pub use cite::Uncited;
pub use judge::{Citing, Inquiry, Verdict};
pub use mentions::has_mentions;

/// The order of the variants is part of the store's format.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Path,
    Name,
}

/// The order of the fields is part of the store's format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Citation {
    pub kind: Kind,
    /// As the memory has it, which may be only the end of a path.
    pub text: String,
    /// The file that it meant, or one that had the name.
    pub file: String,
    /// Of a cited file, as it was then.
    fingerprint: Option<u64>,
    /// Its first byte in the memory, after any byte order mark.
    start: usize,
    pub line: usize,
    /// A fingerprint of the prose around it.
    wording: u64,
}

impl Citation {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// What stays the same while other lines of the memory change.
    pub fn identity(&self) -> (&str, u64) {
        (&self.text, self.wording)
    }
}

pub struct Project {
    workspace: Workspace,
    /// Where the memories are, as files and in the mirror.
    own_places: Vec<PathBuf>,
    /// The way from the top of a worktree to the project.
    prefix: OnceLock<PathBuf>,
    /// What the commits of each worktree have removed. That is slow to find, and changes only with HEAD.
    removed_files: Mutex<HashMap<PathBuf, Arc<RemovedFiles>>>,
}

impl Project {
    pub fn new(workspace: Workspace, own_places: Vec<PathBuf>) -> Self {
        Self { workspace, own_places, prefix: OnceLock::new(), removed_files: Mutex::default() }
    }

    /// The project's folder in a linked worktree, if that still exists.
    fn dir_in(&self, worktree: &str) -> Option<PathBuf> {
        let prefix =
            self.prefix.get_or_init(|| git::prefix(self.workspace.dir()).unwrap_or_default());
        Some(Path::new(worktree).join(prefix)).filter(|dir| dir.is_dir())
    }

    /// That of a linked worktree, or else the workspace's own.
    fn checkout(&self, worktree: Option<&str>, deadline: Instant) -> Checkout<'_> {
        let dir = worktree.and_then(|worktree| self.dir_in(worktree));
        Checkout::new(
            dir.unwrap_or_else(|| self.workspace.dir().into()),
            &self.own_places,
            deadline,
        )
    }
}
