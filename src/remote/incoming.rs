//! Taking in the lineages of the branch that the ledger does not cover, one batch to a change.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::arrivals::Arrivals;
use super::branch::{Branch, Stored};
use super::files::Reader;
use super::ledger::Ledger;
use super::lineage::{Id, Signature};
use super::local::Caution;
use crate::store::{Author, Awaited, MemPath, Store, Via};

/// A batch is held in RAM as a whole.
const BYTES_PER_BATCH: u64 = 32 << 20;

/// What the ledger does not cover.
struct Pending<'a> {
    /// Tombstones come first, since they make room. The rest is grouped by who wrote it.
    queue: VecDeque<(&'a Signature, Id)>,
    left: HashMap<Id, &'a Stored>,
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

impl<'a> Pending<'a> {
    fn new(branch: &'a Branch, ledger: &Ledger) -> Self {
        let mut news = Vec::from_iter(
            branch.memories.iter().filter(|(_, it)| !ledger.covers(&it.lineage)).map(
                |(id, stored)| {
                    let signer = stored.lineage.signer(ledger.get(*id).map(|row| &row.lineage));
                    (signer, *id, stored)
                },
            ),
        );
        news.sort_by_key(|(signer, _, stored)| (stored.lineage.path().is_some(), *signer));
        let queue = news.iter().map(|(signer, id, _)| (*signer, *id)).collect();
        Self { queue, left: news.into_iter().map(|(_, id, stored)| (id, stored)).collect() }
    }

    /// The next ones by one writer, and all that must move out of their way.
    fn next_batch(
        &mut self,
        branch: &Branch,
        ledger: &Ledger,
    ) -> Option<(&'a Signature, Vec<&'a Stored>)> {
        let (signer, mut batch, mut bytes) = (self.queue.front()?.0, Vec::new(), 0);
        while let Some((_, id)) =
            self.queue.pop_front_if(|(it, _)| *it == signer && bytes <= BYTES_PER_BATCH)
        {
            let mut wanted = vec![id];
            while let Some(id) = wanted.pop() {
                let Some(stored) = self.left.remove(&id) else { continue };
                let holders =
                    stored.lineage.path().into_iter().flat_map(|it| in_the_way(ledger.paths(), it));
                let versions = holders
                    .filter_map(|id| ledger.get(*id))
                    .flat_map(|row| branch.versions_of(&row.lineage));
                wanted.extend(versions.map(|it| it.lineage.id()));
                bytes += size(stored, ledger);
                batch.push(stored);
            }
        }
        Some((signer, batch))
    }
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
        let mut pending = Pending::new(branch, ledger);
        if pending.left.is_empty() {
            return Ok(if has_news { store.acknowledge()? } else { () });
        } else if !std::mem::replace(&mut has_news, true) {
            store.subscribers.refresh(Awaited::All);
        }
        while let Some((signer, batch)) = pending.next_batch(branch, ledger) {
            take_batch(store, ledger, (signer, &batch), reader)?;
        }
    }
}

fn take_batch(
    store: &Store,
    ledger: &mut Ledger,
    (signer, batch): (&Signature, &[&Stored]),
    reader: &mut Reader<'_>,
) -> anyhow::Result<()> {
    let memories =
        batch.iter().map(|stored| Ok((stored.memory(reader)?, stored.conflicts.clone())));
    let memories = memories.collect::<anyhow::Result<Vec<_>>>()?;
    let Signature { actor, host, person } = signer.clone();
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
