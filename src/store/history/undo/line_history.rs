//! A text as it would be without one actor's edits. Pure.
//!
//! It follows each line through the versions, and keeps in place those that the actor removed.

use std::collections::{HashMap, HashSet};

use crate::store::contents::LineChange;
use crate::store::has_words;
use crate::store::merge::{edits, join, lines};

#[derive(Default)]
struct Line {
    text: Vec<u8>,
    /// The actor wrote it, and nobody else has.
    is_actors: bool,
    /// The actor removed it. It is in no version from then on, but it will come back.
    is_hidden: bool,
}

pub struct LineHistory {
    lines: Vec<Line>,
    /// How many of them are not hidden, and so are in the last version.
    shown_count: usize,
    /// What the lines say that are hidden, or have been.
    once_hidden: HashSet<Vec<u8>>,
    first: Vec<u8>,
    /// The lines that others have written in place of the actor's.
    rewritten: HashSet<Vec<u8>>,
    /// Every line that the actor wrote. One that an undo or a checkout brings back is still the actor's.
    written: HashSet<Vec<u8>>,
}

impl LineHistory {
    pub fn new(text: &[u8]) -> Self {
        let line = |text: &[u8]| Line { text: text.into(), is_actors: false, is_hidden: false };
        let lines = Vec::from_iter(lines(text).into_iter().map(line));
        let (once_hidden, rewritten, written) = Default::default();
        Self {
            shown_count: lines.len(),
            lines,
            once_hidden,
            first: text.into(),
            rewritten,
            written,
        }
    }

    /// The place in `lines` of the last version's line with this index, or else their end.
    fn place_of(&self, index: usize) -> usize {
        let mut shown = (0..self.lines.len()).filter(|place| !self.lines[*place].is_hidden);
        let found = match self.shown_count.checked_sub(index + 1) {
            Some(from_end) if from_end < index => shown.nth_back(from_end),
            Some(_) => shown.nth(index),
            None => None,
        };
        found.unwrap_or(self.lines.len())
    }

    /// Takes the next version, which is the actor's work or someone else's.
    pub fn add(&mut self, change: &LineChange, by_actor: bool) {
        let (old, new) = (lines(&change.left), lines(&change.reached));
        let edits = edits(&old, &new);
        let changed =
            self.place_of(change.first_line)..self.place_of(change.first_line + old.len());
        let shown = Vec::from_iter(changed.clone().filter(|it| !self.lines[*it].is_hidden));
        // A hidden line that is written again may be anywhere.
        let rewrites_hidden_line =
            edits.iter().flat_map(|edit| edit.new).any(|it| self.once_hidden.contains(*it));
        let affected = if rewrites_hidden_line { 0..self.lines.len() } else { changed.clone() };
        let removed: HashSet<usize> =
            edits.iter().flat_map(|edit| &shown[edit.old.clone()]).copied().collect();
        // A line that is moved, or written again, is the same line.
        let mut absent: HashMap<&[u8], Vec<usize>> = HashMap::new();
        for (index, line) in affected.clone().map(|index| (index, &self.lines[index])).rev() {
            if (line.is_hidden || removed.contains(&index)) && has_words(&line.text) {
                absent.entry(&line.text).or_default().push(index);
            }
        }
        let (mut added, mut moved) = (HashMap::<usize, Vec<Line>>::new(), HashSet::new());
        let mut fresh = Vec::new();
        for edit in &edits {
            let place = shown.get(edit.old.end).copied().unwrap_or(changed.end);
            for text in edit.new {
                let same = absent.get_mut(text).and_then(Vec::pop);
                moved.extend(same);
                let is_back = self.written.contains(*text);
                if same.is_none() && !is_back {
                    fresh.push((*text, &shown[edit.old.clone()]));
                }
                let is_actors =
                    same.map_or(by_actor || is_back, |index| self.lines[index].is_actors);
                if is_actors && has_words(text) {
                    self.written.insert(text.to_vec());
                }
                let line = Line { text: text.to_vec(), is_actors, is_hidden: false };
                added.entry(place).or_default().push(line);
            }
        }
        let fresh_count = fresh.len();
        for (text, replaced) in fresh.into_iter().filter(|(text, _)| !by_actor && has_words(text)) {
            let mut replaced =
                replaced.iter().filter(|it| !moved.contains(it)).map(|it| &self.lines[*it]);
            let is_contested = |line: &Line| line.is_actors || self.rewritten.contains(&line.text);
            if replaced.any(|line| is_contested(line) && has_words(&line.text)) {
                self.rewritten.insert(text.into());
            }
        }
        // An undo of an undo is the actor's work again.
        let by_actor = by_actor
            || (fresh_count == 0
                && added.values().flatten().any(|line| line.is_actors)
                && moved.is_empty());
        let mut rebuilt = Vec::new();
        for index in affected.clone() {
            rebuilt.extend(added.remove(&index).unwrap_or_default());
            let (mut line, is_removed) =
                (std::mem::take(&mut self.lines[index]), removed.contains(&index));
            if moved.contains(&index) || (is_removed && (line.is_actors || !by_actor)) {
                continue;
            } else if is_removed {
                line.is_hidden = true;
                self.once_hidden.extend(has_words(&line.text).then(|| line.text.clone()));
            }
            rebuilt.push(line);
        }
        rebuilt.extend(added.remove(&affected.end).unwrap_or_default());
        self.lines.splice(affected, rebuilt);
        self.shown_count = self.shown_count - old.len() + new.len();
    }

