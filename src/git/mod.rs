//! Asking git about the project around the workspace.

mod autostash;
pub mod bare;
mod checkouts;
mod departures;
mod driver;
mod excludes;
mod file;
pub mod objects;
mod reflog;
mod worktree;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use checkouts::{Checkouts, Position, Touched};
pub use departures::Departures;
pub use excludes::Excludes;
pub use file::{Head, Id, Staged, TrackedFile};
pub use reflog::{Action, Move};
pub use worktree::{Worktree, ignores, linked_worktrees, worktree_list};

fn command(dir: &Path) -> Command {
    let mut git = Command::new("git");
    // Set in a hook, where they may name another repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git.args(["--literal-pathspecs", "--no-optional-locks", "-c", "core.fsmonitor=false"]);
    // A partial clone would go to the network for an object that it lacks.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_TERMINAL_PROMPT", "0");
    git.current_dir(dir).stdin(Stdio::null());
    git
}

/// What a git command prints in `dir`, if git is there and it succeeds.
fn ask(dir: &Path, args: &[&str], path: Option<&OsStr>) -> Option<Vec<u8>> {
    let output = command(dir).args(args).args(path).output().ok()?;
    output.status.success().then(|| output.stdout.trim_ascii_end().to_vec())
}

fn ask_path(dir: &Path, args: &[&str]) -> Option<PathBuf> {
    Some(OsString::from_vec(ask(dir, args, None)?).into())
}

/// The `.git` folder of the work tree that `dir` is in.
pub fn git_dir(dir: &Path) -> Option<PathBuf> {
    ask_path(dir, &["rev-parse", "--absolute-git-dir"])
}

/// The top of the work tree that `dir` is in.
pub fn top(dir: &Path) -> Option<PathBuf> {
    ask_path(dir, &["rev-parse", "--show-toplevel"])
}

/// Whether `git add` in `dir` would take `path`.
pub fn would_add(dir: &Path, path: &Path) -> bool {
    let listed = ask(dir, &["ls-files", "-co", "--exclude-standard", "--"], Some(path.as_os_str()));
    listed.is_some_and(|files| !files.is_empty())
}

/// Whether the repository around `dir` tracks `path`, or anything below it.
pub fn tracks(dir: &Path, path: &OsStr) -> bool {
    ask(dir, &["ls-files", "--"], Some(path)).is_some_and(|files| !files.is_empty())
}

/// The URL of the remote of that name, in the repository around `dir`.
pub fn url_of_remote(dir: &Path, name: &str) -> Option<String> {
    String::from_utf8(ask(dir, &["remote", "get-url", "--"], Some(name.as_ref()))?).ok()
}

/// What the project's own settings say about reaching a host, as names and values.
pub fn connection_settings() -> Vec<(String, String)> {
    let wanted =
        ["config", "--local", "-z", "--get-regexp", r"^(credential\.|http\.|core\.sshcommand)"];
    let listed =
        String::from_utf8(ask(".".as_ref(), &wanted, None).unwrap_or_default()).unwrap_or_default();
    let settings = listed.split('\0').filter_map(|setting| setting.split_once('\n'));
    settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

pub fn is_branch_name(name: &str) -> bool {
    !name.starts_with('-')
        && ask(".".as_ref(), &["check-ref-format", &format!("refs/heads/{name}")], None).is_some()
}

/// The git folder that all worktrees of the repository around `dir` share.
pub fn common_dir(dir: &Path) -> Option<PathBuf> {
    ask_path(dir, &["rev-parse", "--path-format=absolute", "--git-common-dir"])
}

/// The commits that the project's checked-out branch starts from, as far as this clone has it.
pub fn first_commits() -> Vec<String> {
    let listed =
        ask(".".as_ref(), &["rev-list", "--max-parents=0", "HEAD"], None).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().map(str::to_owned).collect()
}

/// The files that git tracks in the working directory and below it.
pub fn tracked_files() -> Vec<String> {
    let listed = ask(".".as_ref(), &["ls-files", "-z"], None).unwrap_or_default();
    String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect()
}

/// Stores the text in `file` as a commit of the git directory `dir`, and returns its id.
pub fn store_commit(dir: &Path, file: &str) -> Option<Vec<u8>> {
    ask(dir, &["--git-dir=.", "hash-object", "-w", "-t", "commit", file], None)
}

/// Whether only another branch, or the untracked part of the newest stash, has files in `dir`,
/// so that files in their place would stop git.
pub fn has_elsewhere(dir: &Path) -> bool {
    let mut tips = vec!["rev-list", "--no-walk", "--ignore-missing", "refs/stash^3"];
    // A checkout overwrites ignored files.
    if !ignores(".".as_ref(), &format!("./{}/", dir.display())) {
        tips.push("--branches");
    }
    let Some(tips) = ask(".".as_ref(), &tips, None) else { return false };
    let tips = String::from_utf8_lossy(&tips);
    let grep = Vec::from_iter(["grep", "-qe", ""].into_iter().chain(tips.lines()).chain(["--"]));
    !tips.is_empty()
        && !tracks(".".as_ref(), dir.as_os_str())
        && ask(".".as_ref(), &grep, Some(dir.as_os_str())).is_some()
}

/// Those of `paths` that the repository around `dir` tracks, and whether each is being merged.
pub fn tracked_among(dir: &Path, paths: &[&str]) -> Vec<(String, bool)> {
    // Not as the working directory, which would have the daemon enter its own mount.
    let dir = dir.to_string_lossy();
    let args = [&["-C", &dir, "ls-files", "-sz", "--"], paths].concat();
    let listed = ask(".".as_ref(), &args, None).unwrap_or_default();
    let entry = |line: &str| {
        let (facts, path) = line.split_once('\t')?;
        Some((path.to_owned(), !facts.ends_with(" 0")))
    };
    String::from_utf8_lossy(&listed).split('\0').filter_map(entry).collect()
}
