//! The three-way merge of sets of memories, with renames and deletes. Pure.

use std::collections::{BTreeMap, HashSet};

use super::renames::find_renames;
use super::text::{OnConflict, merge};
use super::version::{Read, Version, Versions};
use crate::store::{Body, Bytes, Content, MAX_FILE, MemPath};

/// One memory after the merge.
pub struct MergedMemory {
    pub version: Version,
    /// Where our side has it.
    pub from: Option<MemPath>,
    /// The versions that differ in the same lines, if any do.
    pub rivals: Option<Rivals>,
    /// Their version, if both are to be kept and cannot share a file.
    pub apart: Option<Version>,
}

pub struct Rivals {
    /// None if each side made a memory of its own.
    pub base: Option<Version>,
    pub ours: Version,
    pub theirs: Version,
}

fn three_way<T: PartialEq>(base: T, ours: T, theirs: T) -> T {
    if theirs == base { ours } else { theirs }
}

struct Merger<'a> {
    memories: BTreeMap<MemPath, MergedMemory>,
    on_conflict: OnConflict,
    read: Read<'a>,
}

impl Merger<'_> {
    /// The bytes of both, and whether they conflict. None if they cannot be one file.
    fn text(&self, base: Option<&Version>, sides: [&Version; 2]) -> Option<(Bytes, bool)> {
        let [ours, theirs] = sides.map(|side| side.lines(self.read));
        let base = base.and_then(|base| base.lines(self.read));
        let merged = merge(base.as_deref(), &ours?, &theirs?, self.on_conflict);
        (merged.bytes.len() as u64 <= MAX_FILE).then(|| (merged.bytes.into(), merged.conflict))
    }

    fn memory(&self, base: Option<&Version>, ours: &Version, theirs: &Version) -> MergedMemory {
        let is_unchanged = |side: &Version| base.is_some_and(|base| base.body == side.body);
        let (mut version, conflict, apart) = if ours.body == theirs.body || is_unchanged(ours) {
            (theirs.clone(), false, None)
        } else if is_unchanged(theirs) {
            (ours.clone(), false, None)
        } else {
            match self.text(base, [ours, theirs]) {
                Some((bytes, conflict)) if Body::File(Content::of(&bytes)) == theirs.body => {
                    (theirs.clone(), conflict, None)
                }
                Some((bytes, conflict)) => (Version::text(bytes), conflict, None),
                None if self.on_conflict == OnConflict::KeepTheirs => (theirs.clone(), true, None),
                None => (ours.clone(), true, Some(theirs.clone())),
            }
        };
        let is_link = |it: &Version| matches!(it.body, Body::Link(_));
        if is_link(ours) == is_link(theirs) {
            let usual = Version::stored(theirs.body);
            version.mode = three_way(base.unwrap_or(&usual).mode, ours.mode, theirs.mode);
        }
        version.pinned = three_way(base.is_some_and(|it| it.pinned), ours.pinned, theirs.pinned);
        let rivals = Rivals { base: base.cloned(), ours: ours.clone(), theirs: theirs.clone() };
        MergedMemory { version, from: None, rivals: conflict.then_some(rivals), apart }
    }

    /// A path that is taken gets both texts.
    fn put(&mut self, path: &MemPath, mut memory: MergedMemory) {
        if let Some(first) = self.memories.remove(path) {
            let both = self.memory(None, &first.version, &memory.version);
            memory = MergedMemory {
                version: both.version,
                from: memory.from.or(first.from),
                rivals: both.rivals.or(memory.rivals).or(first.rivals),
                apart: both.apart.or(memory.apart).or(first.apart),
            };
        }
        self.memories.insert(path.clone(), memory);
    }
}

fn alone(version: &Version, from: Option<&MemPath>) -> MergedMemory {
    MergedMemory { version: version.clone(), from: from.cloned(), rivals: None, apart: None }
}

/// Applies what both sides did to `base`. An edit follows a rename, and either beats a delete.
/// `our_moves` are the renames that are known, and so need not be told from the texts.
pub fn merge_trees(
    [base, ours, theirs]: [&Versions; 3],
    our_moves: &BTreeMap<MemPath, MemPath>,
    on_conflict: OnConflict,
    read: Read<'_>,
) -> BTreeMap<MemPath, MergedMemory> {
    let [mut our_names, their_names] = [ours, theirs].map(|side| find_renames(base, side, read));
    let known = HashSet::<&MemPath>::from_iter(our_moves.values());
    our_names.retain(|_, new| !known.contains(new));
    our_names.extend(our_moves);
    let [our_targets, their_targets] = [&our_names, &their_names]
        .map(|names| HashSet::<&MemPath>::from_iter(names.values().copied()));
    let mut merger = Merger { memories: BTreeMap::new(), on_conflict, read };
    for (path, version) in ours {
        if !base.contains_key(path) && !our_targets.contains(path) {
            merger.put(path, alone(version, Some(path)));
        }
    }
    for (path, old) in base {
        let [our_path, their_path] =
            [&our_names, &their_names].map(|names| *names.get(path).unwrap_or(&path));
        let new_path = three_way(path, our_path, their_path);
        let from = ours.contains_key(our_path).then_some(our_path);
        match (ours.get(our_path), theirs.get(their_path)) {
            (Some(our), Some(their)) => {
                let memory = merger.memory(Some(old), our, their);
                merger.put(new_path, MergedMemory { from: from.cloned(), ..memory });
            }
            (Some(left), None) | (None, Some(left)) => {
                if new_path != path || left.beats_delete_of(old, on_conflict, read) {
                    merger.put(new_path, alone(left, from));
                }
            }
            (None, None) => {}
        }
    }
    for (path, version) in theirs {
        if !base.contains_key(path) && !their_targets.contains(path) {
            merger.put(path, alone(version, None));
        }
    }
    merger.memories
}
