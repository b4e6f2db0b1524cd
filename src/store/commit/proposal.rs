//! A transaction that is staged, and waits for its place among the records.

use std::collections::HashSet;
use std::sync::Arc;

use crate::store::contents::Additions;
use crate::store::review;
use crate::store::txn::{Reads, Staged};
use crate::store::{
    Author, ChangeNo, Content, Entry, Error, Hashed, Record, Result, Step, Store, Time, Tree, Txn,
    View,
};

pub struct Proposal {
    author: Author,
    command: String,
    /// The tree that it was staged on.
    base: Arc<Tree>,
    reads: Reads,
    pub staged: Staged,
}

#[derive(Clone)]
pub enum Verdict {
    Committed(ChangeNo),
    /// Something that it read has changed, so it must be staged again.
    Outdated,
    Failed(Error),
}

impl Proposal {
    pub fn new(txn: Txn<'_>, author: &Author, command: &str) -> Self {
        let (base, reads, staged) = txn.finish();
        Self { author: author.clone(), command: command.to_owned(), base, reads, staged }
    }

    /// Whether it would have staged the same on `tree`.
    pub fn holds_on(&self, tree: &Arc<Tree>) -> bool {
        // A folder's times move with each name in it, which is no reason to start again.
        let timeless = |entry: Option<Entry>| match entry {
            Some(it) if it.is_folder() => Some(Entry { mtime: Time(0), ctime: Time(0), ..it }),
            other => other,
        };
        let is_same = |path| timeless(self.base.get(path)) == timeless(tree.get(path));
        // An erasure may take a content that it counts on, even in the same append.
        Arc::ptr_eq(&self.base, tree)
            || self.base.erasures == tree.erasures
                && matches!(&self.reads, Reads::Paths(paths) if paths.iter().all(is_same))
                && self.staged.steps.values().all(|step| step.before == tree.get(&step.path))
    }

    /// The record that follows `tree`, and the accepted texts that are new with it. The contents
    /// that it needs go into `additions`.
    pub fn record(
        &self,
        store: &Store,
        tree: &Tree,
        additions: &mut Additions<'_>,
    ) -> Result<(Record, Vec<Hashed>)> {
        let (mut steps, mut folds) = (self.staged.steps.clone(), self.staged.folds.clone());
        if store.options.review.holds_back(self.author.kind) {
            review::settle_pins(tree, &mut steps, &self.staged.pins_moved_in);
        }
        if self.author.via.is_by_file() {
            if !self.author.is_agent() || self.author.is_checkout() {
                tree.orphaned_pins.give(steps.values_mut());
            }
            folds.extend(tree.temporaries.folded_by(&steps));
        }
        let mut record = Record {
            change: tree.head().next(),
            time: Time::now(),
            author: self.author.clone(),
            host: self.staged.host.clone().or_else(|| store.options.host.clone()),
            command: self.command.clone(),
            folds: Vec::from_iter(folds),
            conflicts: self.staged.conflicts.clone(),
            erases: self.staged.erases.clone(),
            steps: steps.into_values().filter(|step| step.before != step.after).collect(),
            reused: None,
            reviews: Vec::new(),
            rejections: Default::default(),
        };
        let outcome = review::effects_of(&record, store, &tree.review_states, &self.staged)?;
        for text in &outcome.texts {
            additions.add(text)?;
        }
        record.reviews = outcome.steps;
        let read = |body| review::text_of(body, &outcome.texts, store, &self.staged);
        record.rejections =
            review::rejection_step(self.staged.lessons.clone(), (tree, &record), read)?;
        record.reused = Some(self.add_contents(&record, additions)?);
        Ok((record, outcome.texts))
    }

    /// Returns what [`Record::reused`] says.
    fn add_contents(&self, record: &Record, additions: &mut Additions<'_>) -> Result<u64> {
        let was_scratch = |step: &Step| step.before.filter(|it| it.scratch)?.content();
        let from_scratch: HashSet<Content> = record.steps.iter().filter_map(was_scratch).collect();
        let (mut arriving, mut reused) = (record.arriving(), 0);
        for (content, hashed) in &self.staged.contents {
            let stored = additions.add(hashed)?;
            reused += if arriving.remove(content) { stored } else { 0 };
        }
        Ok(reused + arriving.difference(&from_scratch).map(|content| content.size).sum::<u64>())
    }
}
