//! After a crash: what the plain files may still hold, and which of that a person has edited.

use std::collections::HashMap;

use super::disk;
use super::edit::{Edit, Gone};
use super::plain::{Found, Plain, agrees, body};
use super::worker::Worker;
use crate::store::{Body, Commit, MemPath, Result, Time};

/// How the tree has moved on from some known state of the disk.
#[derive(Default)]
pub struct Lag {
    /// What each path has held since, oldest first, without what it holds now.
    pub states: HashMap<MemPath, Vec<Option<Plain>>>,
    /// Each rename's old and new path, in order.
    renames: Vec<(MemPath, MemPath)>,
}

impl Lag {
    pub fn add(&mut self, commit: Commit) {
        for step in commit.record.steps.into_iter().filter(|step| !step.path.is_root()) {
            self.renames.extend(step.from.map(|from| (from, step.path.clone())));
            let (before, after) = (step.before.map(Plain::from), step.after.map(Plain::from));
            if !agrees(after, before) {
                self.states.entry(step.path).or_default().push(before);
            }
        }
    }

    pub fn has_held(&self, path: &MemPath, held: Body) -> bool {
        self.states.get(path).into_iter().flatten().any(|state| body(*state) == Some(held))
    }

    /// Where the file that was last at `path` has been moved to.
    fn destination(&self, path: &MemPath) -> Option<&MemPath> {
        let last = self.renames.iter().rposition(|(from, _)| from == path)?;
        let mut now = &self.renames[last].1;
        for (from, to) in &self.renames[last + 1..] {
            if from == now {
                now = to;
            }
        }
        Some(now)
    }
}

/// The lag if only the daemon died, so that all that it wrote until `time` is there.
pub struct LagSinceWrite {
    pub lag: Lag,
    pub time: Time,
}

impl Worker {
    /// The lag that holds for `path` if someone has changed it, or removed it, since our last write.
    /// What a power cut leaves is older than that.
    pub fn lag_before_edit<'a>(
        &self,
        path: &MemPath,
        since_write: &'a LagSinceWrite,
    ) -> Option<&'a Lag> {
        let nearest = path.ancestors().find_map(|path| self.disk.stat(&path))?;
        (disk::ctime(&nearest) > since_write.time).then_some(&since_write.lag)
    }

    /// Notes the version that the person who made `found` started from, so that it is merged.
    pub fn note_base(&mut self, path: &MemPath, found: &Found, lag: &Lag) {
        let Some(states) = lag.states.get(path) else { return };
        let distance = |state: Option<Plain>| match body(state) {
            Some(Body::File(content)) => {
                Some(distance(&self.store.read_uncached(content).ok()?, &found.bytes))
            }
            // A text without a line end is one value, and not lines to add to another's.
            None if found.bytes.contains(&b'\n') => Some(distance(b"", &found.bytes)),
            _ => None,
        };
        // Of equals the oldest, since that drops the fewest of the agent's lines.
        let states = states.iter().copied().chain([self.ledger.sides(path).wanted]);
        let rated = states.filter_map(|state| Some((distance(state)?, state)));
        if let Some((_, base)) = rated.min_by_key(|(distance, _)| *distance) {
            self.record(path, base);
        }
    }

    /// Takes an edit to a file that was renamed meanwhile to its new name. Says whether it did.
    pub fn follow_rename(&mut self, path: &MemPath, lag: &Lag) -> Result<bool> {
        let is_file = |plain| matches!(body(plain), Some(Body::File(_)));
        let sides = self.ledger.sides(path);
        if sides.wanted.is_none()
            && is_file(sides.known)
            && let Some(new) = lag.destination(path)
            && is_file(self.ledger.sides(new).wanted)
            && let Ok(Some(found)) = self.disk.read(path)
            && is_file(Some(found.plain))
        {
            let edit = Edit { path: new.clone(), base: sides.known, found };
            self.commit(|stage| stage.edit(&edit, &Gone::default()))?;
            self.record(path, Some(edit.found.plain));
            return Ok(true);
        }
        Ok(false)
    }
}

/// How many lines only one of the texts has.
fn distance(one: &[u8], other: &[u8]) -> usize {
    let mut surplus: HashMap<&[u8], isize> = HashMap::new();
    for (text, sign) in [(one, 1), (other, -1)] {
        for line in text.split_inclusive(|byte| *byte == b'\n') {
            *surplus.entry(line.trim_ascii_end()).or_default() += sign;
        }
    }
    surplus.values().map(|count| count.unsigned_abs()).sum()
}
