//! The three-way merge of whole sets of memories, with renames and deletes. Pure.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::store::{Bytes, MemPath, Merged, has_words, union};

pub type Texts = BTreeMap<MemPath, Bytes>;
/// Merges the base, ours and theirs of one memory.
pub type Merge = fn(&[u8], &[u8], &[u8]) -> Merged;

/// A line that many new files share says nothing about where one of them came from.
const MAX_SHARERS: usize = 8;

#[derive(Default)]
pub struct Combined {
    pub texts: Texts,
    /// Where a memory of `ours` went because `theirs` renamed it: from the new path to the old.
    pub moved: BTreeMap<MemPath, MemPath>,
    /// Where both changed the same lines, with the three texts that clashed.
    pub conflicts: BTreeMap<MemPath, [Bytes; 3]>,
}

/// The lines of a text that say something.
pub fn worded_lines(text: &[u8]) -> HashSet<&[u8]> {
    text.split(|byte| *byte == b'\n').filter(|line| has_words(line)).collect()
}

fn title(text: &[u8]) -> Option<&[u8]> {
    text.split(|byte| *byte == b'\n').find(|line| has_words(line))
}

/// For each path that `side` lacks, the new path that has its text, or half of the shorter text,
/// or is the only one with its first line.
pub fn renames<'a>(base: &'a Texts, side: &'a Texts) -> HashMap<&'a MemPath, &'a MemPath> {
    let gone = Vec::from_iter(base.iter().filter(|(path, _)| !side.contains_key(*path)));
    let (mut holders, mut sizes) = (HashMap::<&[u8], Vec<&MemPath>>::new(), HashMap::new());
    let size = |text: &[u8]| worded_lines(text).iter().map(|line| line.len()).sum::<usize>();
    let mut by_text = HashMap::<&[u8], Vec<&MemPath>>::new();
    for (path, text) in
        side.iter().filter(|(path, _)| !gone.is_empty() && !base.contains_key(*path))
    {
        worded_lines(text).into_iter().for_each(|line| holders.entry(line).or_default().push(path));
        by_text.entry(text).or_default().push(path);
        sizes.insert(path, size(text));
    }
    let mut pairs = Vec::new();
    for (old, text) in gone {
        if let Some(new) = by_text.get_mut(&**text).and_then(Vec::pop) {
            pairs.push((usize::MAX, old, new));
            continue;
        }
        let mut shared = HashMap::<&MemPath, usize>::new();
        for line in worded_lines(text) {
            let paths = holders.get(line).filter(|paths| paths.len() <= MAX_SHARERS);
            paths
                .into_iter()
                .flatten()
                .for_each(|new| *shared.entry(new).or_default() += line.len());
        }
        let has_title = |new: &MemPath| {
            title(text).is_some_and(|it| title(&side[new]) == Some(it) && holders[it].len() == 1)
        };
        shared.retain(|new, bytes| *bytes * 2 >= size(text).min(sizes[new]) || has_title(new));
        pairs.extend(shared.into_iter().map(|(new, bytes)| (bytes, old, new)));
    }
    pairs.sort();
    let (mut renames, mut claimed) = (HashMap::new(), HashSet::new());
    for (_, old, new) in pairs.into_iter().rev() {
        if !renames.contains_key(old) && claimed.insert(new) {
            renames.insert(old, new);
        }
    }
    renames
}

impl Combined {
    /// A path that is taken gets both texts.
    fn put(&mut self, path: &MemPath, text: Bytes) {
        let both = self.texts.get(path).map(|first| union(b"", first, &text).bytes.into());
        self.texts.insert(path.clone(), both.unwrap_or(text));
    }
}

/// Applies what both sides did to `base`. New lines or a new name outweigh a delete.
pub fn combine(base: &Texts, ours: &Texts, theirs: &Texts, merge: Merge) -> Combined {
    let [our_names, their_names] = [ours, theirs].map(|side| renames(base, side));
    let mut combined = Combined::default();
    for (path, old) in base {
        let [our_path, their_path] =
            [&our_names, &their_names].map(|names| *names.get(path).unwrap_or(&path));
        let new_path = if their_path == path { our_path } else { their_path };
        match (ours.get(our_path), theirs.get(their_path)) {
            (Some(our), Some(their)) => {
                let merged = merge(old, our, their);
                if merged.conflict {
                    combined
                        .conflicts
                        .insert(new_path.clone(), [old, our, their].map(Bytes::clone));
                }
                if new_path != our_path {
                    combined.moved.insert(new_path.clone(), our_path.clone());
                }
                combined.put(new_path, merged.bytes.into());
            }
            (Some(left), None) | (None, Some(left)) => {
                if new_path != path || !worded_lines(left).is_subset(&worded_lines(old)) {
                    combined.put(new_path, left.clone());
                }
            }
            (None, None) => {}
        }
    }
    for (side, names) in [(ours, our_names), (theirs, their_names)] {
        let renamed = BTreeSet::from_iter(names.into_values());
        let is_new = |path: &MemPath| !base.contains_key(path) && !renamed.contains(path);
        let created = side.iter().filter(|(path, _)| is_new(path));
        created.for_each(|(path, text)| combined.put(path, text.clone()));
    }
    combined
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads `a=1,2 b=3` as two memories, of two lines and of one.
    fn texts(short: &str) -> Texts {
        let memory = |(name, lines): (&str, &str)| {
            (MemPath::root().child(name), Bytes::from((lines.replace(',', "\n") + "\n").as_bytes()))
        };
        short.split(' ').filter_map(|it| it.split_once('=')).map(memory).collect()
    }

    #[test]
    fn each_kind_of_change_meets_each_other() {
        for (base, one, two, expected) in [
            ("a=1 b=2", "a=1,3 b=2", "a=1 c=4", "a=1,3 c=4"),
            ("a=1,2", "b=1,2", "a=1,2,3", "b=1,2,3"),
            ("a=1,2,3", "b=1,2,4", "a=2,3", "b=2,4"),
            ("a=1", "", "a=1,2", "a=1,2"),
            ("a=1", "", "b=1", "b=1"),
            ("a=1,2", "", "a=1", ""),
            ("a=1", "b=1", "b=1,2", "b=1,2"),
            ("a=1,2,3", "b=1,4,5", "a=1,2,3,6", "b=1,4,5,6"),
            ("", "a=1", "a=1,2", "a=1,2"),
        ] {
            for (ours, theirs) in [(one, two), (two, one)] {
                let combined = combine(&texts(base), &texts(ours), &texts(theirs), union);
                assert_eq!(combined.texts, texts(expected), "{base} / {ours} / {theirs}");
                assert!(combined.conflicts.is_empty());
            }
        }
    }
}
