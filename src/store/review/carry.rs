//! Carrying a person's edit over to the accepted text, without the agents' lines around it. Pure.

use std::collections::{HashMap, HashSet};

use crate::store::has_words;
use crate::store::merge::{edits, join, lines};

type Line<'a> = &'a [u8];

/// A word that is in more lines than this says nothing about which one was reworded.
const MAX_SHARERS: usize = 64;

fn words(line: Line<'_>) -> HashSet<Line<'_>> {
    let words = line.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect()
}

/// The agents' lines that an edit took out. To move or reword one, as a formatter does, is not to
/// accept it.
struct Displaced<'a> {
    lines: HashSet<Line<'a>>,
    sizes: Vec<usize>,
    holders: HashMap<Line<'a>, Vec<usize>>,
}

impl<'a> Displaced<'a> {
    fn new(lines: HashSet<Line<'a>>) -> Self {
        let (mut sizes, mut holders) = (Vec::new(), HashMap::<_, Vec<usize>>::new());
        for (index, words) in lines.iter().map(|line| words(line)).enumerate() {
            sizes.push(words.len());
            words.into_iter().for_each(|word| holders.entry(word).or_default().push(index));
        }
        Self { lines, sizes, holders }
    }

    /// Whether `line` and one of them have most of the words of the shorter in common.
    fn resembles(&self, line: Line<'_>) -> bool {
        let (own, mut shared) = (words(line), HashMap::<usize, usize>::new());
        let holders = own.iter().filter_map(|word| self.holders.get(word));
        for index in holders.filter(|holders| holders.len() <= MAX_SHARERS).flatten() {
            *shared.entry(*index).or_default() += 1;
        }
        self.lines.contains(line)
            || shared.into_iter().any(|(index, count)| 2 * count > own.len().min(self.sizes[index]))
    }
}

/// Agents made `old` of `accepted`, and a person made `new` of that.
pub fn carry(accepted: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    if [accepted, old, new].iter().any(|text| text.contains(&0)) {
        return new.into();
    }
    let [accepted_lines, old_lines, new_lines] = [accepted, old, new].map(lines);
    let (reverts, persons) = (edits(&old_lines, &accepted_lines), edits(&old_lines, &new_lines));
    let mut stays = vec![true; old_lines.len()];
    reverts.iter().for_each(|edit| stays[edit.old.clone()].fill(false));
    let known: HashSet<Line<'_>> = accepted_lines.iter().map(|line| line.trim_ascii()).collect();
    let taken_out = persons.iter().flat_map(|edit| edit.old.clone()).filter(|index| !stays[*index]);
    let displaced =
        Displaced::new(taken_out.map(|it| old_lines[it]).filter(|it| has_words(it)).collect());

    let (mut additions, mut overwritten) = (Vec::new(), vec![false; old_lines.len()]);
    for edit in &persons {
        let is_own =
            |line: &Line<'_>| known.contains(line.trim_ascii()) || !displaced.resembles(line);
        let own = Vec::from_iter(edit.new.iter().copied().filter(is_own));
        let says_something = own.iter().any(|line| has_words(line));
        overwritten[edit.old.clone()].fill(says_something && own.len() == edit.new.len());
        stays[edit.old.clone()].fill(false);
        if says_something || own.len() == edit.new.len() {
            additions.push((edit.old.start, 1, own));
        }
    }
    // What the agents removed is still accepted, unless the person has written it, or over it.
    let written: HashSet<Line<'_>> = additions.iter().flat_map(|(.., own)| own).copied().collect();
    for edit in &reverts {
        if edit.old.is_empty() || !overwritten[edit.old.clone()].iter().all(|it| *it) {
            let lacking =
                edit.new.iter().filter(|line| !(has_words(line) && written.contains(*line)));
            additions.push((edit.old.start, 0, lacking.copied().collect()));
        }
    }
    additions.sort_by_key(|(position, side, _)| (*position, *side));
    let (mut carried, mut additions) = (Vec::new(), additions.into_iter().peekable());
    let kept = old_lines.iter().zip(stays).map(|(line, stays)| stays.then_some(*line));
    for (position, line) in kept.chain([None]).enumerate() {
        while let Some((.., lines)) = additions.next_if(|(at, ..)| *at == position) {
            carried.extend(lines);
        }
        carried.extend(line);
    }
    if carried == new_lines { new.into() } else { join(carried, [old, new, accepted]) }
}

#[cfg(test)]
mod tests {
    use super::carry;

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
