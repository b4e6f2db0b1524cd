//! Putting joined memories into the tree, with their review state, and into the ledger.

use std::collections::BTreeSet;

use crate::agents::is_agent_name;
use crate::doors::remote::ledger::{Ledger, Row};
use crate::doors::remote::lineage::join::NewConflict;
use crate::doors::remote::lineage::trace::Text;
use crate::doors::remote::lineage::{Memory, PendingReview};
use crate::store::{
    Conflict, Entry, MemPath, OnConflict, Result, ReviewState, Txn, View, worded_lines,
};

/// A memory as it is to be.
pub struct Arrival {
    pub memory: Memory,
    /// Where the memories are that it goes on from.
    pub replaces: Vec<MemPath>,
    /// For a tombstone, which has no name.
    pub last_place: MemPath,
    /// What the merges here have met, and what those elsewhere have left.
    pub new_conflicts: Vec<NewConflict>,
    pub conflicts: Vec<Conflict>,
}

impl Arrival {
    pub fn new(memory: Memory) -> Self {
        let (replaces, last_place, new_conflicts, conflicts) = Default::default();
        Self { memory, replaces, last_place, new_conflicts, conflicts }
    }
}

pub fn stage(txn: &mut Txn<'_>, ledger: &mut Ledger, arrivals: Vec<Arrival>) -> Result<()> {
    let (tree, mut withdrawals) = (txn.base(), Vec::new());
    for arrival in &arrivals {
        let names =
            BTreeSet::from_iter(arrival.replaces.iter().chain(arrival.memory.lineage.file()));
        names.into_iter().for_each(|path| learn_verdict(txn, path, &arrival.memory));
        let mut withdrawal = None;
        for path in &arrival.replaces {
            if arrival.memory.lineage.file() != Some(path) && tree.memory(path).is_some() {
                txn.remove(path)?;
            }
            let state = withdrawn(txn, path, &arrival.memory);
            txn.set_review_state(path, state.clone());
            withdrawal = withdrawal.or(state);
        }
        withdrawals.push(withdrawal);
    }
    txn.remove_emptied_folders();
    let mut aside = Vec::new();
    for (mut arrival, withdrawal) in arrivals.into_iter().zip(withdrawals) {
        if let Some(path) = arrival.memory.lineage.file().cloned() {
            let place = make_room(txn, ledger, &path)?;
            arrival.memory.lineage.rename(ledger.replica, &place);
            put(txn, &place, &arrival)?;
        }
        let Arrival { memory: Memory { lineage, texts }, new_conflicts, .. } = arrival;
        if let Some(path) = lineage.path() {
            let accepted = texts.accepted.as_ref().filter(|_| lineage.pending.is_some());
            let accepted = accepted
                .map(|text| entry(txn, path, text, lineage.pin.value.is_some()))
                .transpose()?;
            let waits =
                lineage.pending.clone().map(|pending| review_state(txn, path, pending, accepted));
            let untouched =
                || tree.review_states().state(path).filter(|it| it.withdrawn.is_some()).cloned();
            txn.set_review_state(path, waits.or(withdrawal).or_else(untouched));
            for new_conflict in new_conflicts {
                match (new_conflict, &texts.current) {
                    (NewConflict::Whole(text, pending), _) => {
                        aside.push((path.clone(), text, pending))
                    }
                    (NewConflict::Lines([ours, theirs]), Some(merged)) => {
                        txn.keep_both(path, &merged.bytes, [&ours, &theirs])
                    }
                    (NewConflict::Lines(_), None) => {}
                }
            }
        }
        let place = lineage.path().cloned().unwrap_or(arrival.last_place);
        ledger.insert(Row { place, ..Row::new(lineage, &texts) });
    }
    // The ledger finds these at its next look, as new memories.
    for (path, text, pending) in aside {
        let place = txn.name_aside(&path)?;
        let entry = entry(txn, &place, &text, false)?;
        txn.put(&place, entry)?;
        let state = pending.map(|pending| review_state(txn, &place, pending, None));
        txn.set_review_state(&place, state);
    }
    Ok(())
}

/// Learns what a person on another machine has decided about the change that waited at `path`. A
/// lineage does not say who is a person, so that is whoever is known here for no agent.
fn learn_verdict(txn: &mut Txn<'_>, path: &MemPath, new: &Memory) {
    let (tree, actor) = (txn.base(), &new.lineage.changed_by.actor);
    let state = tree.review_states().state(path);
    let Some(state) = state.filter(|it| !it.actors.contains(actor) && !is_agent_name(actor)) else {
        return;
    };
    let (old, now) = (tree.memory(path), new.texts.current.as_ref().map(|text| text.body));
    if state.withdrawn.is_some() && state.withdrawn == now {
        // An undo has brought the rejected text back, which this store still has.
        txn.note_accepted(path, state.accepted_body(), now);
    } else if let Some(old) =
        old.filter(|_| state.withdrawn.is_none() && new.lineage.pending.is_none())
    {
        match now == Some(old.body) {
            true => txn.note_accepted(path, state.accepted_body(), now),
            false if now == state.accepted_body() => txn.note_rejected(path, now, old.body),
            false => {}
        }
    }
}

