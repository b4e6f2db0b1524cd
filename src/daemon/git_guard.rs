//! Keeps `git clean -fdx` and `git stash -a` away from the store.
//!
//! Both spare a folder that holds a repository, so `.memmount/` gets one. `git add -A` would add
//! a link to that unless the project excludes the folder, so it gets one only then. A second git
//! directory over the project has no such exclusion, and `git add` there fails on a repository
//! without a commit, so it has an empty one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

use super::workspace::STATE;

const BRANCH: &str = "refs/heads/main";
/// The same everywhere, so that a link to it never shows as a change. Its tree is git's empty one.
const COMMIT: &str = "\
tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904
author memmount <> 1 +0000
committer memmount <> 1 +0000

Keep git clean away from the store
";
const ATTEMPTS: usize = 50;
const RETRY: Duration = Duration::from_millis(200);

/// Adds `line` to the project's `info/exclude`.
fn exclude(line: &[u8]) -> io::Result<()> {
    let path = &crate::git::exclude_file().ok_or(io::ErrorKind::NotFound)?;
    let text = fs::read(path).unwrap_or_default();
    if text.split(|byte| *byte == b'\n').any(|present| present.trim_ascii_end() == line) {
        return Ok(());
    }
    path.parent().map(fs::create_dir_all).transpose()?;
    let gap: &[u8] = if text.is_empty() || text.ends_with(b"\n") { b"" } else { b"\n" };
    File::options().append(true).create(true).open(path)?.write_all(&[gap, line, b"\n"].concat())
}

/// The line that matches just the workspace's folder `dir`.
fn pattern(dir: &Path) -> io::Result<Vec<u8>> {
    let prefix =
        crate::git::prefix().filter(|_| dir.is_relative()).ok_or(io::ErrorKind::NotFound)?;
    Ok(literal(&[b"/", &*prefix, dir.as_os_str().as_encoded_bytes(), b"/"].concat()))
}

fn literal(path: &[u8]) -> Vec<u8> {
    let quoted = |byte: u8| br"\*?[".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    path.iter().copied().flat_map(quoted).collect()
}

pub fn exclude_folder(dir: &Path) -> io::Result<()> {
    exclude(&pattern(dir)?)
}

/// Has git ignore a link at `name` below `top`. All worktrees share the list, so a folder of that
/// name stays as it was.
pub fn exclude_link(top: &Path, name: &Path) -> anyhow::Result<()> {
    let list = crate::git::exclude_file().ok_or(io::Error::from(io::ErrorKind::NotFound))?;
    let line = literal(&[b"/", name.as_os_str().as_encoded_bytes()].concat());
    let text = fs::read(&list).unwrap_or_default();
    if text.split(|byte| *byte == b'\n').any(|present| present == line) {
        return Ok(());
    }
    let is_ignored = crate::git::ignores(top, &format!("{}/", name.display()));
    let but_folders = if is_ignored { Vec::new() } else { [b"!", &*line, b"/\n"].concat() };
    // At the top, since a later line outweighs an earlier one.
    crate::os::places::rewrite(&list, &[&*line, b"\n", &but_folders, &text].concat(), 0o644)
}

/// Reverses [`exclude_folder`].
pub fn include_folder(dir: &Path) -> io::Result<()> {
    let (line, path) = (pattern(dir)?, crate::git::exclude_file().ok_or(io::ErrorKind::NotFound)?);
    let text = fs::read(&path)?;
    let kept = text.split_inclusive(|byte| *byte == b'\n').filter(|it| it.trim_ascii_end() != line);
    fs::write(path, Vec::from_iter(kept).concat())
}

pub fn update() -> io::Result<()> {
    let repository = Path::new(STATE).join(".git");
    match exclude_state() {
        Ok(()) if !repository.join(BRANCH).exists() => make(&repository),
        Err(_) if repository.join("HEAD").exists() => fs::remove_dir_all(repository),
        _ => Ok(()),
    }
}

fn exclude_state() -> io::Result<()> {
    exclude(format!("{STATE}/").as_bytes())
}

fn make(repository: &Path) -> io::Result<()> {
    // One at a time, so that a state folder that has just been removed is not made again.
    for folder in ["", "objects", "refs", "refs/heads"] {
        _ = fs::create_dir(repository.join(folder));
    }
    fs::write(repository.join("HEAD"), format!("ref: {BRANCH}\n"))?;
    fs::write(repository.join("COMMIT_EDITMSG"), COMMIT)?;
    let commit = crate::git::store_commit(repository, "COMMIT_EDITMSG");
    let commit = commit.ok_or_else(|| io::Error::other("git made no commit"))?;
    crate::os::places::replace(&repository.join(BRANCH), &commit, 0o600).map_err(io::Error::other)
}

/// Guards the store in a project that is just becoming a repository.
pub fn follow_init() {
    for _ in 0..ATTEMPTS {
        // A `git add` that began before the exclusion would add the guard to the project.
        if exclude_state().is_ok() && !Path::new(".git/index.lock").exists() {
            _ = update();
            return;
        }
        thread::sleep(RETRY);
    }
}
