//! A change as a person knows it: the net effect of the records that make up one save.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::store::{ChangeNo, Commit, MemPath, Record, Result, Step, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Edit,
    Delete,
    Rename,
    Chmod,
    Pin,
    Unpin,
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Action {
    pub fn of(step: &Step) -> Self {
        match (step.before, step.after) {
            (_, None) => Self::Delete,
            _ if step.from.is_some() => Self::Rename,
            (None, _) => Self::Create,
            (Some(before), Some(after)) if before.body != after.body => Self::Edit,
            (Some(before), Some(after)) => match (before.pinned, after.pinned) {
                (false, true) => Self::Pin,
                (true, false) => Self::Unpin,
                _ => Self::Chmod,
            },
        }
    }
}

/// What `records` did together, oldest first, without scratch and temporary files.
pub fn net_steps(records: impl IntoIterator<Item = Record>) -> Vec<Step> {
    let mut net: BTreeMap<MemPath, Step> = BTreeMap::new();
    for step in records.into_iter().flat_map(|record| record.steps) {
        let step = step.without_scratch();
        match net.get_mut(&step.path) {
            Some(first) => {
                (first.after, first.from) = (step.after, step.from.or(first.from.take()))
            }
            None => _ = net.insert(step.path.clone(), step),
        }
    }
    // A name that existed only during the save, like the temporary file of `sed -i`, is no source.
    let sources = net.values().filter(|step| step.before.is_some());
    let sources: BTreeSet<MemPath> = sources.map(|step| step.path.clone()).collect();
    let mut steps: Vec<Step> = net.into_values().collect();
    steps.retain_mut(|step| {
        step.from.take_if(|from| step.after.is_none() || !sources.contains(from));
        step.is_version() || step.from.is_some()
    });
    steps
}

impl Store {
    /// The records of the save that ends with `last`, oldest first.
    pub(in crate::store) fn records_of_save(&self, last: ChangeNo) -> Result<Vec<Commit>> {
        let floor = self.index.lock().floor;
        let mut commits = Vec::new();
        let mut pending = BTreeSet::from([last]);
        while let Some(change) = pending.pop_last() {
            let commit = self.commit_at(change)?;
            let earlier = commit.record.folds.iter();
            pending.extend(earlier.filter(|earlier| (floor.next()..change).contains(earlier)));
            commits.push(commit);
        }
        commits.reverse();
        Ok(commits)
    }

    /// The save that the record `change` is part of.
    pub(super) fn save_containing(&self, change: ChangeNo) -> Result<Commit> {
        self.check_known(change)?;
        self.check_known(ChangeNo(change.0.wrapping_sub(1))).map_err(|_| self.unknown(change))?;
        let last = self.index()?.last_of_save(change);
        self.save_at(last)
    }

    /// The save that ends with `last`, as one commit.
    pub(in crate::store) fn save_at(&self, last: ChangeNo) -> Result<Commit> {
        let records = self.records_of_save(last)?.into_iter().map(|commit| commit.record);
        let records: Vec<Record> = records.collect();
        let newest = &records[records.len() - 1];
        let mut record = Record {
            time: newest.time,
            author: newest.author.clone(),
            host: newest.host.clone(),
            command: newest.command.clone(),
            folds: Vec::new(),
            erases: None,
            conflicts: records.iter().flat_map(|record| record.conflicts.clone()).collect(),
            steps: Vec::new(),
        };
        record.steps = net_steps(records);
        Ok(Commit { change: last, record })
    }
}
