//! The three-way merge of whole sets of memories, with renames and deletes. Pure.

use std::collections::{BTreeMap, BTreeSet};

use crate::store::{Bytes, MemPath, Merged, Texts, renames, union, worded_lines};

/// Merges the base, ours and theirs of one memory.
pub type Merge = fn(&[u8], &[u8], &[u8]) -> Merged;

#[derive(Default)]
pub struct Combined {
    pub texts: Texts,
    /// Where a memory of `ours` went because `theirs` renamed it: from the new path to the old.
    pub moved: BTreeMap<MemPath, MemPath>,
    /// Where both changed the same lines, with the three texts that clashed.
    pub conflicts: BTreeMap<MemPath, [Bytes; 3]>,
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
