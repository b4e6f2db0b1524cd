//! Reading the past: the versions of a path, and what it held as of a change.

mod blame;
mod change;
mod diff;
mod fingerprints;
mod index;
mod pending_lines;
mod postings;
mod recent;
mod restore;
#[cfg(test)]
mod tests;
mod undo;
mod weight;
mod writing;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::contents::Contents;
use super::record::steps_within;
use super::typed_journal::TypedJournal;
use super::{ChangeNo, Content, Entry, Error, MemPath, Record, Result, Step, Tree, View, step_at};
use crate::journal;
pub use blame::BlamedLine;
pub use change::{Action, Change};
pub(super) use change::{CONFLICT_REMARK, headlines};
pub use diff::{Diff, Mark};
pub(super) use fingerprints::Fingerprints;
pub use fingerprints::fingerprint;
pub(super) use index::{Index, is_index_note};
use index::{Summary, Topic};
use postings::Finder;
use recent::LastRecords;
pub use undo::Undone;
pub(super) use weight::{Weigher, dropped_scratch};
pub use writing::Writing;

/// The history as of one moment. Keep it for one command only: it holds what it has looked up.
pub struct History<'a> {
    typed_journal: &'a TypedJournal,
    contents: &'a Contents,
    index: &'a Index,
    summary: Summary,
    finder: Finder<'a>,
    last_records: OnceCell<Result<Arc<LastRecords>>>,
    pruned_texts: OnceCell<Result<Option<Fingerprints>>>,
}

impl<'a> History<'a> {
    pub(super) fn new(
        typed_journal: &'a TypedJournal,
        contents: &'a Contents,
        index: &'a Index,
    ) -> Result<Self> {
        let index::IndexState { summary, postings } = index.current(typed_journal)?;
        let (finder, last_records) =
            (Finder::new(typed_journal, postings, (&index.recent, summary.key)), OnceCell::new());
        Ok(Self {
            typed_journal,
            contents,
            index,
            summary,
            finder,
            last_records,
            pruned_texts: OnceCell::new(),
        })
    }

    /// The records on `topic`, oldest first.
    fn find(&self, topic: &Topic<'_>) -> Result<Vec<ChangeNo>> {
        self.or_discard_index(self.finder.find(self.summary.hash(topic)))
    }

    /// The last record of the change that `record` is part of, which gives the change its number.
    fn last_record_of(&self, record: ChangeNo) -> Result<ChangeNo> {
        let (key, read) = ((self.summary.key, self.summary.head), || self.finder.last_records());
        let all = self
            .last_records
            .get_or_init(|| self.or_discard_index(self.index.recent.last_records(key, read)));
        Ok(all.as_ref().map_err(Clone::clone)?.get(&record).copied().unwrap_or(record))
    }

    fn or_discard_index<T>(&self, found: Result<T>) -> Result<T> {
        match found {
            Err(Error::Journal(journal::Error::Damaged(what))) => {
                self.index.discard(self.typed_journal)?;
                let advice = "it is only an index, and is being made anew; try again";
                Err(journal::Error::Damaged(format!("{what}; {advice}")).into())
            }
            found => found,
        }
    }

    /// The numbers of the changes before `end` that touched `path` or anything below it.
    fn changes_touching(&self, path: &MemPath, end: ChangeNo) -> Result<BTreeSet<ChangeNo>> {
        let records = self.find(&Topic::Touched(path))?;
        let changes = records.into_iter().map(|record| self.last_record_of(record));
        changes.filter(|change| !change.as_ref().is_ok_and(|it| *it >= end)).collect()
    }

    /// Visits the changes to `path` or anything below it, newest first and across renames, with
    /// the steps that concern it, until `visit` returns false.
    fn trace(
        &self,
        path: &MemPath,
        mut visit: impl FnMut(&Record, &[&Step]) -> Result<bool>,
    ) -> Result<()> {
        let (mut names, mut looked_up) = (vec![path.clone()], HashSet::from([path.clone()]));
        let mut to_visit = self.changes_touching(path, ChangeNo(u64::MAX))?;
        while let Some(number) = to_visit.pop_last() {
            let key = (self.summary.key, number);
            let change = self.index.recent.change(key, || self.net_record(number))?;
            let mut steps =
                Vec::from_iter(names.iter().flat_map(|it| steps_within(&change.steps, it)));
            if names.len() > 1 {
                steps.sort_by_key(|step| &step.path);
                steps.dedup_by_key(|step| &step.path);
            }
            if !steps.is_empty() && !visit(&change, &steps)? {
                break;
            }
            // A former name counts only while it was this file's: from its creation to the rename.
            for name in std::mem::take(&mut names) {
                let step = step_at(&change.steps, name.relative());
                if let Some(from) = step.and_then(|step| step.from.as_ref()) {
                    // The first time brings all of its earlier changes.
                    if looked_up.insert(from.clone()) {
                        to_visit.extend(self.changes_touching(from, number)?);
                    }
                    names.push(from.clone());
                }
                if name == *path || step.is_none_or(|step| step.before.is_some()) {
                    names.push(name);
                }
            }
            names.sort();
            names.dedup();
        }
        Ok(())
    }

