//! Reading the mirror's past from git, as sections.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::{iter, slice};

use super::sections::merge;
use crate::doors::mirror::parse::{Section, parse};
use crate::git::{Id, TrackedFile};
use crate::store::MemPath;

/// How far back a change is recognised when it arrives again: in versions of the mirror, in their
/// bytes, and in commits of the branch.
const MAX_VERSIONS: usize = 300;
const MAX_BYTES: usize = 32 << 20;
const MAX_COMMITS: usize = 5000;

/// A version of the mirror.
pub struct Node {
    /// None if it has no section that can be read.
    pub section: Option<Section>,
    /// Earlier nodes.
    pub parents: Vec<usize>,
    pub is_taken: bool,
    /// The commit that is being taken has it in its history.
    pub is_ancestor: bool,
}

/// The taken versions that lead to the first untaken one with `path`, newest first.
pub fn taken_before<'a>(nodes: &'a [Node], path: &MemPath) -> impl Iterator<Item = &'a Section> {
    let has_path = |node: &Node| node.section.as_ref().is_some_and(|it| it.text(path).is_some());
    let first = nodes.iter().position(|it| it.is_ancestor && !it.is_taken && has_path(it));
    let mut next = BTreeSet::from_iter(first);
    let earlier = iter::from_fn(move || {
        let node = &nodes[next.pop_last()?];
        next.extend(&node.parents);
        Some(node)
    });
    earlier.filter(|it| it.is_taken).flat_map(|it| &it.section)
}

fn section_in(bytes: &[u8]) -> Option<Section> {
    parse(str::from_utf8(bytes).ok()?).ok()?
}

/// None if the commit lacks the file, or the file a section that can be read.
pub fn section_at(file: &TrackedFile, commit: &Id) -> anyhow::Result<Option<Section>> {
    Ok(file.read(commit)?.and_then(|bytes| section_in(&bytes)))
}

/// The section of a merge base. Of several, it is their own merge, as in git.
pub fn section_of_bases(file: &TrackedFile, bases: &[Id]) -> anyhow::Result<Option<Section>> {
    let Some((last, others)) = bases.split_last() else { return Ok(None) };
    Ok(match (section_of_bases(file, others)?, section_at(file, last)?) {
        (Some(ours), Some(theirs)) => {
            let base = section_of_bases(file, &file.merge_bases(last, others)?)?;
            Some(merge([&base.unwrap_or_default(), &ours, &theirs]).section)
        }
        (ours, theirs) => ours.or(theirs),
    })
}

/// The recent versions that lead to `commit` or to one of the `taken` or `other` commits, oldest
/// first. `size` is about that of one.
pub fn recent(
    file: &TrackedFile,
    commit: &Id,
    taken: &[Id],
    other: &[Id],
    size: usize,
) -> anyhow::Result<Vec<(Id, Node)>> {
    let limit = (MAX_BYTES / size.max(1)).min(MAX_VERSIONS);
    let horizon =
        Vec::from_iter(file.resolve(&[format!("{commit}~{MAX_COMMITS}")])?.pop().flatten());
    let tips = [slice::from_ref(commit), other].concat();
    let versions = file.versions(&[&tips, taken].concat(), &horizon, limit)?;
    let untaken = file.commits(&tips, &[taken, &horizon].concat())?;
    let beside = file.commits(&[taken, other].concat(), &[&tips[..1], &horizon].concat())?;
    let [untaken, beside] = [untaken, beside].map(HashSet::<Id>::from_iter);
    let numbers = versions.iter().enumerate().map(|(number, version)| (&version.commit, number));
    let numbers = HashMap::<_, _>::from_iter(numbers);
    let texts = file.read_all(versions.iter().map(|version| &version.commit))?;
    let nodes = versions.iter().zip(texts).map(|(version, text)| {
        let parents = version.parents.iter().filter_map(|id| numbers.get(id).copied()).collect();
        let is_taken = !untaken.contains(&version.commit);
        let is_ancestor = !beside.contains(&version.commit);
        (
            version.commit.clone(),
            Node { section: section_in(&text), parents, is_taken, is_ancestor },
        )
    });
    Ok(nodes.collect())
}
