//! A change as a person knows it: the net effect of the records that make up one save.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::History;
use crate::store::{ChangeNo, MemPath, Record, Result, Step, Via};

/// Ends the line of a change in the history and the log.
pub const CONFLICT_REMARK: &str = " (met a conflict)";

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
    /// No memory changed, only whether it is pending.
    Review,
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

/// What `steps` did together, oldest first, without scratch and temporary files.
fn net_steps(steps: impl Iterator<Item = Step>) -> Vec<Step> {
    let mut net: BTreeMap<MemPath, Step> = BTreeMap::new();
    for step in steps {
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

/// One line of a path's history: a change, as far as it concerns that path.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub change: ChangeNo,
    pub time: jiff::Timestamp,
    pub actor: String,
    pub via: Via,
    pub action: Action,
    pub command: String,
    /// What changed: the path under its name at that time, or the first of several below it.
    pub path: String,
    /// How many paths changed, not counting those inside a folder that did.
    pub paths: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// Whose machine that is, unless it is this user's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    pub conflict: bool,
}

/// Of `steps`, the ones that name what happened: not the far end of a rename, not the inside of a
/// folder that was moved or deleted, and not a folder that was made for a file.
pub fn headlines<'a>(steps: &[&'a Step]) -> Vec<&'a Step> {
    let sources: HashSet<&MemPath> = steps.iter().filter_map(|step| step.from.as_ref()).collect();
    let parents: HashSet<&str> = steps.iter().map(|step| step.path.split().0).collect();
    let actions = steps.iter().map(|step| (step.path.relative(), Action::of(step)));
    let actions: HashMap<&str, Action> = actions.collect();
    let implied = |step: &Step| match Action::of(step) {
        Action::Create => parents.contains(step.path.relative()),
        Action::Delete if sources.contains(&step.path) => true,
        action @ (Action::Delete | Action::Rename) => {
            actions.get(step.path.split().0) == Some(&action)
        }
        _ => false,
    };
    steps.iter().copied().filter(|step| !implied(step)).collect()
}

impl Change {
    /// Such as `edit /memories/a.md`.
    pub fn summary(&self) -> String {
        let from = self.from.as_ref().map(|from| format!("{from} to ")).unwrap_or_default();
        let mut text = format!("{} {from}{}", self.action, self.path);
        if self.paths > 1 {
            text += &format!(" and {} more", self.paths - 1);
        }
        if let Some(person) = &self.person {
            text += &format!(" (for {person})");
        }
        if let Some(worktree) = &self.worktree {
            text += &format!(" (from {worktree})");
        }
        if self.conflict {
            text += CONFLICT_REMARK;
        }
        text
    }

    /// Describes what the change with this net `record` did to `steps`, or nothing if there are none.
    pub(super) fn new(record: &Record, steps: &[&Step]) -> Option<Self> {
        let headlines = headlines(steps);
        let first = headlines.first()?;
        Some(Self {
            change: record.change,
            time: record.time.into(),
            actor: record.author.actor.clone(),
            via: record.author.via,
            action: Action::of(first),
            command: record.command.clone(),
            path: first.path.to_string(),
            paths: headlines.len(),
            from: first.from.as_ref().map(MemPath::to_string),
            host: record.host.clone(),
            person: record.author.person.clone(),
            worktree: record.author.worktree.clone(),
            conflict: steps.iter().any(|step| record.conflicts.contains(&step.path)),
        })
    }

    /// Describes a record that has only reviewed memories.
    pub(super) fn of_review(record: &Record) -> Option<Self> {
        if !record.steps.is_empty() || record.erases.is_some() {
            return None;
        }
        let path = record.reviews.first()?.path.clone();
        let change = Self::new(record, &[&Step { path, before: None, after: None, from: None }])?;
        Some(Self { action: Action::Review, paths: record.reviews.len(), ..change })
    }
}

impl History<'_> {
    /// The records of the change that ends with `last`, oldest first.
    pub(super) fn records_of(&self, last: ChangeNo) -> Result<Vec<Record>> {
        let (mut records, mut to_visit) = (Vec::new(), BTreeSet::from([last]));
        while let Some(number) = to_visit.pop_last() {
            let (record, kept) =
                (self.typed_journal.record(number)?, self.summary.floor.next()..number);
            to_visit.extend(record.folds.iter().filter(|earlier| kept.contains(earlier)));
            records.push(record);
        }
        records.reverse();
        Ok(records)
    }

    /// The net record of the change that `record` is part of.
    pub(super) fn change_containing(&self, record: ChangeNo) -> Result<Record> {
        self.check_known(record)?;
        self.check_known(ChangeNo(record.0.wrapping_sub(1))).map_err(|_| self.unknown(record))?;
        self.net_record(self.last_record_of(record)?)
    }

    /// The change that ends with `last`, as if it were one record.
    pub(super) fn net_record(&self, last: ChangeNo) -> Result<Record> {
        let mut records = self.records_of(last)?;
        let conflicts = records.iter().flat_map(|record| record.conflicts.clone()).collect();
        let steps = net_steps(records.iter_mut().flat_map(|it| std::mem::take(&mut it.steps)));
        let newest = records.pop().ok_or_else(|| self.unknown(last))?;
        Ok(Record { folds: Vec::new(), erases: None, conflicts, steps, ..newest })
    }
}
