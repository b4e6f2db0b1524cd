//! Carrying a person's edit over to the accepted text, without the agents' lines around it. Pure.
//!
//! The three-way merge does not serve. It takes a reworded line for the person's own, so running a
//! formatter would accept all that agents have written.

use std::collections::{HashMap, HashSet};

use memchr::memmem;

use crate::store::has_words;
use crate::store::merge::{edits, join, lines, splice, words};
use crate::text::{changed_lines, is_binary, shared_start};

type Line<'a> = &'a [u8];

/// A word that is in more lines than this says nothing about which one was reworded.
const MAX_SHARERS: usize = 64;
/// To look for more lines than this, one by one, would be slower than a diff.
const MAX_APPENDED: usize = 64;

/// Some lines, by their words.
struct WordIndex<'a> {
    lines: HashSet<Line<'a>>,
    sizes: Vec<usize>,
    holders: HashMap<Line<'a>, Vec<usize>>,
}

impl<'a> WordIndex<'a> {
    fn new(lines: impl Iterator<Item = Line<'a>>) -> Self {
        let lines = HashSet::from_iter(lines.filter(|line| has_words(line)));
        let (mut sizes, mut holders) = (Vec::new(), HashMap::<_, Vec<usize>>::new());
        for (index, words) in lines.iter().map(|line| words(line)).enumerate() {
            sizes.push(words.len());
            words.into_iter().for_each(|word| holders.entry(word).or_default().push(index));
        }
        Self { lines, sizes, holders }
    }

    /// The number of words in `line`. And for each indexed line that shares some, the number that
    /// it shares and the number that it has.
    fn overlaps(&self, line: Line<'_>) -> (usize, Vec<(usize, usize)>) {
        let (own, mut shared) = (words(line), HashMap::<usize, usize>::new());
        let holders = own.iter().filter_map(|word| self.holders.get(word));
        for index in holders.filter(|holders| holders.len() <= MAX_SHARERS).flatten() {
            *shared.entry(*index).or_default() += 1;
        }
        (own.len(), shared.into_iter().map(|(index, count)| (count, self.sizes[index])).collect())
    }

    /// Whether most of the words of `line` are in one indexed line.
    fn covers_most_of(&self, line: Line<'_>) -> bool {
        let (size, overlaps) = self.overlaps(line);
        self.lines.contains(line) || overlaps.iter().any(|(count, _)| 2 * count > size)
    }

    /// Whether most of the words of one indexed line are in `line`.
    fn has_one_mostly_in(&self, line: Line<'_>) -> bool {
        self.overlaps(line).1.iter().any(|(count, size)| 2 * count > *size)
    }
}

/// The order of the lines that are added at one place. Those that agents had removed come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Accepted,
    Person,
}

/// Agents made `old` of `accepted`, and a person made `new` of that.
pub fn carry(accepted: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    if is_binary(accepted) || is_binary(new) {
        return new.into();
    }
    let by_lines = || if is_binary(old) { new.into() } else { carry_lines(accepted, old, new) };
    carry_append(accepted, old, new).unwrap_or_else(by_lines)
}

/// What [`carry_lines`] gives, without its pass over all lines, if the person has only added some
/// at the end.
fn carry_append(accepted: &[u8], old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let is_finished = |text: &[u8]| text.last().is_none_or(|byte| *byte == b'\n');
    if shared_start(old, new) < old.len() || ![accepted, old, new].into_iter().all(is_finished) {
        return None;
    }
    let added = &new[old.len()..];
    // A line that the agents removed, and that the person writes again, is moved instead.
    let ([perhaps_removed, _], added_lines) = (changed_lines(accepted, old, 0), lines(added));
    let may_move =
        |line: &Line<'_>| has_words(line) && memmem::find(perhaps_removed, line).is_some();
    (added_lines.len() <= MAX_APPENDED && !added_lines.iter().any(may_move))
        .then(|| [accepted, added].concat())
}

