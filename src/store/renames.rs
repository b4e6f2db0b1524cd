//! Telling renames from two sets of texts alone. Pure.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Bytes, MemPath, has_words};

pub type Texts = BTreeMap<MemPath, Bytes>;

/// A line that many new files share says nothing about where one of them came from.
const MAX_SHARERS: usize = 8;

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
