//! A repository's worktrees: the main one, and those that `git worktree add` or `jj workspace add`
//! has linked to it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Git, Result, ask_path};
use crate::os::places::absolute;

/// The worktree that a folder is in.
#[derive(Clone)]
pub struct Worktree {
    pub top: PathBuf,
    /// The top of the main worktree. Of a bare repository, its own folder.
    pub main: PathBuf,
    pub is_submodule: bool,
}

/// Where the path leads that follows `prefix` in `file`.
fn read_link_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = fs::read(file).ok()?;
    let path = OsStr::from_bytes(text.strip_prefix(prefix.as_bytes())?.trim_ascii_end());
    file.with_file_name("").join(path).canonicalize().ok()
}

fn is_git_dir(dir: &Path) -> bool {
    dir.join("HEAD").exists()
}

/// Such as `/tmp`, where anyone could leave a `.git` that leads to a place of their choice.
fn is_shared(dir: &Path) -> bool {
    dir.metadata().is_ok_and(|found| found.mode() & 0o1002 == 0o1002)
}

impl Worktree {
    /// It goes by the files, so the answer is the same where git is missing, too old or refuses the
    /// checkout, and comes in time for a hook.
    pub fn around(dir: &Path) -> Option<Self> {
        dir.ancestors().filter(|top| !is_shared(top)).find_map(|top| {
            let of_jj = || Self::of_jj(top);
            // A workspace of jj may also have a `.git` of its own.
            of_jj().filter(Self::is_linked).or_else(|| Self::of_git(top)).or_else(of_jj)
        })
    }

    fn of_git(top: &Path) -> Option<Self> {
        let marker = top.join(".git");
        if is_git_dir(&marker) {
            return Some(Self { top: top.into(), main: top.into(), is_submodule: false });
        }
        let own = read_link_file(&marker, "gitdir: ")?;
        let common = read_link_file(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        let is_submodule = common
            .ancestors()
            .skip(1)
            .any(|it| it.ends_with("modules") && is_git_dir(&it.join("..")));
        let setting =
            |name| ask_path(&common, &["config", "--file", "config", name]).ok().flatten();
        let main = if own == common {
            // A folder that only holds a bare repository and its worktrees points to that too.
            let is_bare =
                !is_submodule && setting("core.bare").is_some_and(|it| it == Path::new("true"));
            if is_bare { common } else { top.into() }
        } else if common.ends_with(".git") {
            common.parent()?.to_owned()
        } else {
            let named = is_submodule.then(|| setting("core.worktree")).flatten();
            named.and_then(|named| absolute(&common.join(named)).ok()).unwrap_or(common)
        };
        Some(Self { top: top.into(), main, is_submodule })
    }

    fn of_jj(top: &Path) -> Option<Self> {
        let repository = top.join(".jj/repo");
        let main = match repository.is_dir() {
            true => top.to_owned(),
            false => read_link_file(&repository, "")?.parent()?.parent()?.to_owned(),
        };
        Some(Self { top: top.into(), main, is_submodule: false })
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
