//! Telling the lines that an edit reworded from those that it added. Pure.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::lines::{Edit, Line, words};

/// Comparing each old line with each new one stops at this many pairs.
const MAX_PAIRS: usize = 100_000;

/// How well `new` passes for a rewording of `old`, if at all: first by how much of that it keeps,
/// and then by how little it adds.
fn likeness(old: &HashSet<&[u8]>, new: &HashSet<&[u8]>) -> Option<(usize, Reverse<usize>)> {
    let shared = old.intersection(new).count();
    (shared > 0 && 2 * shared >= old.len()).then_some((shared, Reverse(new.len())))
}

/// Whether `new` keeps at least half of the words of `old`.
pub fn resembles(old: Line<'_>, new: Line<'_>) -> bool {
    likeness(&words(old), &words(new)).is_some()
}

/// For each new line of `hunk`, the line of `base` that it rewords, unless it is an addition.
/// If no lines share words, they are paired by position, but only those of the base that
/// `may_pair_by_position` picks.
pub fn rewordings(
    base: &[Line<'_>],
    hunk: &Edit<'_>,
    may_pair_by_position: impl Fn(usize) -> bool,
) -> Vec<Option<usize>> {
    let (mut sources, mut has_alike) = (vec![None; hunk.new.len()], false);
    if hunk.old.len() * hunk.new.len() <= MAX_PAIRS {
        let new_words = Vec::from_iter(hunk.new.iter().map(|line| words(line)));
        for old in hunk.old.clone() {
            let old_words = words(base[old]);
            let free = (0..sources.len()).filter(|new| sources[*new].is_none());
            let rated = free.filter_map(|new| Some((likeness(&old_words, &new_words[new])?, new)));
            let mut rated = Vec::from_iter(rated);
            rated.sort_unstable();
            has_alike |= !rated.is_empty();
            // Of two that fit equally well, either may be the addition.
            match rated[..] {
                [.., (second, _), (best, _)] if second == best => {}
                [.., (_, new)] => sources[new] = Some(old),
                [] => {}
            }
        }
    }
    // Without shared words, a hunk of unchanged length is taken to reword its lines in order.
    if !has_alike && hunk.old.len() == hunk.new.len() {
        return hunk.old.clone().map(|old| may_pair_by_position(old).then_some(old)).collect();
    }
    sources
}
