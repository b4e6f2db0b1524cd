//! Asking git about the project around the workspace.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// What a git command prints in `dir`, if git is there and it succeeds.
fn ask(dir: &Path, args: &[&str], path: Option<&OsStr>) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    // Set in a hook, where they may name another repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git.args(["--literal-pathspecs", "--no-optional-locks", "-c", "core.fsmonitor=false"]);
    let output = git.args(args).args(path).current_dir(dir).stdin(Stdio::null()).output().ok()?;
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

/// Whether the file is as git last wrote or staged it. Saving it again ends that, even with the
/// same bytes, because `diff-files` compares times and inodes.
pub fn is_untouched(dir: &Path, name: &OsStr) -> bool {
    ask(dir, &["diff-files", "--quiet", "--"], Some(name)).is_some() && tracks(dir, name)
}
