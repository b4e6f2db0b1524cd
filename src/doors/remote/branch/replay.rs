//! Reading the commits that have no lineages: those from plain clones, and all of format 1. Every
//! machine gets the same lineages from them, without a word between the machines.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::authorship::Authorship;
use super::files::Reader;
use super::layout::is_own;
use super::plain_commit::PlainCommit;
use super::{Agreement, Branch, Stored};
use crate::doors::remote::lineage::Origin;
use crate::git::objects::{Commit, FileChange};
use crate::store::{MemPath, is_mass_delete};

/// The branch at the last of `commits`, which all come from `base`.
pub fn replay(base: Branch, reader: &mut Reader<'_>, commits: &[Commit]) -> anyhow::Result<Branch> {
    if commits.is_empty() {
        return Ok(base);
    }
    let mut changes = reader.git.changes_of(commits)?;
    let last_use = HashMap::<_, _>::from_iter(
        commits.iter().flat_map(|it| it.parents.iter().map(|parent| (parent, &it.id))),
    );
    let mut states =
        HashMap::<_, Branch>::from_iter(base.files.commit.clone().map(|id| (id, base.clone())));
    let mut branch = base.clone();
    for Commit { id, parents } in commits {
        let mut sides = parents.iter().filter_map(|parent| states.get(parent));
        branch = sides.next().cloned().unwrap_or_default();
        let mut paths = BTreeSet::new();
        for other in sides {
            paths.extend(merge_in(&mut branch, other));
        }
        let changes = changes.remove(id).unwrap_or_default();
        doubt_pieces(&mut branch, &changes, reader);
        paths.extend(reader.apply(&mut branch.files, id, changes)?);
        // A first commit may be the squash of a history that other machines know.
        let origin = if parents.is_empty() { Origin::Found } else { Origin::Written };
        let authorship = reader.authorship(id)?;
        PlainCommit { branch: &mut branch, reader, authorship, origin }.take(paths)?;
        states.retain(|commit, _| last_use.get(commit).is_some_and(|user| *user != id));
        states.insert(id.clone(), branch.clone());
    }
    refuse_mass_delete(&base, &mut branch);
    Ok(branch)
}

/// For texts beside the pieces that none of those covers, as after a rewrite of the history.
pub fn take_strays(
    branch: &mut Branch,
    reader: &mut Reader<'_>,
    paths: BTreeSet<MemPath>,
) -> anyhow::Result<()> {
    let Some(commit) = branch.files.commit.as_deref().filter(|_| !paths.is_empty()) else {
        return Ok(());
    };
    let authorship =
        Authorship { time: reader.authorship(commit)?.time, ..Authorship::outsider("git") };
    PlainCommit { branch, reader, authorship, origin: Origin::Found }.take(paths)
}

/// Gives `branch` what the other parent of a merge has seen. Returns the paths at which the merge's
/// files then have the last word.
fn merge_in(branch: &mut Branch, other: &Branch) -> Vec<MemPath> {
    let mut paths = Vec::new();
    for theirs in other.memories.values() {
        let ours = branch.versions_of(&theirs.lineage).next().cloned();
        if ours.as_ref().is_some_and(|ours| ours.lineage.covers(&theirs.lineage)) {
            continue;
        }
        paths.extend(ours.iter().chain([theirs]).filter_map(|it| it.lineage.path().cloned()));
        let holder = theirs.lineage.path().and_then(|path| branch.at(path));
        let stranger = holder.filter(|it| it.lineage.ids.is_disjoint(&theirs.lineage.ids)).cloned();
        let new = match (ours.clone(), stranger) {
            (ours, None) if ours.as_ref().is_none_or(|it| theirs.lineage.covers(&it.lineage)) => {
                theirs.clone()
            }
            (Some(mut kept), _) | (None, Some(mut kept)) => {
                branch.remove(kept.lineage.id());
                Arc::make_mut(&mut kept.lineage).supersede(&theirs.lineage);
                kept
            }
            (None, None) => continue,
        };
        if let Some(ours) = ours {
            branch.remove(ours.lineage.id());
        }
        branch.insert(Stored { agreement: new.agreement.max(Agreement::Replayed), ..new });
    }
    paths
}

/// Only memmount's own commits speak for a lineage, so a piece that another has touched is written again.
fn doubt_pieces(branch: &mut Branch, changes: &[FileChange], reader: &Reader<'_>) {
    let touched =
        BTreeSet::from_iter(changes.iter().map(|it| &*it.name).filter(|name| is_own(name)));
    if !touched.is_empty() && !reader.layout.is_format1 {
        let ids = branch
            .memories
            .keys()
            .filter(|id| touched.contains(reader.layout.piece_name(**id).as_bytes()));
        for id in Vec::from_iter(ids.copied()) {
            branch.mark(id, Agreement::Replayed);
        }
    }
}

/// Puts back what `base` had, if the commits since then have deleted most of it.
fn refuse_mass_delete(base: &Branch, branch: &mut Branch) {
    let files = base.memories.values().filter(|stored| stored.sources.current.is_some());
    let (deleted, left): (Vec<_>, Vec<_>) = files
        .partition(|old| branch.versions_of(&old.lineage).all(|new| new.sources.current.is_none()));
    if is_mass_delete(deleted.len(), left.len()) {
        for old in deleted {
            // Unless a new memory has its name by now.
            if old
                .lineage
                .path()
                .and_then(|path| branch.at(path))
                .is_none_or(|it| it.lineage.id() == old.lineage.id())
            {
                branch.remove(old.lineage.id());
                branch.insert(Stored { agreement: Agreement::Damaged, ..old.clone() });
            }
        }
    }
}
