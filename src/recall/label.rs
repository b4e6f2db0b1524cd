//! The line that tells a reader how far to trust a memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Recall;
use super::catalog::{Facts, Needed};
use super::citations::{Cited, Inquiry, Verdict};
use crate::protocol::Label;
use crate::store::{MemPath, Time, View};
use crate::text;

/// How long a reader waits for the catalog, and then for git and the project's files.
pub(super) const CATALOG_TIMEOUT: Duration = Duration::from_millis(200);
pub(super) const JUDGE_TIMEOUT: Duration = Duration::from_millis(400);
/// How many things of one kind a label names.
const MAX_NAMED: usize = 3;
const MAX_AUTHOR_CHARS: usize = 40;

impl Recall {
    /// What has become of the things that each text cites, in the reader's `worktree`.
    pub(super) fn judge<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a Arc<Facts>>,
        worktree: Option<&str>,
        inquiry: Inquiry,
    ) -> Vec<Verdict> {
        let cited = Vec::from_iter(texts.into_iter().map(|facts| Cited {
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

    pub(super) fn labels_of(
        &self,
        texts: &[(&MemPath, Arc<Facts>)],
        worktree: Option<&str>,
    ) -> Vec<Label> {
        let inquiry = Inquiry { wants_changes: true, timeout: JUDGE_TIMEOUT };
        let verdicts = self.judge(texts.iter().map(|it| &it.1), worktree, inquiry);
        let conflicts = self.conflict_lines();
        let label = |((path, facts), verdict): (&(&MemPath, Arc<Facts>), Verdict)| {
            label(facts, &verdict, conflicts.get(*path).copied())
        };
        texts.iter().zip(verdicts).map(label).collect()
    }

    /// The labels of those of `paths` that are memories, as they are now.
    pub fn labels(&self, paths: &[&MemPath], worktree: Option<&str>) -> HashMap<MemPath, Label> {
        self.catalog.catch_up(Needed::AllCitations, Instant::now() + CATALOG_TIMEOUT);
        let tree = self.store.tree();
        let facts = |path: &MemPath| self.catalog.get(path, tree.memory(path)?.file()?);
        let texts = Vec::from_iter(paths.iter().filter_map(|path| Some((*path, facts(path)?))));
        texts.iter().map(|it| it.0.clone()).zip(self.labels_of(&texts, worktree)).collect()
    }
}

fn label(Facts { provenance, .. }: &Facts, verdict: &Verdict, conflict: Option<usize>) -> Label {
    let by = provenance.author.as_ref().map(|it| format!(" by {it:.MAX_AUTHOR_CHARS$}"));
    let age = text::age(Time::now().since(provenance.time));
    let mut parts = vec![format!("written{} {age}", by.unwrap_or_default())];
    let warnings = warnings(verdict, conflict, MAX_NAMED);
    let is_warning = !warnings.is_empty();
    parts.extend(warnings);
    if !verdict.changed_files.is_empty() {
        let mut files = Vec::from_iter(verdict.changed_files.iter().take(MAX_NAMED).cloned());
        files.extend(more(verdict.changed_files.len(), MAX_NAMED));
        parts.push(format!("changed since: {}", files.join(", ")));
    }
    Label { text: text::one_line(&parts.join("; ")).into_owned(), is_warning }
}

/// What is wrong with a memory, with at most `limit` of the things that are missing.
pub(super) fn warnings(verdict: &Verdict, conflict: Option<usize>, limit: usize) -> Vec<String> {
    let missing = verdict.distinct_missing().take(limit);
    let mut warnings = Vec::from_iter(missing.map(|it| format!("{}: it {it}", it.kind())));
    warnings.extend(more(verdict.distinct_missing().count(), limit));
    warnings.extend(conflict.map(|line| format!("conflict: line {line} has two versions")));
    warnings
}

fn more(count: usize, named: usize) -> Option<String> {
    (count > named).then(|| format!("and {} more", count - named))
}
