//! Asking git about the project around the workspace.

mod file;
mod reflog;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use file::{Head, Id, TrackedFile};
pub use reflog::{Action, Move};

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

/// The project's private list of ignored paths.
pub fn exclude_file() -> Option<PathBuf> {
    ask_path(".".as_ref(), &["rev-parse", "--git-path", "info/exclude"])
}

/// The working directory's path in its project, with a final `/` unless it is the top.
pub fn prefix() -> Option<Vec<u8>> {
    ask(".".as_ref(), &["rev-parse", "--show-prefix"], None)
}

/// Whether the repository around `dir` tracks `path`, or anything below it.
pub fn tracks(dir: &Path, path: &OsStr) -> bool {
    ask(dir, &["ls-files", "--"], Some(path)).is_some_and(|files| !files.is_empty())
}
