//! A repository's worktrees: the main one, and those that `git worktree add` has linked to it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::run::Error;
use super::{Git, Result, ask_path};
use crate::os::places::absolute;

/// The worktree that a folder is in.
#[derive(Clone)]
pub struct Worktree {
    pub top: PathBuf,
    /// The top of the main worktree. Of a bare repository, its own folder.
    pub main: PathBuf,
}

impl Worktree {
    pub fn around(dir: &Path) -> Result<Option<Self>> {
        let places = ["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let said = match Git::new(dir, &places).answer() {
            // Another user's repository is no place for this one's store.
            Err(Error::Untrusted(_)) => return Ok(None),
            said => said?.unwrap_or_default(),
        };
        let paths = said.split(|byte| *byte == b'\n').map(|path| dir.join(OsStr::from_bytes(path)));
        let paths = Vec::from_iter(paths.filter_map(|path| path.canonicalize().ok()));
        let Ok([top, own, common]) = <[PathBuf; 3]>::try_from(paths) else { return Ok(None) };
        let main = if own == common {
            top.clone()
        } else if let Some(main) = common.parent().filter(|_| common.ends_with(".git")) {
            main.to_owned()
        } else {
            // A submodule names its worktree.
            let named = ask_path(&common, &["config", "--file", "config", "core.worktree"])?;
            named.and_then(|named| absolute(&common.join(named)).ok()).unwrap_or(common)
        };
        Ok(Some(Self { top, main }))
    }

    /// Like [`Worktree::around`] for the usual layouts, and faster, since it runs no git.
    pub fn read_around(dir: &Path) -> Option<Self> {
        let top = dir.ancestors().find(|top| top.join(".git").exists())?;
        let main = || {
            let link = fs::read_to_string(top.join(".git")).ok()?;
            let own = top.join(link.strip_prefix("gitdir: ")?.trim_end());
            let common = own.join(fs::read_to_string(own.join("commondir")).ok()?.trim_end());
            let common = common.canonicalize().ok()?;
            Some(if common.ends_with(".git") { common.parent()?.to_owned() } else { common })
        };
        Some(Self { top: top.to_owned(), main: main().unwrap_or_else(|| top.to_owned()) })
    }

    pub fn is_linked(&self) -> bool {
        self.top != self.main
    }

    pub fn has_main_checkout(&self) -> Result<bool> {
        Ok(super::top(&self.main)?.is_some())
    }

    /// The same place in the main worktree.
    pub fn in_main(&self, path: &Path) -> Option<PathBuf> {
        Some(self.main.join(path.strip_prefix(&self.top).ok()?).components().collect())
    }
}

/// Where the repository around `dir` lists its linked worktrees.
pub fn worktree_list(dir: &Path) -> PathBuf {
    let common = ask_path(dir, &["rev-parse", "--git-common-dir"]);
    dir.join(common.ok().flatten().unwrap_or(".git".into())).join("worktrees")
}

/// The top of each worktree in `list`. This runs no git, and touches none of them.
pub fn linked_worktrees(list: &Path) -> Vec<PathBuf> {
    let top = |entry: fs::DirEntry| {
        let link = fs::read(entry.path().join("gitdir")).ok()?;
        let link = absolute(&entry.path().join(OsStr::from_bytes(link.trim_ascii_end()))).ok()?;
        Some(link.parent()?.to_owned())
    };
    fs::read_dir(list).into_iter().flatten().flatten().filter_map(top).collect()
}

pub fn ignores(dir: &Path, path: &str) -> Result<bool> {
    let check = ["--no-literal-pathspecs", "check-ignore", "-q", "--no-index", "--", path];
    Ok(Git::new(dir, &check).answer()?.is_some())
}
