//! About how many bytes go when a record is pruned, before compression.

use std::collections::HashSet;

use crate::store::{Content, Record, Step};

/// About what a record, and each step in it, takes on disk besides its path.
const RECORD_BYTES: u64 = 60;
const STEP_BYTES: u64 = 160;

/// Weighs records in their order.
#[derive(Default)]
pub struct Weigher {
    /// The contents that records of format 1 have replaced. Those records do not say what they reuse.
    left: HashSet<Content>,
}

impl Weigher {
    /// It is below zero for a record that makes an old text live again.
    pub fn weigh(&mut self, record: &Record) -> i64 {
        let paths = record.steps.iter().map(|step| STEP_BYTES + step.path.relative().len() as u64);
        let leaving = record.leaving();
        let reused = record.reused.unwrap_or_else(|| {
            let back = record.arriving().into_iter().filter(|content| self.left.remove(content));
            let back: u64 = back.map(|content| content.size).sum();
            let twice = leaving.iter().filter(|content| !self.left.insert(**content));
            back + twice.map(|content| content.size).sum::<u64>()
        });
        let own = RECORD_BYTES + paths.chain(leaving.iter().map(|it| it.size)).sum::<u64>();
        own.cast_signed() - reused.cast_signed()
    }
}

/// The bytes of the scratch files that `record` replaces or removes.
pub fn dropped_scratch(record: &Record) -> u64 {
    let dropped = |step: &Step| {
        let old = step.before.filter(|entry| entry.scratch)?;
        step.after.is_none_or(|new| new.body != old.body).then(|| old.size())
    };
    record.steps.iter().filter_map(dropped).sum()
}
