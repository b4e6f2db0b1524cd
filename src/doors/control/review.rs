//! The list of what waits, the verdicts on it, and what of it was shown.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::protocol::{Pending, Verdict};
use crate::recall::Recall;
use crate::store::{self, Author, MemPath, Sides, Store, Tree, Txn, View};
use crate::text;

const NOTE: &str = "shown@";
const READING_TIMEOUT: Duration = Duration::from_secs(1);

/// What `memmount review` has printed on this machine. The order of the fields is part of the format.
#[derive(Default, Serialize, Deserialize)]
pub struct Shown {
    versions: BTreeMap<MemPath, Sides>,
    /// They were a list, so any other memory has not been seen.
    is_list: bool,
}

impl Shown {
    fn load(store: &Store) -> store::Result<Self> {
        Ok(store.note(NOTE)?.unwrap_or_default())
    }

    pub fn add(
        store: &Store,
        viewer: &Author,
        versions: Vec<(MemPath, Sides)>,
        is_list: bool,
    ) -> store::Result<()> {
        // What an agent looks at, its user has not seen.
        if viewer.is_agent() {
            return Ok(());
        }
        let mut shown = Self::load(store)?;
        shown.keep_pending(&store.tree());
        shown.is_list |= is_list;
        shown.versions.extend(versions);
        store.set_note(NOTE, &shown)
    }

    fn keep_pending(&mut self, tree: &Tree) {
        self.versions.retain(|path, _| tree.sides(path).is_some());
        self.is_list &= !self.versions.is_empty();
    }

    /// A redaction gives texts new names, and what was shown in full before it still is.
    pub fn after_redaction(store: &Store, before: &Tree) -> store::Result<()> {
        let Some(mut shown) = store.note::<Self>(NOTE)? else { return Ok(()) };
        let tree = store.tree();
        for (path, sides) in shown.versions.iter_mut() {
            if before.sides(path) == Some(*sides) {
                *sides = tree.sides(path).unwrap_or(*sides);
            }
        }
        shown.keep_pending(&tree);
        store.set_note(NOTE, &shown)
    }

    /// What still waits at the paths of a verdict came later, and the same verdict again must not
    /// take that either.
    pub fn after_verdict(store: &Store, judged: &[(MemPath, Sides)]) -> store::Result<()> {
        let Some(mut shown) = store.note::<Self>(NOTE)? else { return Ok(()) };
        let tree = store.tree();
        let left = judged.iter().filter_map(|(path, _)| Some((path.clone(), tree.sides(path)?)));
        shown.versions.extend(left.map(|(path, sides)| (path, sides.without_changes())));
        shown.keep_pending(&tree);
        store.set_note(NOTE, &shown)
    }
}

/// What waits at `folder` or below it.
pub fn list(store: &Store, recall: &Recall, folder: &MemPath) -> store::Result<Vec<Pending>> {
    recall.read_new_texts(READING_TIMEOUT);
    let (tree, shown, history) = (store.tree(), Shown::load(store)?, store.history()?);
    let describe = |(path, state): (&MemPath, &store::ReviewState)| {
        let (sides, current) = (tree.sides(path)?, tree.memory(path));
        let deleted = || Some(history.changes(path, 1).ok()?.first()?.time.into());
        let changed = current.map(|it| it.mtime).or_else(deleted).unwrap_or_default();
        let mut bodies = sides.accepted.into_iter().chain(sides.current);
        Some(Pending {
            path: path.clone(),
            actors: state.actors.clone(),
            since: state.since,
            changed: changed.max(state.since),
            sides,
            is_pinned: current.or(state.accepted).is_some_and(|it| it.pinned),
            is_rule: bodies.any(|body| recall.is_rule(path, body)),
            is_repeat: tree.is_repeat(path),
            shown: shown.versions.get(path).copied(),
            was_listed: shown.is_list && shown.versions.contains_key(path),
        })
    };
    Ok(tree.review_states().within(folder).filter_map(describe).collect())
}

/// Returns what it did, in words.
pub fn judge(
    txn: &mut Txn<'_>,
    verdict: Verdict,
    versions: &[(MemPath, Sides)],
) -> anyhow::Result<String> {
    let tree = txn.base();
    if verdict == Verdict::Reject {
        txn.reject(versions)?;
    } else {
        versions.iter().try_for_each(|(path, shown)| txn.accept(path, *shown))?;
    }
    let waited = Vec::from_iter(versions.iter().filter(|(path, _)| tree.sides(path).is_some()));
    let mut verb = if verdict == Verdict::Reject { "Rejected the changes to" } else { "Accepted" };
    for (path, shown) in waited.iter().filter(|_| verdict == Verdict::AcceptAndPin) {
        if shown.current.is_some() && tree.memory(path).is_some() {
            txn.pin(path, true)?;
            verb = "Accepted and pinned";
        }
    }
    let done = match &*waited {
        [] => return Ok("That was decided already".into()),
        [(only, _)] => format!("{verb} {only}"),
        all => format!("{verb} {}", text::count(all.len(), "memory")),
    };
    let still_waits =
        |path: &&MemPath| txn.review_state(path).is_some_and(|it| it.withdrawn.is_none());
    Ok(match text::some(waited.iter().map(|(path, _)| path).filter(still_waits)) {
        later if later.is_empty() => done,
        later if txn.is_empty() => {
            format!("Nothing that was shown is left. Later changes to {later} still wait")
        }
        later => format!("{done} as shown. Later changes to {later} still wait"),
    })
}

/// A person who deletes a folder means also what an agent has deleted there already.
pub fn accept_deletes(txn: &mut Txn<'_>, folder: &MemPath) {
    for (path, _) in txn.base().pending(folder).iter().filter(|it| it.1.current.is_none()) {
        txn.set_review_state(path, None);
    }
}
