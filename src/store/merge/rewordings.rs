//! Telling the lines that an edit reworded from those that it added. Pure.

use std::collections::HashSet;

use super::lines::{Edit, Line, words};

/// Comparing each old line with each new one stops at this many pairs.
const MAX_PAIRS: usize = 100_000;

/// The share of their words that two lines have in common, in thousandths.
fn likeness(one: &HashSet<Line<'_>>, other: &HashSet<Line<'_>>) -> usize {
    2000 * one.intersection(other).count() / (one.len() + other.len()).max(1)
}

/// For each new line of `hunk`, the line of `base` that it rewords, unless it is an addition.
pub fn rewordings(base: &[Line<'_>], hunk: &Edit<'_>) -> Vec<Option<usize>> {
    let mut pairs = Vec::new();
    if hunk.old.len() * hunk.new.len() <= MAX_PAIRS {
        let new_words = Vec::from_iter(hunk.new.iter().map(|line| words(line)));
        for old in hunk.old.clone() {
            let old_words = words(base[old]);
            let rated = new_words.iter().map(|it| likeness(&old_words, it)).enumerate();
            pairs.extend(rated.filter(|(_, it)| *it >= 500).map(|(new, it)| (1000 - it, old, new)));
        }
    }
    // With no words to go by, as many lines as before stand for those, one by one.
    if pairs.is_empty() && hunk.old.len() == hunk.new.len() {
        return hunk.old.clone().map(Some).collect();
    }
    pairs.sort_unstable();
    let (mut sources, mut taken) = (vec![None; hunk.new.len()], HashSet::new());
    for (_, old, new) in pairs {
        if sources[new].is_none() && taken.insert(old) {
            sources[new] = Some(old);
        }
    }
    sources
}
