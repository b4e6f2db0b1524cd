//! Whether the files that a note names are still in the project, which is the working directory.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::mentions::{Mention, mentions};
use crate::git::{self, RemovedFiles};
use crate::store::{MemPath, Tree, View};
use crate::workspace::Workspace;

#[derive(Clone, PartialEq, Eq)]
pub struct MissingFile {
    path: String,
    new_name: Option<String>,
}

impl fmt::Display for MissingFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.new_name {
            Some(name) => write!(f, "names {}, which is now {name}", self.path),
            None => write!(f, "names {}, which is gone", self.path),
        }
    }
}

pub struct Project {
    workspace: Workspace,
    /// Where the memories are. The daemon never looks into its own mount.
    own_folders: Vec<PathBuf>,
    /// What the commits have removed. That is slow to find, and changes only with HEAD.
    removed_files: Mutex<Option<Arc<RemovedFiles>>>,
}

/// One look at the project. It asks git only once a named file is not there.
pub struct Survey<'a> {
    project: &'a Project,
    memories: Arc<Tree>,
    timeout: Duration,
    checkout: OnceCell<Checkout>,
    verdicts: RefCell<HashMap<(String, bool), Option<MissingFile>>>,
}

struct Checkout {
    /// The other folders that a note may mean: the top of the repository, and its worktrees.
    tops: Vec<PathBuf>,
    /// Each end of each file's path, since a note may leave out the first folders.
    endings: HashSet<String>,
    committed: Arc<RemovedFiles>,
    uncommitted: RemovedFiles,
}

impl Project {
    pub fn new(workspace: Workspace, own_folders: Vec<PathBuf>) -> Self {
        Self { workspace, own_folders, removed_files: Mutex::default() }
    }

    /// `timeout` is for git's history. What it has not told by then is left out.
    pub fn survey(&self, memories: Arc<Tree>, timeout: Duration) -> Survey<'_> {
        let (checkout, verdicts) = Default::default();
        Survey { project: self, memories, timeout, checkout, verdicts }
    }

    fn checkout(&self, timeout: Duration) -> Checkout {
        let dir = self.workspace.dir();
        let known = self.removed_files.lock().clone().filter(|it| it.is_as_good_as(dir, timeout));
        let committed = known.unwrap_or_else(|| RemovedFiles::committed(dir, timeout).into());
        *self.removed_files.lock() = Some(committed.clone());
        let uncommitted = RemovedFiles::uncommitted(dir, timeout, &self.own_folders);
        let mut endings = HashSet::new();
        for path in
            git::tracked_files(dir).unwrap_or_default().iter().filter(|path| !uncommitted.has(path))
        {
            let starts = path.match_indices('/').map(|(at, _)| at + 1).chain([0]);
            endings.extend(starts.map(|start| path[start..].to_owned()));
        }
        let mut tops = git::linked_worktrees(&git::worktree_list(dir));
        tops.extend(git::top(dir).ok().flatten());
        Checkout { tops, endings, committed, uncommitted }
    }
}

fn exists(path: impl AsRef<Path>) -> bool {
    path.as_ref().symlink_metadata().is_ok()
}

impl Survey<'_> {
    pub fn missing_files(&self, note: &MemPath, text: &str) -> Vec<MissingFile> {
        let is_memory = |path: &str| {
            let at = |folder: &str| MemPath::from_relative(&format!("{folder}/{path}"));
            ["", note.split().0].into_iter().flat_map(at).any(|it| self.memories.get(&it).is_some())
        };
        let mut missing = Vec::new();
        for mention in mentions(text).into_iter().filter(|it| !is_memory(it.path)) {
            let mut verdicts = self.verdicts.borrow_mut();
            let verdict = verdicts.entry((mention.path.to_owned(), mention.is_plain));
            let verdict = verdict.or_insert_with(|| self.check(&mention));
            missing.extend(verdict.clone().filter(|it| !missing.contains(it)));
        }
        missing
    }

    fn check(&self, &Mention { path, is_plain }: &Mention<'_>) -> Option<MissingFile> {
        let dir = self.project.workspace.dir();
        let path = if path.starts_with('/') {
            Path::new(path)
                .strip_prefix(self.project.workspace.located().ok()?.root)
                .ok()?
                .to_str()?
        } else {
            path
        };
        if self.project.own_folders.iter().any(|own| Path::new(path).starts_with(own))
            || exists(dir.join(path))
        {
            return None;
        }
        let checkout = self.checkout.get_or_init(|| self.project.checkout(self.timeout));
        let was_tracked = checkout.uncommitted.has(path) || checkout.committed.has(path);
        let fits = is_plain
            && !checkout.committed.has_history()
            && path.split_once('/').is_some_and(|(top, _)| dir.join(top).is_dir());
        let is_elsewhere = || {
            checkout.endings.contains(path)
                || (!was_tracked && checkout.tops.iter().any(|top| exists(top.join(path))))
                // Without an answer, the file is not called missing.
|| git::ignores(dir, path).unwrap_or(true)
        };
        ((was_tracked || fits) && !is_elsewhere()).then(|| {
            let name = checkout.uncommitted.last_name(dir, checkout.committed.last_name(dir, path));
            MissingFile { path: path.into(), new_name: exists(dir.join(name)).then(|| name.into()) }
        })
    }
}
