//! The files that the project has lost, and the new names of those that were renamed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Git;
use super::listing::all_except;
use crate::os::child::Limit;

const DELETES_AND_RENAMES: [&str; 6] =
    ["-z", "-M", "--name-status", "--diff-filter=DR", "--relative", "--no-ext-diff"];

/// Paths are relative to the project.
#[derive(Default)]
pub struct RemovedFiles {
    new_names: HashMap<String, Option<String>>,
    head: Option<Vec<u8>>,
    /// After how long git was stopped, if it was.
    cut_after: Option<Duration>,
}

/// None also if git fails, which costs `tidy` no more than a hint.
fn head(project: &Path) -> Option<Vec<u8>> {
    Git::new(project, &["rev-parse", "HEAD"]).output().ok()
}

impl RemovedFiles {
    pub fn committed(project: &Path, timeout: Duration) -> Self {
        let (head, mut log) =
            (head(project), Git::new(project, &["log", "--format=", "--no-show-signature"]));
        log.command.args(DELETES_AND_RENAMES);
        Self { head, ..Self::listed_by(log, timeout) }
    }

    /// git is kept out of the folders in `except`.
    pub fn uncommitted(project: &Path, timeout: Duration, except: &[PathBuf]) -> Self {
        let mut diff = Git::new(project, &["--no-literal-pathspecs", "diff-index"]);
        diff.command.args(DELETES_AND_RENAMES).arg("HEAD").args(all_except(except));
        Self::listed_by(diff, timeout)
    }

    fn listed_by(git: Git<'_>, timeout: Duration) -> Self {
        let Ok(ended) = git.finish_detached(Limit::Total(timeout), &|| false) else {
            return Self::default();
        };
        let (listed, mut new_names) = (String::from_utf8_lossy(&ended.output), HashMap::new());
        let mut fields = listed.split_inclusive('\0').filter_map(|field| field.strip_suffix('\0'));
        while let Some((status, old)) = fields.next().zip(fields.next()) {
            let new = status.trim_start().starts_with('R').then(|| fields.next()).flatten();
            // The newest comes first.
            new_names.entry(old.to_owned()).or_insert(new.map(str::to_owned));
        }
        Self { new_names, head: None, cut_after: ended.status.is_none().then_some(timeout) }
    }

    /// Whether asking again, for that long, would tell nothing new.
    pub fn is_as_good_as(&self, project: &Path, timeout: Duration) -> bool {
        self.cut_after.is_none_or(|cut| cut >= timeout) && self.head == head(project)
    }

    pub fn has(&self, path: &str) -> bool {
        self.new_names.contains_key(path)
    }

    /// By their old names.
    pub fn renamed(&self) -> impl Iterator<Item = &str> {
        self.new_names.iter().filter(|(_, new)| new.is_some()).map(|(old, _)| old.as_str())
    }

    /// Where its renames lead.
    pub fn last_name<'a>(&'a self, project: &Path, path: &'a str) -> &'a str {
        let is_gone = |name: &&str| !project.join(name).exists();
        let next = |name: &&str| self.new_names.get(Some(*name).filter(is_gone)?)?.as_deref();
        // Bounded, since names may form a circle.
        std::iter::successors(Some(path), next).take(100).last().unwrap_or(path)
    }
}
