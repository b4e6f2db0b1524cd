//! A run of removals, such as `rm -r` or `git clean` makes. It reaches us in several rounds, and
//! only its end says what it was: the removal of one folder, or of the plain files as a whole.
//! Unlike the mount, no event names a process, so only a pause tells one run from the next.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use crate::store::{ChangeNo, Entry, MemPath};

/// A run ends when nothing was removed for this long.
const GAP: Duration = Duration::from_millis(750);

/// What one change removed.
pub type Removed = Vec<(MemPath, Entry)>;

#[derive(Default)]
pub struct DeleteRun {
    rounds: Vec<Round>,
    pub ends: Option<Instant>,
}

pub struct Round {
    pub change: ChangeNo,
    pub removed: Removed,
    /// It did nothing else, so it can be folded into another change.
    pub only_removes: bool,
}

impl DeleteRun {
    /// Adds a change, which has taken in the earlier ones in `folded`.
    pub fn add(&mut self, mut round: Round, folded: &[ChangeNo]) {
        if !round.removed.is_empty() {
            self.ends = Some(Instant::now() + GAP);
        }
        for earlier in self.rounds.extract_if(.., |earlier| folded.contains(&earlier.change)) {
            round.removed.extend(earlier.removed);
        }
        if !round.removed.is_empty() {
            self.rounds.push(round);
        }
    }

    /// Call only when no removal is waiting to be read, so that our own delays never split a run.
    pub fn expire(&mut self) {
        if self.ends.is_some_and(|ends| ends <= Instant::now()) {
            *self = Self::default();
        }
    }

    /// All that it has removed.
    pub fn removed(&self) -> BTreeMap<MemPath, Entry> {
        self.rounds.iter().flat_map(|round| round.removed.iter().cloned()).collect()
    }

    /// Its changes that did nothing but remove.
    pub fn foldable(&self) -> impl Iterator<Item = ChangeNo> {
        self.rounds.iter().filter(|round| round.only_removes).map(|round| round.change)
    }

    /// The changes that began to empty the folders among `removed`.
    pub fn leading_to(&self, removed: &Removed) -> Vec<ChangeNo> {
        let folders = removed.iter().filter(|(_, entry)| entry.is_folder());
        let folders: HashSet<&str> = folders.map(|(path, _)| path.relative()).collect();
        let leads = |round: &&Round| {
            round.only_removes && round.removed.iter().any(|it| folders.contains(it.0.split().0))
        };
        self.rounds.iter().filter(leads).map(|round| round.change).collect()
    }
}
