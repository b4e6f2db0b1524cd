//! The line that tells a reader how far to trust a memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::Recall;
use super::catalog::{Facts, Needed};
use super::citations::{Inquiry, Verdict};
use super::staleness::{AGENT_CITING_TIMEOUT, AGENT_JUDGING_TIMEOUT, more, warnings};
use crate::protocol::Label;
use crate::store::{MemPath, Time, View};
use crate::text;

/// How many things of one kind a label names.
const MAX_NAMED: usize = 3;
const MAX_AUTHOR_CHARS: usize = 40;

impl Recall {
    pub(super) fn labels_of(
        &self,
        texts: &[(&MemPath, Arc<Facts>)],
        worktree: Option<&str>,
    ) -> Vec<Label> {
        let inquiry = Inquiry { wants_changes: true, timeout: AGENT_JUDGING_TIMEOUT };
        let verdicts = self.judge(texts.iter().map(|it| &it.1), worktree, inquiry);
        let conflicts = self.conflict_lines();
        let label = |((path, facts), verdict): (&(&MemPath, Arc<Facts>), Verdict)| {
            label(facts, &verdict, conflicts.get(*path).copied())
        };
        texts.iter().zip(verdicts).map(label).collect()
    }

    /// The labels of those of `paths` that are memories, as they are now.
    pub fn labels(&self, paths: &[&MemPath], worktree: Option<&str>) -> HashMap<MemPath, Label> {
        self.catalog.catch_up(Needed::AllCitations, Instant::now() + AGENT_CITING_TIMEOUT);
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
