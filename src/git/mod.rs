//! Asking git about the project around the workspace.

mod autostash;
pub mod bare;
mod checkouts;
mod config;
mod driver;
mod excludes;
mod file;
mod listing;
pub mod login;
pub mod objects;
mod reflog;
mod removed_files;
mod run;
pub mod transport;
pub mod url;
mod worktree;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

pub use checkouts::{Checkouts, Position, Touched};
pub use config::Config;
pub use excludes::Excludes;
pub use file::{Head, Id, Staged, TrackedFile};
pub use listing::{Commit, ever_had, first_parents, present_files};
pub use reflog::{Action, Move};
pub use removed_files::RemovedFiles;
use run::Git;
pub use run::{Error, Result, check_version};
pub use worktree::{Worktree, ignores, linked_worktrees, worktree_list};

fn ask_path(dir: &Path, args: &[&str]) -> Result<Option<PathBuf>> {
    Ok(Git::new(dir, args).answer()?.map(|path| OsString::from_vec(path).into()))
}

/// The `.git` folder of the work tree that `dir` is in.
pub fn git_dir(dir: &Path) -> Result<Option<PathBuf>> {
    ask_path(dir, &["rev-parse", "--absolute-git-dir"])
}

/// The top of the work tree that `dir` is in.
pub fn top(dir: &Path) -> Result<Option<PathBuf>> {
    ask_path(dir, &["rev-parse", "--show-toplevel"])
}

/// Whether `git add` in `dir` would take `path`.
pub fn would_add(dir: &Path, path: &Path) -> Result<bool> {
    Git::new(dir, &["ls-files", "-co", "--exclude-standard", "--"]).arg(path).lists_any()
}

/// Whether the repository around `dir` tracks `path`, or anything below it.
pub fn tracks(dir: &Path, path: &OsStr) -> Result<bool> {
    match Git::new(dir, &["ls-files", "--"]).arg(path).lists_any() {
        // git refuses a path outside its work tree.
        Err(_) if is_outside(dir, path.as_ref())? => Ok(false),
        answer => answer,
    }
}

fn is_outside(dir: &Path, path: &Path) -> Result<bool> {
    let place = crate::os::places::absolute(&dir.join(path)).ok();
    Ok(top(dir)?.zip(place).is_some_and(|(top, place)| !place.starts_with(top)))
}

/// The name and the email that `git commit` would sign with in `project`. None if git would have
/// to guess them.
pub fn identity(project: &Path) -> Option<(String, String)> {
    let git = || Git::new(project, &["-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"]);
    // That setting also turns EMAIL off, which is no guess.
    let with_email = || git().env("GIT_AUTHOR_EMAIL", std::env::var_os("EMAIL")?).output().ok();
    let said = String::from_utf8(git().output().ok().or_else(with_email)?).ok()?;
    let (name, rest) = said.split_once(" <")?;
    Some((name.to_owned(), rest.split_once('>')?.0.to_owned()))
}

pub fn is_branch_name(name: &str) -> Result<bool> {
    let check = Git::new("/", &["check-ref-format", &format!("refs/heads/{name}")]);
    Ok(!name.starts_with('-') && check.answer()?.is_some())
}

/// The git folder that all worktrees of the repository around `dir` share.
pub fn common_dir(dir: &Path) -> Result<Option<PathBuf>> {
    let found = ask_path(dir, &["rev-parse", "--git-common-dir"])?;
    Ok(found.and_then(|path| dir.join(path).canonicalize().ok()))
}

/// The commits that the project's branches start from. A shallow clone does not know them.
pub fn first_commits(project: &Path) -> Result<Vec<String>> {
    let is_shallow = Git::new(project, &["rev-parse", "--is-shallow-repository"]).answer()?;
    if is_shallow.is_none_or(|it| it != b"false") {
        return Ok(Vec::new());
    }
    let roots = ["rev-list", "--max-parents=0", "--ignore-missing", "--branches", "HEAD"];
    Ok(String::from_utf8_lossy(&Git::new(project, &roots).output()?)
        .lines()
        .map(str::to_owned)
        .collect())
}

/// The files that git tracks in `dir` and below it.
pub fn tracked_files(dir: &Path) -> Result<Vec<String>> {
    Ok(listing::paths(&Git::new(dir, &["ls-files", "-z"]).answer()?.unwrap_or_default()))
}

/// Fails if `dir` is in a repository that git cannot work in, and says why.
pub fn check_usable(dir: &Path) -> Result<()> {
    git_dir(dir).map(drop).or_else(|error| check_version().and(Err(error)))
}

/// The project's remotes on which its last fetch saw `branch`.
pub fn remotes_with_branch(dir: &Path, branch: &str) -> Result<Vec<String>> {
    let pattern = format!("refs/remotes/*/{branch}");
    let listed = Git::new(dir, &["for-each-ref", "--format=%(refname)", &pattern]).answer()?;
    let remote = |name: &str| Some(name.split('/').nth(2)?.to_owned());
    Ok(String::from_utf8_lossy(&listed.unwrap_or_default()).lines().filter_map(remote).collect())
}

/// The way from the top of the work tree to `dir`.
pub fn prefix(dir: &Path) -> Result<PathBuf> {
    Ok(ask_path(dir, &["rev-parse", "--show-prefix"])?.unwrap_or_default())
}

/// Stores the text in `file` as a commit of the git directory `dir`, and returns its id.
pub fn store_commit(dir: &Path, file: &str) -> Result<Vec<u8>> {
    let id = Git::new(dir, &["--git-dir=.", "hash-object", "-w", "-t", "commit", file]).output()?;
    Ok(id.trim_ascii_end().to_vec())
}

/// Whether only another branch, or the untracked part of the newest stash, has files in `dir`,
/// so that files in their place would stop git.
pub fn has_elsewhere(dir: &Path) -> Result<bool> {
    let dir = std::path::absolute(dir).map_err(run::Error::Io)?;
    // From above, since the folder may be missing, or be the mount.
    let Some(above) = dir.ancestors().skip(1).find(|above| above.is_dir()) else {
        return Ok(false);
    };
    let name = dir.strip_prefix(above).unwrap_or(&dir);
    let mut tips = vec!["rev-list", "--no-walk", "--ignore-missing", "refs/stash^3"];
    // A checkout overwrites ignored files.
    if !ignores(above, &format!("./{}/", name.display()))? {
        tips.push("--branches");
    }
    let tips = Git::new(above, &tips).answer()?.unwrap_or_default();
    let tips = String::from_utf8_lossy(&tips);
    let grep = Vec::from_iter(["grep", "-qe", ""].into_iter().chain(tips.lines()).chain(["--"]));
    Ok(!tips.is_empty()
        && !tracks(above, name.as_os_str())?
        && Git::new(above, &grep).arg(name).answer()?.is_some())
}

/// Those of `paths` that the repository around `dir` tracks, and whether each is being merged.
pub fn tracked_among(dir: &Path, paths: &[&str]) -> Result<Vec<(String, bool)>> {
    // Not as the working directory, which would have the daemon enter its own mount.
    let dir = std::path::absolute(dir).map_err(run::Error::Io)?;
    let dir = dir.to_string_lossy();
    let args = [&["-C", &dir, "ls-files", "-sz", "--"], paths].concat();
    let listed = Git::new("/", &args).answer()?.unwrap_or_default();
    let entry = |line: &str| {
        let (facts, path) = line.split_once('\t')?;
        Some((path.to_owned(), !facts.ends_with(" 0")))
    };
    Ok(String::from_utf8_lossy(&listed).split('\0').filter_map(entry).collect())
}
