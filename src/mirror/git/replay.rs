//! Telling a new change from one that arrives a second time. Pure.
//!
//! The memories are the same on every branch, so one change gets committed on several, and a
//! rebase or a squash copies it too. If it was taken and then undone here, its copy must not
//! count. A revert must. They differ in how often the line has come and gone before: a copy has
//! seen no more of that than the commits that were taken.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::combine::{Texts, words};
use crate::mirror::parse::Section;
use crate::store::{Bytes, MemPath, has_words};

/// That a memory has this line or, with `None`, that it exists.
pub type Fact<'a> = (&'a MemPath, Option<&'a [u8]>);

/// A version of the mirror.
pub struct Node {
    /// None if it has no section that can be read.
    pub section: Option<Section>,
    /// Earlier nodes.
    pub parents: Vec<usize>,
    pub is_taken: bool,
}

/// Looks facts up in a section, and splits only the memories that are asked about.
pub struct Facts<'a> {
    section: &'a Section,
    lines: HashMap<&'a MemPath, HashSet<&'a [u8]>>,
}

impl<'a> Facts<'a> {
    pub fn of(section: &'a Section) -> Self {
        Self { section, lines: HashMap::new() }
    }

    /// None if the section does not say.
    pub fn holds(&mut self, (path, line): Fact<'a>) -> Option<bool> {
        let Some(text) = self.section.text(path) else {
            return (!self.section.hides(path)).then_some(false);
        };
        let lines = self.lines.entry(path).or_insert_with(|| words(text.as_bytes()));
        Some(line.is_none_or(|line| lines.contains(line)))
    }
}

/// The facts that differ between `base` and `new`, and are not yet so in `live`.
pub fn contested<'a>(base: &'a Texts, new: &'a Texts, live: &Texts) -> Vec<Fact<'a>> {
    let mut facts = Vec::new();
    for path in base.keys().chain(new.keys().filter(|path| !base.contains_key(*path))) {
        let lines = |texts: &'a Texts| texts.get(path).map(|text| words(text)).unwrap_or_default();
        let (before, after) = (lines(base), lines(new));
        let now = live.get(path).map(|text| words(text)).unwrap_or_default();
        let changed = before.symmetric_difference(&after);
        let changed = changed.filter(|line| after.contains(*line) != now.contains(*line));
        facts.extend(changed.map(|line| (path, Some(*line))));
        let exists = |texts: &Texts| texts.contains_key(path);
        facts.extend(
            (exists(base) != exists(new) && exists(new) != exists(live)).then_some((path, None)),
        );
    }
    facts
}

/// How often a fact has turned as of a node, given that of its parents. It holds after odd counts.
fn turns(parents: &[u32], holds: Option<bool>) -> u32 {
    let most = parents.iter().copied().max().unwrap_or(0);
    match holds {
        Some(holds) if holds != (most % 2 == 1) => {
            // A merge that sides with a parent who knew less is git's doing, not a decision.
            let inherited = parents.iter().any(|count| *count > 0 && (count % 2 == 1) == holds);
            most + u32::from(!inherited)
        }
        _ => most,
    }
}

/// For each fact, whether the nodes still to be taken have seen it turn no more often than the rest.
pub fn repeated<'a>(facts: &[Fact<'a>], nodes: &'a [Node]) -> Vec<bool> {
    let mut counts: Vec<Vec<u32>> = Vec::new();
    let (mut taken, mut incoming) = (vec![0; facts.len()], vec![0; facts.len()]);
    for node in nodes {
        let mut lookup = node.section.as_ref().map(Facts::of);
        let count = |(index, fact): (usize, &Fact<'a>)| {
            let parents = Vec::from_iter(node.parents.iter().map(|parent| counts[*parent][index]));
            turns(&parents, lookup.as_mut().and_then(|lookup| lookup.holds(*fact)))
        };
        let own = Vec::from_iter(facts.iter().enumerate().map(count));
        let most = if node.is_taken { &mut taken } else { &mut incoming };
        most.iter_mut().zip(&own).for_each(|(most, own)| *most = *own.max(most));
        counts.push(own);
    }
    taken
        .into_iter()
        .zip(incoming)
        .map(|(taken, incoming)| (1..=taken).contains(&incoming))
        .collect()
}

/// `new` as it would be if the `repeats` had stayed as in `base`.
pub fn without(base: &Texts, new: &Texts, repeats: &HashSet<Fact<'_>>) -> Texts {
    let mut result = new.clone();
    for path in HashSet::<&MemPath>::from_iter(repeats.iter().map(|(path, _)| *path)) {
        let whole = repeats.contains(&(path, None));
        let text = match (base.get(path), new.get(path)) {
            (old, None) => old.filter(|_| whole).cloned(),
            (old, Some(new)) => {
                let is_repeat = |line: &[u8]| repeats.contains(&(path, Some(line)));
                let text = without_lines(old.map_or(&[], |old| old), new, is_repeat);
                Some(text).filter(|text| !whole || has_words(text))
            }
        };
        match text {
            Some(text) => result.insert(path.clone(), text),
            None => result.remove(path),
        };
    }
    result
}

fn without_lines(old: &[u8], new: &[u8], is_repeat: impl Fn(&[u8]) -> bool) -> Bytes {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split(|byte| *byte == b'\n')));
    let mut lines: Vec<&[u8]> = Vec::new();
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, removed, added) = op.as_tag_tuple();
        let (removed, added) = (&old[removed], &new[added]);
        let mut said = removed.iter().chain(added).filter(|line| has_words(line)).peekable();
        if tag == DiffTag::Equal || (said.peek().is_some() && said.all(|line| is_repeat(line))) {
            // Whole, with the blank lines and fences that came with the words.
            lines.extend(removed);
        } else {
            lines.extend(removed.iter().filter(|line| is_repeat(line)));
            lines.extend(added.iter().filter(|line| !is_repeat(line)));
        }
    }
    lines.join(&b'\n').into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mirror::parse::Block;

    /// Whether a line counts as repeated, in a history of `(has the line, parents, is taken)`.
    fn is_repeat(history: &[(bool, &[usize], bool)]) -> bool {
        let path = MemPath::root().child("a.md");
        let node = |&(has, parents, is_taken): &(bool, &[usize], bool)| {
            let block = Block { text: if has { "line" } else { "" }.into(), line: 1 };
            let section = Section { blocks: [(path.clone(), block)].into(), ..Section::default() };
            Node { section: Some(section), parents: parents.into(), is_taken }
        };
        repeated(&[(&path, Some(b"line"))], &Vec::from_iter(history.iter().map(node)))[0]
    }

    #[test]
    fn a_squash_or_a_second_branch_repeats_and_a_revert_does_not() {
        let (start, added) = ((false, &[][..], true), (true, &[0][..], true));
        let removed = (false, &[1][..], true);
        assert!(!is_repeat(&[start, (true, &[0], false)]), "a new line");
        assert!(is_repeat(&[start, added, (true, &[0], false)]), "a squash");
        assert!(!is_repeat(&[start, added, removed, (true, &[2], false)]), "a revert");
        let side = (true, &[0][..], false);
        assert!(is_repeat(&[start, added, removed, side, (true, &[2, 3], false)]), "a merge");
        assert!(!is_repeat(&[start, added, (false, &[1, 0], false)]), "dropped in a merge");
    }
}
