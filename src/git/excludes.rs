//! A repository's private list of ignored paths, `info/exclude`, which jj reads too.
//!
//! A line for the memories follows a comment of ours, so that it is told from the user's own.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;

use super::{Result, ask_path, ignores, tracks};
use crate::os::places::rewrite;

const MARK: &[u8] = b"# memmount: remove the next line with `memmount mount --tracked`";
/// Names the git directory of a jj repository that has no `.git`.
const JJ_TARGET: &str = ".jj/repo/store/git_target";

pub struct Excludes {
    /// The top of the work tree.
    top: PathBuf,
    list: PathBuf,
    pub is_git: bool,
}

impl Excludes {
    /// Of the repository that holds the absolute `path`, not of one inside it.
    pub fn around(path: &Path) -> Option<Self> {
        path.ancestors().skip(1).find_map(Self::at)
    }

    /// Of the repository whose top is `top`. Mostly this runs no git, which would take as long as
    /// a shell needs from `git init` to `git add`.
    pub fn at(top: &Path) -> Option<Self> {
        let found = |list, is_git| Some(Self { top: top.to_owned(), list, is_git });
        let is_own = |name: &str| {
            let owner = top.join(name).metadata().map(|found| found.uid());
            owner.is_ok_and(|owner| owner == rustix::process::geteuid().as_raw())
        };
        // `git init` writes the config once it has copied its own list.
        if is_own(".git") && is_own(".git/config") {
            return found(top.join(".git/info/exclude"), true);
        } else if top.join(".git").is_file() || top.join(".git/HEAD").exists() {
            let list = ask_path(top, &["rev-parse", "--git-path", "info/exclude"]).ok()??;
            return found(top.join(list), true);
        } else if !is_own(JJ_TARGET) {
            return None;
        }
        let target = top.join(JJ_TARGET);
        let git_dir = target.with_file_name(fs::read_to_string(&target).ok()?);
        found(git_dir.is_dir().then_some(git_dir)?.join("info/exclude"), false)
    }

    /// Whether the repository tracks anything in `dir`.
    pub fn tracks(&self, dir: &Path) -> Result<bool> {
        let name = self.name_of(dir);
        if self.is_git {
            return tracks(&self.top, name.as_os_str());
        }
        let quoted = name.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
        let mut jj = Command::new("jj");
        jj.args(["file", "list", "--ignore-working-copy", &format!("root:\"{quoted}\"")]);
        let listed = jj.current_dir(&self.top).stdin(Stdio::null()).output();
        Ok(listed.is_ok_and(|listed| listed.status.success() && !listed.stdout.is_empty()))
    }

    /// Whether git ignores the folder `dir`, by any of its lists.
    pub fn ignores(&self, dir: &Path) -> super::Result<bool> {
        ignores(&self.top, &format!("./{}/", self.name_of(dir).display()))
    }

    /// Adds a pattern that stays for good.
    pub fn add_pattern(&self, pattern: &str) -> anyhow::Result<()> {
        self.append(pattern.as_bytes(), b"")
    }

    pub fn add_folder(&self, dir: &Path) -> anyhow::Result<()> {
        self.append(&self.folder_pattern(dir), &[MARK, b"\n"].concat())
    }

    /// Reverses [`Excludes::add_folder`]. The same line stays if the user wrote it.
    pub fn remove_folder(&self, dir: &Path) -> anyhow::Result<()> {
        let (_lock, text) = self.read()?;
        match without_marked(&text, &self.folder_pattern(dir)) {
            rest if rest == text => Ok(()),
            rest => rewrite(&self.list, &rest, 0o644),
        }
    }

    /// Has git ignore a link at `path`. All worktrees share the list, so a folder of that name
    /// stays as it was.
    pub fn add_link(&self, path: &Path) -> anyhow::Result<()> {
        let (_lock, text) = self.read()?;
        let (link, folder) = (self.pattern(path), self.folder_pattern(path));
        if has_line(&text, &link) {
            return Ok(());
        }
        // Only a rule from outside this list would yield to the `!`.
        let keeps_folders = has_line(&text, &folder) || !self.ignores(path)?;
        let but_folders = if keeps_folders { [b"!", &*folder, b"\n"].concat() } else { Vec::new() };
        let rest = crate::text::strip_mark(&text);
        // At the top, since a later line outweighs an earlier one.
        rewrite(&self.list, &[&*link, b"\n", &but_folders, rest].concat(), 0o644)
    }

    fn name_of<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.top).unwrap_or(path)
    }

    /// Matches just `path`.
    fn pattern(&self, path: &Path) -> Vec<u8> {
        let mut pattern = vec![b'/'];
        for byte in self.name_of(path).as_os_str().as_bytes() {
            match byte {
                b'\\' | b'*' | b'?' | b'[' | b' ' => pattern.extend([b'\\', *byte]),
                // jj gives braces a meaning.
                b'{' | b'}' => pattern.extend([b'\\', *byte]),
                // A line cannot hold these.
                b'\n' | b'\r' => pattern.push(b'?'),
                _ => pattern.push(*byte),
            }
        }
        pattern
    }

    fn folder_pattern(&self, dir: &Path) -> Vec<u8> {
        [&*self.pattern(dir), b"/"].concat()
    }

    /// The list, and a lock against the daemons of the repository's other workspaces.
    fn read(&self) -> anyhow::Result<(File, Vec<u8>)> {
        let read = || {
            let folder = self.list.with_file_name("");
            _ = fs::create_dir(&folder);
            let lock = File::open(folder)?;
            // NFS locks no folders.
            _ = lock.lock();
            match fs::read(&self.list) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok((lock, Vec::new())),
                text => text.map(|text| (lock, text)),
            }
        };
        read().with_context(|| format!("cannot read {}", self.list.display()))
    }

    fn append(&self, pattern: &[u8], comment: &[u8]) -> anyhow::Result<()> {
        let (_lock, text) = self.read()?;
        if has_line(&text, pattern) {
            return Ok(());
        }
        let gap: &[u8] = if text.is_empty() || text.ends_with(b"\n") { b"" } else { b"\n" };
        let list = File::options().append(true).create(true).open(&self.list);
        list.and_then(|mut list| list.write_all(&[gap, comment, pattern, b"\n"].concat()))
            .with_context(|| format!("cannot write {}", self.list.display()))
    }
}

fn is_line(line: &[u8], wanted: &[u8]) -> bool {
    line.strip_prefix(wanted).is_some_and(|end| end.trim_ascii().is_empty())
}

fn has_line(text: &[u8], wanted: &[u8]) -> bool {
    text.split(|byte| *byte == b'\n').any(|line| is_line(line, wanted))
}

fn without_marked(text: &[u8], pattern: &[u8]) -> Vec<u8> {
    let mut kept: Vec<&[u8]> = Vec::new();
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        if is_line(line, pattern) && kept.last().is_some_and(|above| is_line(above, MARK)) {
            kept.pop();
        } else {
            kept.push(line);
        }
    }
    kept.concat()
}
