//! The changes between two sets of memories, one fact at a time.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::doors::mirror::likely_base;
use crate::doors::mirror::parse::Section;
use crate::store::{self, Bytes, MemPath, Store, Texts, has_words, renames, worded_lines};

/// That a memory has this line or, with `None`, that its path exists.
type Fact<'a> = (&'a MemPath, Option<&'a [u8]>);

pub struct Changes<'a> {
    base: &'a Texts,
    new: &'a Texts,
    /// The paths of both, changed or not.
    listed: &'a HashSet<MemPath>,
    /// For each path of `new`, the one that it has in `base`.
    sources: HashMap<&'a MemPath, &'a MemPath>,
    facts: Vec<Fact<'a>>,
}

impl<'a> Changes<'a> {
    pub fn between(base: &'a Texts, new: &'a Texts, listed: &'a HashSet<MemPath>) -> Self {
        let kept = new.keys().filter(|path| base.contains_key(*path)).map(|path| (path, path));
        let moved = renames(base, new).into_iter().map(|(old, new)| (new, old));
        let sources = HashMap::<_, _>::from_iter(kept.chain(moved));
        let gone = base.keys().filter(|path| !new.contains_key(*path));
        let mut facts = Vec::from_iter(gone.map(|path| (path, None)));
        for (path, text) in new {
            facts.extend((!base.contains_key(path)).then_some((path, None)));
            let before = sources.get(path).map(|old| worded_lines(&base[*old])).unwrap_or_default();
            facts.extend(
                before.symmetric_difference(&worded_lines(text)).map(|it| (path, Some(*it))),
            );
        }
        Self { base, new, listed, sources, facts }
    }

    pub fn count(&self) -> usize {
        self.facts.len()
    }

    /// Whether this fact is about a whole memory, and not one of its lines.
    pub fn is_path(&self, index: usize) -> bool {
        self.facts[index].1.is_none()
    }

    /// Whether this fact holds in the new memories, and so was added.
    pub fn is_addition(&self, index: usize) -> bool {
        let (path, line) = self.facts[index];
        self.new.get(path).is_some_and(|text| has_line(text, line))
    }

    /// For each fact, whether the store has made that change since it first had the base.
    pub fn made_in(&self, store: &Store) -> store::Result<Vec<bool>> {
        let mut pasts = HashMap::new();
        for path in HashSet::<&MemPath>::from_iter(self.facts.iter().map(|(path, _)| *path)) {
            let mut states = likely_base::states(store, path)?;
            states.reverse();
            let base = self.base.get(path);
            let first = states.iter().position(|it| it.is_some() && it.as_ref() == base);
            pasts.insert(path, states.split_off(first.unwrap_or(0)));
        }
        let is_made = |(index, (path, line)): (usize, &Fact<'a>)| {
            let holds = |state: &Option<Bytes>| Some(has_line(state.as_ref()?, *line));
            let mut since = pasts[path].iter().map(holds).skip_while(|it| *it != Some(true));
            match line {
                _ if self.is_addition(index) => since.next().is_some(),
                Some(_) => since.any(|it| it == Some(false)),
                None => since.any(|it| it.is_none()),
            }
        };
        Ok(self.facts.iter().enumerate().map(is_made).collect())
    }

    /// Whether `section` has every line that the base has in the memory of this fact.
    pub fn has_seen_base(&self, index: usize, section: &Section) -> bool {
        let path = self.facts[index].0;
        let seen = worded_lines(section.text(path).unwrap_or_default().as_bytes());
        self.base.get(path).is_none_or(|text| worded_lines(text).is_subset(&seen))
    }

