//! The places where a merge has kept two texts for the same lines, until someone changes one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{MemPath, Result, Store, View, fingerprint, worded_lines};

const NOTE: &str = "clashes@";

/// The order of the fields is part of the store's format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Conflict {
    pub path: MemPath,
    /// The fingerprints of a line of each side. None if the whole file is one side's.
    lines: Option<[u64; 2]>,
}

fn print(line: &[u8]) -> u64 {
    fingerprint(0, &line.trim_ascii())
}

impl Conflict {
    pub(super) fn whole(path: &MemPath) -> Self {
        Self { path: path.clone(), lines: None }
    }

    /// Where, in `merged`, a line that only one side has follows one that only the other has.
    pub(super) fn between(path: &MemPath, merged: &[u8], sides: [&[u8]; 2]) -> Vec<Self> {
        let [one, other] = sides.map(worded_lines);
        let side_of = |line: &[u8]| (one.contains(line), other.contains(line));
        let lines =
            merged.split(|byte| *byte == b'\n').filter(|line| side_of(line) != (false, false));
        let lines = Vec::from_iter(lines);
        let meet = |pair: &&[&[u8]]| {
            matches!(
                (side_of(pair[0]), side_of(pair[1])),
                ((true, false), (false, true)) | ((false, true), (true, false))
            )
        };
        let conflict = |pair: &[&[u8]]| Self {
            path: path.clone(),
            lines: Some([print(pair[0]), print(pair[1])]),
        };
        lines.windows(2).filter(meet).map(conflict).collect()
    }

    /// The number of its first line, if both texts are still there.
    fn line(&self, store: &Store) -> Option<usize> {
        let content = store.tree().memory(&self.path)?.content()?;
        let Some([first, second]) = self.lines else { return Some(1) };
        let prints =
            Vec::from_iter(store.contents.read(content).ok()?.split(|it| *it == b'\n').map(print));
        Some(prints.iter().position(|it| *it == first).filter(|_| prints.contains(&second))? + 1)
    }
}

impl Store {
    /// Those that are not mended yet, each with its line.
    pub fn open_conflicts(&self) -> Vec<(Conflict, usize)> {
        let all: Vec<Conflict> = self.note(NOTE).ok().flatten().unwrap_or_default();
        all.into_iter().filter_map(|it| it.line(self).map(|line| (it, line))).collect()
    }

    /// Also forgets those that were mended. Call it as the writer.
    pub(super) fn remember_conflicts(&self, new: &[Conflict]) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let open = self.open_conflicts().into_iter().map(|(conflict, _)| conflict);
        self.set_note(NOTE, &BTreeSet::from_iter(open.chain(new.iter().cloned())))
    }
}
