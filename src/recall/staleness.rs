//! What is no longer right in a memory, for the brief, the labels and `tidy`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::Recall;
use super::catalog::Facts;
use super::citations::{Citing, Inquiry, Verdict};
use crate::store::MemPath;

/// How long an agent waits for citations to be recorded, and then for them to be judged.
pub const AGENT_CITING_TIMEOUT: Duration = Duration::from_millis(200);
pub const AGENT_JUDGING_TIMEOUT: Duration = Duration::from_millis(400);

impl Recall {
    /// What has become of the things that each text cites, in the reader's `worktree`.
    pub(super) fn judge<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a Arc<Facts>>,
        worktree: Option<&str>,
        inquiry: Inquiry,
    ) -> Vec<Verdict> {
        let cited = Vec::from_iter(texts.into_iter().map(|facts| Citing {
            citations: &facts.citations,
            worktree: facts.provenance.worktree.as_deref(),
        }));
        match &self.catalog.project {
            Some(project) => project.judge(&cited, worktree, inquiry),
            None => cited.iter().map(|_| Verdict::default()).collect(),
        }
    }

    /// The first line of each memory where a merge has kept two texts.
    pub(super) fn conflict_lines(&self) -> HashMap<MemPath, usize> {
        self.store.open_conflicts().into_iter().rev().map(|(it, line)| (it.path, line)).collect()
    }
}

/// What is wrong with a memory, with at most `limit` of the things that are missing.
pub fn warnings(verdict: &Verdict, conflict: Option<usize>, limit: usize) -> Vec<String> {
    let missing = verdict.distinct_missing().take(limit);
    let mut warnings = Vec::from_iter(missing.map(|it| format!("{}: it {it}", it.kind())));
    warnings.extend(more(verdict.distinct_missing().count(), limit));
    warnings.extend(conflict.map(|line| format!("conflict: line {line} has two versions")));
    warnings
}

pub fn more(count: usize, named: usize) -> Option<String> {
    (count > named).then(|| format!("and {} more", count - named))
}
