//! The events in RAM, where the records of one action become one event. Pure.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::event::Event;
use crate::store::{ChangeNo, MemPath, Record, Step};

pub const PER_CHUNK: u64 = 250;
pub const CHUNKS: u64 = 40;
/// How many deletes of many paths are followed at a time.
const OPEN_DELETES: usize = 16;

pub struct Log {
    pub events: VecDeque<Event>,
    pub mark: Mark,
    pub unsaved: BTreeSet<u64>,
    /// No event is of a later change. Scratch files make none.
    newest: ChangeNo,
    /// The paths that the newest events of folded deletes stand for.
    deleted: BTreeMap<ChangeNo, BTreeSet<MemPath>>,
}

/// How far the log has got. Clearing it leaves this.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mark {
    pub serial: u64,
    pub change: ChangeNo,
}

impl Log {
    pub fn new(events: Vec<Event>, mark: Mark) -> Self {
        let (unsaved, deleted) = Default::default();
        Self { events: events.into(), mark, unsaved, newest: mark.change, deleted }
    }

    /// Adds `event`, which is that of `record`, in place of those of the records that it folds.
    /// Says whether there is a new event.
    pub fn committed(&mut self, record: &Record, event: Option<Event>) -> bool {
        if record.change <= self.mark.change {
            return false;
        }
        self.mark.change = record.change;
        let earlier = self.take(&record.folds);
        let Some(mut event) = event.or_else(|| earlier.first().cloned()) else { return false };
        event.change = Some(record.change);
        event.conflict |= earlier.iter().any(|event| event.conflict);
        if record.is_delete() && !earlier.is_empty() {
            self.sum_deletes(&mut event, &earlier, record);
        }
        self.push(event);
        true
    }

    pub fn push(&mut self, mut event: Event) {
        self.mark.serial += 1;
        event.serial = self.mark.serial;
        self.newest = event.change.unwrap_or(self.newest);
        let chunk = event.serial / PER_CHUNK;
        while self.events.pop_front_if(|old| old.serial / PER_CHUNK + CHUNKS <= chunk).is_some() {}
        self.unsaved.insert(chunk);
        self.events.push_back(event);
    }

    /// Takes out the events of the earlier parts of the same action, oldest first.
    fn take(&mut self, folds: &[ChangeNo]) -> Vec<Event> {
        let folds = BTreeSet::from_iter(folds);
        let Some(first) = folds.first().filter(|first| ***first <= self.newest) else {
            return Vec::new();
        };
        let reaches_first = |event: &Event| event.change.is_some_and(|change| change <= **first);
        let newer = self.events.split_off(self.events.iter().rposition(reaches_first).unwrap_or(0));
        let is_part = |event: &Event| event.change.is_some_and(|change| folds.contains(&change));
        let (parts, others): (Vec<_>, Vec<_>) = newer.into_iter().partition(is_part);
        self.events.extend(others);
        self.unsaved.extend(parts.iter().map(|event| event.serial / PER_CHUNK));
        parts
    }

    /// Makes `event` name all that `record` and its `earlier` parts deleted, a folder as one path.
    fn sum_deletes(&mut self, event: &mut Event, earlier: &[Event], record: &Record) {
        let mut paths = BTreeSet::new();
        for part in earlier {
            let own = || MemPath::from_relative(MemPath::strip_root(&part.path)?).ok();
            match part.change.and_then(|change| self.deleted.remove(&change)) {
                Some(more) if paths.is_empty() => paths = more,
                Some(more) => paths.extend(more),
                None => paths.extend(own()),
            }
        }
        for Step { path, .. } in record.steps.iter().filter(|step| step.is_version()) {
            paths.extract_if(path.inside(), |_| true).for_each(drop);
            paths.insert(path.clone());
        }
        if let Some(first) = paths.first() {
            (event.path, event.others) = (first.to_string(), paths.len() - 1);
        }
        self.deleted.insert(record.change, paths);
        if self.deleted.len() > OPEN_DELETES {
            self.deleted.pop_first();
        }
    }
}