/// What keeps rejected lines from counting as the person's own, if an editor here still has them.
fn withdrawn(txn: &Txn<'_>, path: &MemPath, new: &Memory) -> Option<ReviewState> {
    let tree = txn.base();
    let state = tree.review_states().state(path)?.clone();
    if state.withdrawn.is_some() {
        return Some(state);
    }
    let old = tree.memory(path)?;
    let read = |entry: Option<Entry>| {
        entry.and_then(|it| txn.read(it.content()?).ok()).unwrap_or_default()
    };
    let (waited, accepted) = (read(Some(old)), read(state.accepted));
    let now = new.texts.current.as_ref().map(|text| &*text.bytes).unwrap_or_default();
    let is_rejected =
        !(&worded_lines(&waited) - &worded_lines(&accepted)).is_subset(&worded_lines(now));
    let kept =
        new.texts.current.as_ref().map(|text| text.body).filter(|_| new.lineage.pending.is_none());
    let state = if kept.is_some() { state.with_accepted(kept, txn.time()) } else { state };
    is_rejected.then_some(ReviewState { withdrawn: Some(old.body), ..state })
}

/// Where a file that belongs at `path` can go. A file gives way to a folder.
fn make_room(txn: &mut Txn<'_>, ledger: &mut Ledger, path: &MemPath) -> Result<MemPath> {
    let is_file = |above: &MemPath| txn.get(above).is_some_and(|it| !it.is_folder());
    if let Some(above) = path.ancestors().skip(1).find(is_file) {
        let (aside, state) = (txn.name_aside(&above)?, txn.review_state(&above));
        txn.rename(&above, &aside)?;
        txn.set_review_state(&above, None);
        txn.set_review_state(&aside, state);
        if let Some(id) = ledger.paths().get(&above).copied() {
            let replica = ledger.replica;
            ledger.change(id, |row| {
                row.lineage.rename(replica, &aside);
                row.place = aside;
            });
        }
    }
    txn.make_room(path, OnConflict::KeepBoth)
}

fn entry(txn: &mut Txn<'_>, path: &MemPath, text: &Text, pinned: bool) -> Result<Entry> {
    if text.body.content().is_some() {
        txn.add_content(path, text.bytes.clone())?;
    }
    Ok(Entry { pinned, ..Entry::new(text.body, txn.time()) })
}

fn put(txn: &mut Txn<'_>, path: &MemPath, arrival: &Arrival) -> Result<()> {
    let (Memory { lineage, texts }, tree) = (&arrival.memory, txn.base());
    let Some(text) = &texts.current else { return Ok(()) };
    let olds = arrival.replaces.iter().filter_map(|from| Some((from, tree.memory(from)?)));
    let old = olds.max_by_key(|(from, _)| *from == path);
    let mut new = match old {
        Some((_, old)) if old.body == text.body => old,
        _ => {
            let new = entry(txn, path, text, false)?;
            let mode = old
                .filter(|(_, old)| old.file().is_some() && !text.is_link())
                .map_or(new.mode, |it| it.1.mode);
            // A clock that is ahead must not keep it the newest.
            Entry { mode, mtime: lineage.modified.min(txn.time()), ..new }
        }
    };
    new.pinned = lineage.pin.value.is_some();
    if !text.is_link() && (new.mode & 0o100 != 0) != lineage.executable.value {
        new.mode = if lineage.executable.value { new.mode | 0o111 } else { new.mode & !0o111 };
    }
    txn.inherit_conflicts(&arrival.conflicts);
    match old {
        Some((from, _)) if from != path => txn.put_moved(from, path, new),
        _ if txn.get(path) == Some(new) => Ok(()),
        _ => txn.put(path, new),
    }
}

fn review_state(
    txn: &Txn<'_>,
    path: &MemPath,
    pending: PendingReview,
    accepted: Option<Entry>,
) -> ReviewState {
    // With the mode that it had here, which a rejection puts back.
    let tree = txn.base();
    let known =
        tree.review_states().get(path).and_then(|state| state.accepted).or(tree.memory(path));
    let alike = |new: Entry| match known {
        Some(old) if old.file().is_some() && new.file().is_some() => {
            Entry { body: new.body, pinned: new.pinned, ..old }
        }
        _ => new,
    };
    ReviewState {
        accepted: accepted.map(alike),
        actors: pending.actors,
        since: pending.since,
        withdrawn: None,
    }
}
