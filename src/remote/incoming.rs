//! Taking in the lineages of the branch that the ledger does not cover, one batch to a change.

use std::collections::{BTreeMap, HashSet};

use super::arrivals::Arrivals;
use super::branch::{Branch, Stored};
use super::files::Reader;
use super::ledger::Ledger;
use super::lineage::{Id, Signature};
use super::local::Caution;
use crate::store::{Author, Awaited, MemPath, Store, Via};

/// A batch is held in RAM as a whole.
const BYTES_PER_BATCH: u64 = 32 << 20;

/// Tombstones come first, since they make room. The rest is grouped by who wrote it.
type Key<'a> = (bool, &'a Signature, Id);

fn key(stored: &Stored) -> Key<'_> {
    (stored.lineage.path().is_some(), &stored.lineage.signature, stored.lineage.id())
}

/// Those of `paths` that cannot exist together with a file at `path`.
pub fn in_the_way<'a, T>(
    paths: &'a BTreeMap<MemPath, T>,
    path: &'a MemPath,
) -> impl Iterator<Item = &'a T> {
    let below = paths.range(path.child("")..).take_while(|(other, _)| other.is_within(path));
    path.ancestors().filter_map(|above| paths.get(&above)).chain(below.map(|(_, it)| it))
}

fn size(stored: &Stored, ledger: &Ledger) -> u64 {
    let theirs = stored.sources.bodies();
    // Ours is read only for a merge.
    let rival = ledger.get(stored.lineage.id()).filter(|row| !stored.lineage.covers(&row.lineage));
    let bodies =
        theirs.each().into_iter().chain(rival.into_iter().flat_map(|row| row.bodies.each()));
    bodies.flatten().map(|body| body.size()).sum()
}

/// The next of `pending` by one writer, and all that must move out of their way.
fn next_batch<'a>(
    pending: &mut BTreeMap<Key<'a>, &'a Stored>,
    branch: &'a Branch,
    ledger: &Ledger,
) -> Vec<&'a Stored> {
    let (mut batch, mut bytes) = (Vec::<&Stored>::new(), 0);
    while let Some(next) = pending.first_entry().filter(|_| bytes <= BYTES_PER_BATCH) {
        if batch
            .first()
            .is_some_and(|first| first.lineage.signature != next.get().lineage.signature)
        {
            break;
        }
        let mut wanted = vec![next.remove()];
        while let Some(stored) = wanted.pop() {
            let holders =
                stored.lineage.path().into_iter().flat_map(|it| in_the_way(ledger.paths(), it));
            for row in holders.filter_map(|id| ledger.get(*id)) {
                wanted.extend(
                    branch.versions_of(&row.lineage).filter_map(|it| pending.remove(&key(it))),
                );
            }
            bytes += size(stored, ledger);
            batch.push(stored);
        }
    }
    batch
}

/// Afterwards the ledger covers the whole branch.
pub fn take_in(
    store: &Store,
    ledger: &mut Ledger,
    branch: &Branch,
    reader: &mut Reader<'_>,
) -> anyhow::Result<()> {
    let mut has_news = false;
    loop {
        let news = branch.memories.values().filter(|stored| !ledger.covers(&stored.lineage));
        let mut pending = BTreeMap::from_iter(news.map(|stored| (key(stored), stored)));
        if pending.is_empty() {
            return Ok(if has_news { store.acknowledge()? } else { () });
        } else if !std::mem::replace(&mut has_news, true) {
            store.subscribers.refresh(Awaited::All);
        }
        while !pending.is_empty() {
            let batch = next_batch(&mut pending, branch, ledger);
            take_batch(store, ledger, &batch, reader)?;
        }
    }
}

fn take_batch(
    store: &Store,
    ledger: &mut Ledger,
    batch: &[&Stored],
    reader: &mut Reader<'_>,
) -> anyhow::Result<()> {
    let memories =
        batch.iter().map(|stored| Ok((stored.memory(reader)?, stored.conflicts.clone())));
    let memories = memories.collect::<anyhow::Result<Vec<_>>>()?;
    let Signature { actor, host, person } =
        batch.first().map(|it| it.lineage.signature.clone()).unwrap_or_default();
    let person = person.filter(|person| Some(person) != ledger.signature.person.as_ref());
    let author = Author {
        person: person.map(|it| format!("{it:.100}")),
        ..Author::new(&actor, Via::Remote)
    };

    let mut writer = store.writer();
    ledger.follow_store(store, Caution::After(0))?;
    let (mut arrivals, mut met) = (Arrivals::new(store, ledger)?, HashSet::new());
    for (memory, conflicts) in memories {
        // The second of two that are one memory here waits for the next batch.
        if memory.lineage.ids.iter().all(|id| !met.contains(id)) {
            met.extend(arrivals.add(memory, conflicts)?);
        }
    }
    let (mut arrivals, mut notes) = (Some(arrivals), None);
    let done = writer.transact(&author, "sync", |txn| {
        txn.set_host(host.as_ref().map(|host| format!("{host:.100}")));
        notes = arrivals.take().map(|arrivals| arrivals.stage(txn)).transpose()?;
        notes.iter().for_each(|notes| txn.write_notes(notes.clone()));
        anyhow::Ok(())
    })?;
    // A transaction that changes no memory writes nothing.
    notes.filter(|_| done.change.is_none()).map(|notes| store.write_notes(notes)).transpose()?;
    ledger.mark_saved();
    Ok(())
}