    /// Where others have rewritten the actor's lines, fails with those places in the `last` version.
    pub fn without_actor(&self, last: &[u8]) -> Result<Vec<u8>, Vec<(usize, String)>> {
        let collides = |(_, line): &(usize, &[u8])| self.rewritten.contains(*line);
        let places = (1..).zip(lines(last)).filter(collides);
        let places =
            Vec::from_iter(places.map(|(at, it)| (at, String::from_utf8_lossy(it).into())));
        let kept = self.lines.iter().filter(|line| !line.is_actors).map(|line| &*line.text);
        let text = join(kept.collect(), [&self.first, last, &self.first]);
        if places.is_empty() { Ok(text) } else { Err(places) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::changed_lines;

    /// Each letter is a line. The actor's versions start with `!`.
    fn without_actor(versions: &str) -> Result<String, Vec<usize>> {
        let text =
            |it: &str| String::from_iter(it.chars().filter(|c| *c != '!').flat_map(|c| [c, '\n']));
        let mut versions = versions.split(' ');
        let mut last = text(versions.next().unwrap()).into_bytes();
        let mut history = LineHistory::new(&last);
        for version in versions {
            let next = text(version).into_bytes();
            let [old, new] = changed_lines(&last, &next, 0);
            let first_line = (old.as_ptr().addr() - last.as_ptr().addr()) / 2;
            history.add(
                &LineChange { first_line, left: old.into(), reached: new.into() },
                version.starts_with('!'),
            );
            last = next;
        }
        let outcome =
            history.without_actor(&last).map(|it| String::from_utf8(it).unwrap().replace('\n', ""));
        outcome.map_err(|places| places.into_iter().map(|(line, _)| line).collect())
    }

    #[test]
    fn only_the_others_lines_are_left() {
        for (versions, expected) in [
            ("abc !aXc aXcd", "abcd"),
            ("abc !ac aec", "abec"),
            ("a !aX a", "a"),
            ("a !aXY aYXb", "ab"),
            ("ab !a ab", "ab"),
            ("abcd !bcd bcda", "bcda"),
            ("ab !a !ab a", "a"),
            ("ab !aX ab", "ab"),
            ("a !aX aXb !aX", "ab"),
            ("a !aX ay a", "a"),
            ("a !aX a aX", "a"),
            ("ab !aX ab aX", "ab"),
        ] {
            assert_eq!(without_actor(versions), Ok(expected.into()), "{versions}");
        }
    }

    #[test]
    fn a_rewritten_line_collides() {
        assert_eq!(without_actor("ab !aX ay"), Err(vec![2]));
        assert_eq!(without_actor("ab !aX ay az caz"), Err(vec![3]));
    }
}
