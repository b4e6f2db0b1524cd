//! Telling renames from two sets of memories alone. Pure.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::lines::{has_words, worded_lines};
use super::version::{Read, Version, Versions};
use crate::store::{Body, Bytes, MemPath};

pub type Texts = BTreeMap<MemPath, Bytes>;
/// From each old path to the new one.
pub type Renames<'a> = HashMap<&'a MemPath, &'a MemPath>;

/// A line that many new files share says nothing about where one of them came from.
const MAX_SHARERS: usize = 8;
/// Of each side, no more is read to find texts that are only alike.
const MAX_COMPARED: u64 = 64 << 20;

fn title(text: &[u8]) -> Option<&[u8]> {
    text.split(|byte| *byte == b'\n').find(|line| has_words(line))
}

/// The files of `own` that `other` lacks.
fn only<'a, T>(
    own: &'a BTreeMap<MemPath, T>,
    other: &BTreeMap<MemPath, T>,
    version: fn(&T) -> Version,
) -> Files<'a> {
    let own = own.iter().filter(|(path, _)| !other.contains_key(*path));
    own.map(|(path, it)| (path, version(it))).collect()
}

/// Like [`find_renames`], for texts that are at hand.
pub fn renames<'a>(base: &'a Texts, side: &'a Texts) -> Renames<'a> {
    let version = |text: &Bytes| Version::text(text.clone());
    pair_up(only(base, side, version), only(side, base, version), &|_| None)
}

/// For each path that `side` lacks, the new path that has its text, or half of the shorter text,
/// or is the only one with its first line.
pub fn find_renames<'a>(base: &'a Versions, side: &'a Versions, read: Read<'_>) -> Renames<'a> {
    pair_up(only(base, side, Version::clone), only(side, base, Version::clone), read)
}

type Files<'a> = Vec<(&'a MemPath, Version)>;

fn pair_up<'a>(mut gone: Files<'a>, mut new: Files<'a>, read: Read<'_>) -> Renames<'a> {
    let mut by_body = HashMap::<Body, Vec<&MemPath>>::new();
    // That two files are both empty says nothing about where one came from.
    for (path, version) in new.iter().rev().filter(|(_, it)| it.body.size() > 0) {
        by_body.entry(version.body).or_default().push(path);
    }
    let same = |(old, it): &(&'a MemPath, Version)| Some((*old, by_body.get_mut(&it.body)?.pop()?));
    let mut renames = Renames::from_iter(gone.iter().filter_map(same));
    let mut claimed = HashSet::<&MemPath>::from_iter(renames.values().copied());
    gone.retain(|(path, _)| !renames.contains_key(path));
    new.retain(|(path, _)| !claimed.contains(path));
    if gone.is_empty() || new.is_empty() {
        return renames;
    }
    for (_, old, new) in alike(&texts(gone, read), &texts(new, read)).into_iter().rev() {
        if !renames.contains_key(old) && claimed.insert(new) {
            renames.insert(old, new);
        }
    }
    renames
}

/// The smallest first, as long as there is room.
fn texts<'a>(mut files: Files<'a>, read: Read<'_>) -> BTreeMap<&'a MemPath, Bytes> {
    files.retain(|(_, version)| matches!(version.body, Body::File(_)));
    files.sort_by_key(|(_, version)| version.body.size());
    let mut total = 0;
    let fitting = files.into_iter().take_while(|(_, version)| {
        total += version.body.size();
        total <= MAX_COMPARED
    });
    fitting.filter_map(|(path, version)| Some((path, version.bytes(read)?))).collect()
}

/// The pairs that may be renames, each with the bytes that they share, the fewest first.
fn alike<'a>(
    gone: &BTreeMap<&'a MemPath, Bytes>,
    new: &BTreeMap<&'a MemPath, Bytes>,
) -> Vec<(usize, &'a MemPath, &'a MemPath)> {
    let (mut holders, mut sizes) = (HashMap::<&[u8], Vec<&MemPath>>::new(), HashMap::new());
    let size = |lines: &HashSet<&[u8]>| lines.iter().map(|line| line.len()).sum::<usize>();
    for (path, text) in new {
        let lines = worded_lines(text);
        sizes.insert(*path, size(&lines));
        lines.into_iter().for_each(|line| holders.entry(line).or_default().push(path));
    }
    let mut pairs = Vec::new();
    for (old, text) in gone {
        let (lines, mut shared) = (worded_lines(text), HashMap::<&MemPath, usize>::new());
        for line in &lines {
            let paths = holders.get(line).filter(|paths| paths.len() <= MAX_SHARERS);
            for path in paths.into_iter().flatten() {
                *shared.entry(path).or_default() += line.len();
            }
        }
        let has_title = |path: &MemPath| {
            title(text).is_some_and(|it| title(&new[path]) == Some(it) && holders[it].len() == 1)
        };
        let own_size = size(&lines);
        shared.retain(|path, bytes| *bytes * 2 >= own_size.min(sizes[path]) || has_title(path));
        pairs.extend(shared.into_iter().map(|(path, bytes)| (bytes, *old, path)));
    }
    pairs.sort();
    pairs
}
