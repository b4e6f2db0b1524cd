//! Accepting and rejecting, and what was shown before: an accept covers nothing that came later.

use std::collections::{BTreeMap, HashSet};

use anyhow::bail;
use serde::{Deserialize, Serialize};

use crate::store::{self, Author, MemPath, Pending, Sides, Store, Tree, Txn};
use crate::text;

const NOTE: &str = "shown@";

/// What `memmount review` has printed on this machine. The order of the fields is part of the format.
#[derive(Default, Serialize, Deserialize)]
pub struct Shown {
    versions: BTreeMap<MemPath, Sides>,
    /// It was the whole list, so any other memory has come since.
    is_all: bool,
}

impl Shown {
    pub fn load(store: &Store) -> store::Result<Self> {
        Ok(store.note(NOTE)?.unwrap_or_default())
    }

    pub fn add(
        store: &Store,
        viewer: &Author,
        versions: Vec<(MemPath, Sides)>,
        is_all: bool,
    ) -> store::Result<()> {
        // What an agent looks at, its user has not seen.
        if viewer.is_agent() {
            return Ok(());
        }
        let mut shown = if is_all { Self::default() } else { Self::load(store)? };
        shown.is_all |= is_all && !versions.is_empty();
        shown.versions.extend(versions);
        store.set_note(NOTE, &shown)
    }

    /// After a verdict on `paths`.
    pub fn forget(store: &Store, paths: &[MemPath]) -> store::Result<()> {
        let Some(mut shown) = store.note::<Self>(NOTE)? else { return Ok(()) };
        let decided = HashSet::<&MemPath>::from_iter(paths);
        shown.versions.retain(|path, _| !path.ancestors().any(|it| decided.contains(&it)));
        shown.is_all &= !shown.versions.is_empty();
        store.set_note(NOTE, &shown)
    }
}

/// What waits at `paths`. A path at which nothing does is a mistake, unless it is the root.
fn chosen(tree: &Tree, paths: &[MemPath]) -> anyhow::Result<BTreeMap<MemPath, Pending>> {
    let mut chosen = BTreeMap::new();
    for path in paths {
        let pending = tree.pending(path);
        if pending.is_empty() && !path.is_root() {
            bail!("nothing waits for review at {path}\n`memmount review` lists what does.");
        }
        chosen.extend(pending.into_iter().map(|it| (it.path.clone(), it)));
    }
    Ok(chosen)
}

fn named(paths: &[MemPath]) -> String {
    match paths {
        [only] => only.to_string(),
        _ => text::count(paths.len(), "memory"),
    }
}

pub fn accept(txn: &mut Txn<'_>, paths: &[MemPath], shown: &Shown) -> anyhow::Result<String> {
    let (mut accepted, mut later) = (Vec::new(), Vec::new());
    let by_name = HashSet::<&MemPath>::from_iter(paths);
    for (path, pending) in chosen(&txn.base(), paths)? {
        let is_seen = !shown.is_all || by_name.contains(&path);
        let version = shown.versions.get(&path).copied().or(is_seen.then_some(pending.sides));
        if version.map(|it| txn.accept(&path, it)).transpose()? != Some(false) {
            later.push(path.clone());
        }
        accepted.extend(version.map(|_| path));
    }
    Ok(summary(&accepted, &later))
}

pub fn accept_shown(txn: &mut Txn<'_>, path: &MemPath, shown: Sides) -> anyhow::Result<String> {
    let later = txn.accept(path, shown)?.then(|| path.clone());
    Ok(summary(std::slice::from_ref(path), later.as_slice()))
}

fn summary(accepted: &[MemPath], later: &[MemPath]) -> String {
    match later {
        [] => format!("Accepted {}", named(accepted)),
        _ => format!(
            "Accepted {} as shown. Later changes to {} still wait",
            named(accepted),
            text::some(later)
        ),
    }
}

pub fn reject(txn: &mut Txn<'_>, paths: &[MemPath]) -> anyhow::Result<String> {
    let paths = Vec::from_iter(chosen(&txn.base(), paths)?.into_keys());
    txn.reject(&paths)?;
    Ok(format!("Rejected the changes to {}", named(&paths)))
}

/// A person who deletes a folder means also what an agent has deleted there already.
pub fn accept_deletes(txn: &mut Txn<'_>, folder: &MemPath) {
    for pending in txn.base().pending(folder).iter().filter(|it| it.sides.current.is_none()) {
        txn.set_review_state(&pending.path, None);
    }
}
