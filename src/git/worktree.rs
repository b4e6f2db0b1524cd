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
fn read_pointer_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = fs::read(file).ok()?;
    let path = OsStr::from_bytes(text.strip_prefix(prefix.as_bytes())?.trim_ascii_end());
    file.with_file_name("").join(path).canonicalize().ok()
}

fn is_git_dir(dir: &Path) -> bool {
    dir.join("HEAD").exists()
}

/// Whether another user has left `marker` in a folder such as `/tmp`, where it could lead to a place
/// of their choice.
fn is_planted(top: &Path, marker: &str) -> bool {
    let is_foreign = |found: fs::Metadata| found.uid() != rustix::process::geteuid().as_raw();
    top.join(marker).symlink_metadata().is_ok_and(is_foreign)
        && top.metadata().is_ok_and(|found| found.mode() & 0o1002 == 0o1002)
}

/// For a submodule that was cloned before it was added, and so has a `.git` folder of its own.
fn is_listed_as_submodule(top: &Path) -> bool {
    let lists = |above: &Path| {
        let line = format!("path = {}", top.strip_prefix(above).ok()?.display());
        Some(
            fs::read_to_string(above.join(".gitmodules")).ok()?.lines().any(|it| it.trim() == line),
        )
    };
    top.ancestors().skip(1).find_map(lists).unwrap_or(false)
}

impl Worktree {
    /// It goes by the files, so the answer is the same where git refuses the checkout, and comes in time
    /// for a hook. Only for a bare repository and a submodule's worktrees does git read a setting.
    pub fn around(dir: &Path) -> Option<Self> {
        dir.ancestors().filter(|top| !is_planted(top, ".git") && !is_planted(top, ".jj")).find_map(
            |top| {
                let of_jj = || Self::of_jj(top);
                // A workspace of jj may also have a `.git` of its own.
                of_jj().filter(Self::is_linked).or_else(|| Self::of_git(top)).or_else(of_jj)
            },
        )
    }

    fn of_git(top: &Path) -> Option<Self> {
        let marker = top.join(".git");
        let alone = |is_submodule| Self { top: top.into(), main: top.into(), is_submodule };
        if is_git_dir(&marker) {
            return Some(alone(is_listed_as_submodule(top)));
        }
        let Some(own) = read_pointer_file(&marker, "gitdir: ") else {
            // Its main worktree has moved, and git no longer finds that either.
            return fs::read(&marker)
                .is_ok_and(|it| it.starts_with(b"gitdir: "))
                .then(|| alone(false));
        };
        let common = read_pointer_file(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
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
            false => read_pointer_file(&repository, "")?.parent()?.parent()?.to_owned(),
        };
        Some(Self { top: top.into(), main, is_submodule: false })
    }

    pub fn is_linked(&self) -> bool {
        self.top != self.main
    }

    /// None where no branch is checked out, or the repository keeps its refs in a table.
    pub fn branch(&self) -> Option<String> {
        let marker = self.top.join(".git");
        let own = read_pointer_file(&marker, "gitdir: ").unwrap_or(marker);
        let head = fs::read_to_string(own.join("HEAD")).ok()?;
        let name = head.trim_end().strip_prefix("ref: refs/heads/")?;
        (name != ".invalid").then(|| name.to_owned())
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
