//! Keeps `git clean -fdx` and `git stash -a` away from the store.
//!
//! Both spare a folder that holds a repository, so `.memmount/` gets one. `git add -A` would add
//! a link to that unless the project excludes the folder, so it gets one only then. A second git
//! directory over the project has no such exclusion, and `git add` there fails on a repository
//! without a commit, so it has an empty one.

use std::fs;
use std::path::Path;

use crate::workspace::{STATE, Workspace};

const BRANCH: &str = "refs/heads/main";
/// The same everywhere, so that a link to it never shows as a change. Its tree is git's empty one.
const COMMIT: &str = "\
tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904
author memmount <> 1 +0000
committer memmount <> 1 +0000

Keep git clean away from the store
";

/// `is_excluded`: the project's git ignores the store's folder.
pub fn update(workspace: &Workspace, is_excluded: bool) {
    let repository = workspace.path(STATE).join(".git");
    let outcome = match is_excluded {
        true if !repository.join(BRANCH).exists() => make(&repository),
        false if repository.exists() => fs::remove_dir_all(repository).map_err(Into::into),
        _ => Ok(()),
    };
    if let Err(error) = outcome {
        log::warn!("the store is not guarded against `git clean`: {error:#}");
    }
}

fn make(repository: &Path) -> anyhow::Result<()> {
    // One at a time, so that a state folder that has just been removed is not made again.
    for folder in ["", "objects", "refs", "refs/heads"] {
        _ = fs::create_dir(repository.join(folder));
    }
    fs::write(repository.join("HEAD"), format!("ref: {BRANCH}\n"))?;
    fs::write(repository.join("COMMIT_EDITMSG"), COMMIT)?;
    let commit = crate::git::store_commit(repository, "COMMIT_EDITMSG")?;
    crate::os::places::replace(&repository.join(BRANCH), &commit, 0o600)
}
