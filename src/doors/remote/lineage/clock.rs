//! Version vectors, which say what a copy of a memory has seen. Pure.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One thing that one writer did to one memory.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Dot {
    pub writer: u64,
    pub count: u32,
}

/// The last count of each writer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clock(BTreeMap<u64, u32>);

impl Clock {
    pub fn has_seen(&self, dot: Dot) -> bool {
        dot.count <= self.0.get(&dot.writer).copied().unwrap_or(0)
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|(&writer, &count)| self.has_seen(Dot { writer, count }))
    }

    pub fn absorb(&mut self, other: &Self) {
        for (writer, count) in &other.0 {
            let own = self.0.entry(*writer).or_default();
            *own = (*own).max(*count);
        }
    }

    pub fn tick(&mut self, writer: u64) -> Dot {
        let count = self.0.entry(writer).or_default();
        *count = count.saturating_add(1);
        Dot { writer, count: *count }
    }
}

/// A value, with the dot that set it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dotted<T> {
    pub value: T,
    pub dot: Dot,
}

impl<T: Clone + Ord> Dotted<T> {
    /// The one that was set with the other in view. If neither was, the greater.
    pub fn later([ours, theirs]: [&Self; 2], [our_clock, their_clock]: [&Clock; 2]) -> Self {
        match (our_clock.has_seen(theirs.dot), their_clock.has_seen(ours.dot)) {
            (true, false) => ours.clone(),
            (false, false) if ours.value > theirs.value => ours.clone(),
            _ => theirs.clone(),
        }
    }
}
