//! The places where a merge has kept two texts for the same lines, until someone changes one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::store::{MemPath, Result, Store, View, fingerprint, worded_lines};

const NOTE: &str = "clashes@";

/// The order of the fields is part of the store's format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Clash {
    pub path: MemPath,
    /// The fingerprints of a line of each side. None if the whole file is one side's.
    lines: Option<[u64; 2]>,
}

fn print(line: &[u8]) -> u64 {
    fingerprint(0, &line.trim_ascii())
}

impl Clash {
    pub fn whole(path: &MemPath) -> Self {
        Self { path: path.clone(), lines: None }
    }

    /// Where, in `merged`, a line that only one side has follows one that only the other has.
    pub fn between(path: &MemPath, merged: &[u8], sides: [&[u8]; 2]) -> Vec<Self> {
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
        let clash = |pair: &[&[u8]]| Self {
            path: path.clone(),
            lines: Some([print(pair[0]), print(pair[1])]),
        };
        lines.windows(2).filter(meet).map(clash).collect()
    }

    /// The number of its first line, if both texts are still there.
    fn line(&self, store: &Store) -> Option<usize> {
        let content = store.tree().memory(&self.path)?.content()?;
        let Some([first, second]) = self.lines else { return Some(1) };
        let prints =
            Vec::from_iter(store.contents.read(content).ok()?.split(|it| *it == b'\n').map(print));
        Some(prints.iter().position(|it| *it == first).filter(|_| prints.contains(&second))? + 1)
    }

    /// Those that are not mended yet, each with its line.
    pub fn open(store: &Store) -> Vec<(Self, usize)> {
        let all: Vec<Self> = store.note(NOTE).ok().flatten().unwrap_or_default();
        all.into_iter().filter_map(|clash| clash.line(store).map(|line| (clash, line))).collect()
    }

    /// Also forgets those that were mended.
    pub fn remember(store: &Store, new: Vec<Self>) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let all =
            BTreeSet::from_iter(Self::open(store).into_iter().map(|(clash, _)| clash).chain(new));
        store.set_note(NOTE, &all)
    }
}