    /// The newest `limit` changes to `path` or anything below it.
    pub fn changes(&self, path: &MemPath, limit: usize) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        self.trace(path, |change, steps| {
            changes.extend(Change::new(change, steps));
            Ok(changes.len() < limit)
        })?;
        Ok(changes)
    }

    /// Every content that `path` has had, also under earlier names and half way through a save.
    pub(super) fn contents_of(&self, path: &MemPath) -> Result<HashSet<Content>> {
        let mut contents = HashSet::new();
        self.trace(path, |change, concerned| {
            let concerned: HashSet<&MemPath> = concerned.iter().map(|step| &step.path).collect();
            let temporary = |step: &Step| step_at(&change.steps, step.path.relative()).is_none();
            let steps = self.records_of(change.change)?.into_iter().flat_map(|it| it.steps);
            let steps = steps.filter(|step| concerned.contains(&step.path) || temporary(step));
            contents.extend(steps.flat_map(|step| step.entries()).filter_map(|it| it.content()));
            Ok(true)
        })?;
        // A save that ended where it began is no version, and so is not traced.
        for number in self.find(&Topic::Touched(path))? {
            let mut record = self.typed_journal.record(number)?;
            record.reviews.retain(|step| step.path.is_within(path));
            contents.extend(record.accepted_contents());
            let steps = record.steps.iter().filter(|step| step.path.is_within(path));
            contents.extend(steps.flat_map(Step::entries).filter_map(|entry| entry.content()));
        }
        Ok(contents)
    }

    /// Fails unless the tree as of `change` can still be known.
    fn check_known(&self, change: ChangeNo) -> Result<()> {
        let known = (self.summary.floor..=self.summary.head).contains(&change);
        if known { Ok(()) } else { Err(self.unknown(change)) }
    }

    fn unknown(&self, asked: ChangeNo) -> Error {
        match self.summary {
            Summary { floor, head, .. } if head == floor => Error::NoHistory,
            Summary { floor, head, .. } => {
                Error::NoSuchChange { asked, first: floor.next(), last: head }
            }
        }
    }

    /// The memories at `path` and below as of `change`, found by going back from `tree`. That
    /// must be no newer than this history.
    fn subtree_at(
        &self,
        tree: &Tree,
        path: &MemPath,
        change: ChangeNo,
    ) -> Result<BTreeMap<MemPath, Entry>> {
        self.check_known(change)?;
        let mut past: BTreeMap<MemPath, Option<Entry>> = BTreeMap::new();
        let later = self.find(&Topic::Touched(path))?;
        for number in later.into_iter().filter(|number| *number > change) {
            for step in self.typed_journal.record(number)?.steps {
                if step.path.is_within(path) {
                    past.entry(step.path).or_insert(step.before);
                }
            }
            // Nothing was below a file, so later records have nothing to add.
            if let Some(Some(entry)) = past.get(path)
                && !entry.is_folder()
            {
                let file = Some((path.clone(), *entry)).filter(|_| !entry.scratch);
                return Ok(BTreeMap::from_iter(file));
            }
        }
        for (path, entry) in tree.walk(path) {
            past.entry(path).or_insert(Some(entry));
        }
        let existing = past.into_iter().filter_map(|(path, entry)| Some((path, entry?)));
        Ok(existing.filter(|(_, entry)| !entry.scratch).collect())
    }

    /// The name that what is now `path` had as of `change`.
    fn former_name(&self, path: &MemPath, change: ChangeNo) -> Result<MemPath> {
        let mut name = path.clone();
        self.trace(path, |later, _| {
            let step = step_at(&later.steps, name.relative());
            if let Some(from) = step.and_then(|step| step.from.clone())
                && later.change > change
            {
                name = from;
            }
            Ok(later.change > change)
        })?;
        Ok(name)
    }

    /// Like [`History::subtree_at`], but if `path` did not exist then, what was later renamed to it.
    pub fn as_of(
        &self,
        tree: &Tree,
        path: &MemPath,
        change: ChangeNo,
    ) -> Result<BTreeMap<MemPath, Entry>> {
        let found = self.subtree_at(tree, path, change)?;
        if !found.is_empty() {
            return Ok(found);
        }
        let name = self.former_name(path, change)?;
        let found = self.subtree_at(tree, &name, change)?.into_iter();
        found.map(|(old, entry)| Ok((old.moved(&name, path)?, entry))).collect()
    }
}
