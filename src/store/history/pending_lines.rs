//! Lines that an undo or a restore brings back, and that nobody had accepted when they left.

use std::collections::{HashMap, HashSet};

use super::History;
use super::index::Topic;
use crate::store::contents::RollingText;
use crate::store::review_states::PendingLines;
use crate::store::{
    ChangeNo, Content, Entry, Record, Result, ReviewState, Step, Txn, step_at, worded_lines,
};

type Lines = HashSet<Vec<u8>>;

struct Tracer<'a, 't> {
    txn: &'a Txn<'t>,
    history: History<'t>,
    /// One record may concern thousands of the paths.
    records: HashMap<ChangeNo, Record>,
}

fn trimmed_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    worded_lines(text).into_iter().map(<[u8]>::trim_ascii)
}

impl Tracer<'_, '_> {
    /// A text that was redacted has none.
    fn lines(&self, content: Option<Content>) -> Lines {
        let text = content.and_then(|content| self.txn.read(content).ok()).unwrap_or_default();
        trimmed_lines(&text).map(<[u8]>::to_vec).collect()
    }

    /// The lines that `step` adds, and that were pending when the memory last had them.
    fn pending(&mut self, step: &Step) -> Result<Option<PendingLines>> {
        let (tree, file) =
            (self.txn.base(), |entry: Option<Entry>| entry.filter(Entry::is_memory)?.file());
        let mut state: Option<ReviewState> = tree.review_states().state(&step.path).cloned();
        let mut open = &self.lines(file(step.after)) - &self.lines(file(step.before));
        let (mut pending, mut text): (Option<PendingLines>, _) = (None, RollingText::default());
        let (mut accepted, mut accepted_lines) = (None, Lines::new());
        for number in self.history.find(&Topic::Touched(&step.path))?.into_iter().rev() {
            if open.is_empty() {
                break;
            } else if !self.records.contains_key(&number) {
                self.records.insert(number, self.history.typed_journal.record(number)?);
            }
            let record = &self.records[&number];
            if let Ok(index) = record.reviews.binary_search_by(|it| it.path.cmp(&step.path)) {
                state.clone_from(&record.reviews[index].before);
            }
            let Some(before) =
                step_at(&record.steps, step.path.relative()).and_then(|it| file(it.before))
            else {
                continue;
            };
            // The open lines are in no later version, and so can only be in what differs.
            let Ok(change) = text.go_to(self.history.contents, Some(before)) else { continue };
            let found =
                Lines::from_iter(trimmed_lines(&change.reached).filter_map(|it| open.take(it)));
            if let Some(state) =
                state.as_ref().filter(|it| it.withdrawn.is_none() && !found.is_empty())
            {
                if accepted != state.accepted_content() {
                    accepted = state.accepted_content();
                    accepted_lines = self.lines(accepted);
                }
                let lines = &found - &accepted_lines;
                let first = || PendingLines { lines: Lines::new(), state: state.clone() };
                pending.get_or_insert_with(first).lines.extend(lines);
            }
        }
        Ok(pending)
    }
}

impl Txn<'_> {
    /// Call after staging old versions, so that to bring a line back is not to accept it.
    pub(super) fn keep_returning_lines_pending(&mut self) -> Result<()> {
        let (mut tracer, mut pending_lines) =
            (Tracer { txn: self, history: self.history()?, records: HashMap::new() }, Vec::new());
        for step in
            self.staged.steps.values().filter(|it| !self.staged.reviews.contains_key(&it.path))
        {
            pending_lines.extend(tracer.pending(step)?.map(|pending| (step.path.clone(), pending)));
        }
        self.staged.pending_lines.extend(pending_lines);
        Ok(())
    }
}
