//! What the records since the ledger's last look tell, and the tree does not: what was renamed,
//! and who changed what.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::hand_edits::HandEdit;
use crate::doors::remote::lineage::{Id, remember};
use crate::store::{Content, Entry, Erasure, MemPath, REDACT, Record, ReviewState, Via, step_at};

/// The last change at one path.
#[derive(Clone, Default)]
pub struct LastChange {
    pub actor: String,
    /// It was no command, but what some program did to a file.
    pub is_by_file: bool,
    /// git has changed it on the way.
    pub was_checked_out: bool,
    /// What a committed mirror has last copied there.
    pub copy: Option<Content>,
    /// The memory that was deleted, unless that was a temporary file of a save.
    pub deleted: Option<Entry>,
    /// The review state before, if the change altered that.
    pub review_before: Option<Option<ReviewState>>,
    /// Something other than a redaction has changed a text there.
    pub was_edited: bool,
    /// The last texts that were replaced or deleted there.
    pub replaced: Vec<Content>,
    pub hand_edits: Vec<HandEdit>,
}

#[derive(Default)]
pub struct RecentChanges {
    /// Where each lineage has been moved.
    pub places: BTreeMap<MemPath, Id>,
    pub by_path: HashMap<MemPath, LastChange>,
    pub erasures: Vec<Erasure>,
    /// Where the tree may differ from the ledger. None for anywhere.
    pub touched: Option<BTreeSet<MemPath>>,
}

fn memory(entry: Option<Entry>) -> Option<Entry> {
    entry.filter(Entry::is_memory)
}

impl RecentChanges {
    pub fn add(&mut self, record: &Record, is_copy: bool) {
        self.erasures.extend(record.erases.clone());
        self.follow_renames(record);
        for step in record.steps.iter().filter(|step| step.changes_memory()) {
            let last = self.by_path.entry(step.path.clone()).or_default();
            let (before, after) = (memory(step.before), memory(step.after));
            // To pin a memory is not to write it.
            if last.actor.is_empty() || before.map(|it| it.body) != after.map(|it| it.body) {
                last.actor.clone_from(&record.author.actor);
                last.is_by_file = !matches!(record.author.via, Via::Tool | Via::Cli);
            }
            last.was_checked_out |= record.author.via == Via::Mount && record.author.is_checkout();
            let is_save = record.steps.len() > 1 && !record.folds.is_empty();
            last.deleted = before.filter(|_| after.is_none() && !is_save);
            let review = record.reviews.binary_search_by(|it| it.path.cmp(&step.path)).ok();
            last.review_before = review.map(|index| record.reviews[index].before.clone());
            last.was_edited |=
                record.command != REDACT && before.map(|it| it.body) != after.map(|it| it.body);
            let replaced = before
                .and_then(|it| it.file())
                .filter(|it| after.and_then(|it| it.file()) != Some(*it));
            if let Some(content) = replaced {
                remember(&mut last.replaced, content);
            }
            if is_copy {
                last.copy = after.and_then(|entry| entry.content());
            }
        }
        for step in &record.reviews {
            let verdict =
                || LastChange { actor: record.author.actor.clone(), ..LastChange::default() };
            self.by_path.entry(step.path.clone()).or_insert_with(verdict).was_edited |=
                record.command != REDACT;
        }
    }

    pub fn touch(&mut self, record: &Record) {
        // An erasure may have rewritten the records.
        self.touched.take_if(|_| record.erases.is_some());
        if let Some(touched) = &mut self.touched {
            let steps = record.steps.iter().map(|step| &step.path);
            touched.extend(steps.chain(record.reviews.iter().map(|step| &step.path)).cloned());
        }
    }

    /// For a record that has been added, and that took the hand edits of `section`.
    pub fn add_hand_edits(&mut self, record: &Record, section: u64) {
        for step in &record.steps {
            let [before, after] = [step.before, step.after].map(|entry| memory(entry)?.file());
            if let Some(last) = self.by_path.get_mut(&step.path) {
                last.hand_edits.push(HandEdit { section, before, after });
            }
        }
    }

    /// A redaction rewrites its own record too, which then shows no change.
    pub fn is_only_redacted(&self, path: &MemPath) -> bool {
        self.by_path
            .get(path)
            .map_or(self.erasures.contains(&Erasure::Text), |last| !last.was_edited)
    }

    fn follow_renames(&mut self, record: &Record) {
        let renames = record.steps.iter().filter(|step| memory(step.after).is_some());
        let renames = Vec::from_iter(renames.filter_map(|step| Some((step.from.as_ref()?, step))));
        let mut moved = Vec::new();
        for (from, step) in &renames {
            // A rename over a memory is how editors save it, so that one goes on.
            let is_swap =
                || step_at(&record.steps, from.relative()).is_some_and(|it| it.from.is_some());
            if memory(step.before).is_none() || !self.places.contains_key(&step.path) || is_swap() {
                moved.extend(self.places.remove(*from).map(|id| (step.path.clone(), id)));
            }
        }
        self.places.extend(moved);
    }
}