    /// For each fact, whether it comes from the changes between `base` and `new`. Any of their
    /// lines may, since a memory that was deleted meanwhile comes back whole.
    pub fn brought_by(&self, base: &Section, new: &Section) -> Vec<bool> {
        let mut lines = HashMap::new();
        let found = self.look_up(base).into_iter().zip(self.look_up(new));
        let is_brought = |(&(path, line), (before, after)): (&Fact<'a>, _)| {
            let is_added = self.new.get(path).is_some_and(|text| {
                line.is_none_or(|it| {
                    lines.entry(path).or_insert_with(|| worded_lines(text)).contains(it)
                })
            });
            after == Some(is_added) && (is_added || before == Some(true))
        };
        self.facts.iter().zip(found).map(is_brought).collect()
    }

    /// Whether each fact holds in `section`. None if it does not say, as for the lines of a
    /// memory that it lacks.
    pub fn look_up(&self, section: &Section) -> Vec<Option<bool>> {
        let mut lost = self.new.clone();
        lost.retain(|path, _| section.text(path).is_none() && !section.hides(path));
        let is_other = |path: &MemPath| {
            let is_gone = self.base.contains_key(path) || !self.listed.contains(path);
            !lost.is_empty() && !self.new.contains_key(path) && is_gone
        };
        let others = section.blocks.iter().filter(|(path, _)| is_other(path));
        let others = others.map(|(path, block)| (path.clone(), block.text.as_bytes().into()));
        let others = Texts::from_iter(others);
        // A line is the same under each name that its memory has had.
        let names = renames(&lost, &others);
        let mut lines = HashMap::new();
        let holds = |&(path, line): &Fact<'a>| {
            let Some(line) = line else {
                return (!section.hides(path)).then(|| section.text(path).is_some());
            };
            let text = section.text(names.get(path).unwrap_or(&path))?;
            Some(lines.entry(path).or_insert_with(|| worded_lines(text.as_bytes())).contains(line))
        };
        self.facts.iter().map(holds).collect()
    }

    /// The base as it would be had the `picked` changes been made already. They then count for
    /// nothing, and the others still meet the whole memory.
    pub fn base_after(&self, picked: &[bool]) -> Texts {
        let done = self.facts.iter().zip(picked).filter(|(_, is_picked)| **is_picked);
        let done = HashSet::<Fact<'_>>::from_iter(done.map(|(fact, _)| *fact));
        let touched = HashSet::<&MemPath>::from_iter(done.iter().map(|(path, _)| *path));
        let mut base = self.base.clone();
        let moved = HashSet::<&MemPath>::from_iter(self.sources.values().copied());
        base.retain(|path, _| moved.contains(path) || !done.contains(&(path, None)));
        for (path, text) in self.new.iter().filter(|(path, _)| touched.contains(path)) {
            let source = self.sources.get(path).copied();
            let old = source.and_then(|source| base.remove(source)).unwrap_or_default();
            let text = with_lines(&old, text, |line| done.contains(&(path, Some(line))));
            let name = if done.contains(&(path, None)) { Some(path) } else { source };
            base.extend(name.map(|name| (name.clone(), text)));
        }
        base
    }
}

fn has_line(text: &[u8], line: Option<&[u8]>) -> bool {
    line.is_none_or(|line| text.split(|byte| *byte == b'\n').any(|it| it == line))
}

/// `old` with those of the changes towards `new` that are done.
fn with_lines(old: &[u8], new: &[u8], is_done: impl Fn(&[u8]) -> bool) -> Bytes {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split(|byte| *byte == b'\n')));
    let mut lines: Vec<&[u8]> = Vec::new();
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, removed, added) = op.as_tag_tuple();
        let (removed, added) = (&old[removed], &new[added]);
        let mut said = removed.iter().chain(added).filter(|line| has_words(line)).peekable();
        if tag == DiffTag::Equal || (said.peek().is_some() && said.all(|line| is_done(line))) {
            // Whole, with the blank lines and fences that came with the words.
            lines.extend(added);
        } else {
            lines.extend(removed.iter().filter(|line| !is_done(line)));
            lines.extend(added.iter().filter(|line| is_done(line)));
        }
    }
    lines.join(&b'\n').into()
}