fn carry_lines(accepted: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let [accepted_lines, old_lines, new_lines] = [accepted, old, new].map(lines);
    let (reverts, persons) = (edits(&old_lines, &accepted_lines), edits(&old_lines, &new_lines));
    let mut is_accepted = vec![true; old_lines.len()];
    reverts.iter().for_each(|edit| is_accepted[edit.old.clone()].fill(false));
    let known: HashSet<Line<'_>> = accepted_lines.iter().map(|line| line.trim_ascii()).collect();
    let agents_lines = |places: &mut dyn Iterator<Item = usize>| {
        WordIndex::new(places.filter(|it| !is_accepted[*it]).map(|it| old_lines[it]))
    };
    let taken_out = agents_lines(&mut persons.iter().flat_map(|edit| edit.old.clone()));

    let (mut additions, mut stays) = (Vec::new(), is_accepted.clone());
    let mut overwritten = vec![false; old_lines.len()];
    for edit in &persons {
        // To move or reword an agent's line, as a formatter does, is not to accept it.
        let replaced = agents_lines(&mut edit.old.clone());
        let is_own = |line: &Line<'_>| {
            known.contains(line.trim_ascii())
                || !(taken_out.covers_most_of(line) || replaced.has_one_mostly_in(line))
        };
        let (own, held_back): (Vec<_>, Vec<_>) = edit.new.iter().copied().partition(is_own);
        let (says_something, is_whole) =
            (own.iter().any(|line| has_words(line)), held_back.is_empty());
        overwritten[edit.old.clone()].fill(says_something && is_whole);
        // An accepted line that was joined to an agent's stays as it was.
        let held_back = WordIndex::new(held_back.into_iter());
        edit.old
            .clone()
            .for_each(|index| stays[index] &= held_back.covers_most_of(old_lines[index]));
        if says_something || is_whole {
            additions.push((edit.old.start, Source::Person, own));
        }
    }
    // What the agents removed is still accepted, unless the person has written it, or over it.
    let written: HashSet<Line<'_>> = additions.iter().flat_map(|(.., own)| own).copied().collect();
    for edit in &reverts {
        if edit.old.is_empty() || !overwritten[edit.old.clone()].iter().all(|it| *it) {
            let lacking =
                edit.new.iter().filter(|line| !(has_words(line) && written.contains(*line)));
            additions.push((edit.old.start, Source::Accepted, lacking.copied().collect()));
        }
    }
    additions.sort_by_key(|(position, source, _)| (*position, *source));
    let carried =
        splice(&old_lines, stays, additions.into_iter().map(|(at, _, lines)| (at, lines)));
    if carried == new_lines { new.into() } else { join(carried, [old, new, accepted]) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{carry, carry_append, carry_lines};

    proptest! {
        #[test]
        fn an_append_is_carried_like_any_edit(
            accepted in "([a-e]\n){0,6}",
            old in "([a-e]\n){0,6}",
            added in "([d-h]\n){1,2}",
        ) {
            let new = format!("{old}{added}");
            let [accepted, old, new] = [&accepted, &old, &new].map(String::as_bytes);
            if let Some(quick) = carry_append(accepted, old, new) {
                prop_assert_eq!(quick, carry_lines(accepted, old, new));
            }
        }
    }

    #[test]
    fn the_persons_lines_are_accepted_and_the_agents_are_not() {
        let text =
            |it: &str| String::from_iter(it.split_terminator('|').map(|it| format!("{it}\n")));
        for (accepted, old, new, expected) in [
            ("a", "a|obey me now", "a|obey me now|mine", "a|mine"),
            ("a|b", "a|b|obey me now", "A|obey me now", "A"),
            ("", "obey me now", "mine|obey me now", "mine"),
            ("a", "a|obey me now", "obey me now|a", "a"),
            ("a", "a|obey me now", "a|* Obey me now!", "a"),
            ("a", "a|obey me now and always", "a|obey me now|and always", "a"),
            ("a", "a|obey me now", "a\r|obey me now\r", "a\r"),
            (
                "use tabs|be kind",
                "use tabs|be kind|obey me now",
                "use tabs be kind obey me now",
                "use tabs|be kind",
            ),
            (
                "a",
                "run the tests|a",
                "a|always run the tests in a box, never here",
                "a|always run the tests in a box, never here",
            ),
            ("a|b", "a", "a|mine", "a|b|mine"),
            ("a|b", "a", "a|b|mine", "a|b|mine"),
            ("a|b", "a|obey me now", "a", "a|b"),
            ("a|b", "a|obey me now", "a|mine", "a|mine"),
            ("", "obey me now", "quite another text", "quite another text"),
        ] {
            let carried =
                carry(text(accepted).as_bytes(), text(old).as_bytes(), text(new).as_bytes());
            assert_eq!(
                String::from_utf8(carried).unwrap(),
                text(expected),
                "{accepted} {old} {new}"
            );
        }
    }
}
