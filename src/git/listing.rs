//! The files of a project, now and at a past commit. Paths are relative to the project.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::run::{Error, succeeded};
use super::{Git, Result};
use crate::os::child::Limit;

pub(super) fn paths(listed: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(listed).split_terminator('\0').map(str::to_owned).collect()
}

/// The pathspecs for the whole project without `folders`.
pub(super) fn all_except(folders: &[PathBuf]) -> impl Iterator<Item = String> {
    let inside = folders.iter().filter(|folder| folder.is_relative());
    let excluded = inside.map(|folder| format!(":(exclude,literal){}", folder.display()));
    ["--".into(), ".".into()].into_iter().chain(excluded)
}

/// What git tracks or would add, also if it has been deleted since. None outside a repository.
pub fn present_files(
    project: &Path,
    except: &[PathBuf],
    timeout: Duration,
) -> Result<Option<Vec<String>>> {
    let args = ["--no-literal-pathspecs", "ls-files", "-zco", "--exclude-standard"];
    let mut git = Git::new(project, &args);
    git.command.args(all_except(except));
    match git.finish_detached(Limit::Total(timeout), &|| false).and_then(succeeded) {
        Err(Error::NoRepository(_) | Error::Missing) => Ok(None),
        ended => Ok(Some(paths(&ended?.output))),
    }
}

/// Whether some commit of the project's branch has had `path`, with `word` in it if one is given.
pub fn ever_had(project: &Path, path: &str, word: Option<&str>, timeout: Duration) -> Result<bool> {
    let mut git = Git::new(project, &["log", "-1", "--format=%H", "--no-show-signature"]);
    git.command.args(word.map(|word| format!("-S{word}"))).args(["HEAD", "--", path]);
    Ok(!succeeded(git.finish_detached(Limit::Total(timeout), &|| false)?)?.output.is_empty())
}

#[derive(Clone, PartialEq)]
pub struct Commit {
    id: String,
    /// Since 1970.
    pub seconds: i64,
}

/// The commits that the project's branch has been at, newest first.
pub fn first_parents(project: &Path) -> Result<Vec<Commit>> {
    let args = ["rev-list", "--first-parent", "--timestamp", "--ignore-missing", "HEAD", "--"];
    let listed = Git::new(project, &args).answer()?.unwrap_or_default();
    let commit = |line: &str| {
        let (seconds, id) = line.split_once(' ')?;
        Some(Commit { id: id.to_owned(), seconds: seconds.parse().ok()? })
    };
    Ok(String::from_utf8_lossy(&listed).lines().filter_map(commit).collect())
}

impl Commit {
    pub fn files(&self, project: &Path) -> Result<Vec<String>> {
        Ok(paths(&Git::new(project, &["ls-tree", "-rz", "--name-only", &self.id]).output()?))
    }

    pub fn read(&self, project: &Path, file: &str) -> Result<Vec<u8>> {
        Git::new(project, &["cat-file", "blob", &format!("{}:./{file}", self.id)]).output()
    }

    /// The text files that have any of `words`.
    pub fn files_with(&self, project: &Path, words: &[&str]) -> Result<Vec<String>> {
        let args = ["grep", "-zlIFw", "--no-full-name", "--no-color", "-f", "-", &self.id];
        let words = words.join("\n");
        let listed = Git::new(project, &args).input(words.as_bytes()).answer()?;
        let without_id = |name: String| Some(name.split_once(':')?.1.to_owned());
        Ok(paths(&listed.unwrap_or_default()).into_iter().filter_map(without_id).collect())
    }
}
