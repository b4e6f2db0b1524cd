//! Taking in the lineages of the branch that the ledger does not cover, one batch to a change.

mod arrivals;
mod staging;

use std::collections::{HashMap, HashSet, VecDeque};

use super::branch::files::Reader;
use super::branch::{Branch, Stored};
use super::ledger::Ledger;
use super::ledger::held::Deletes;
use super::lineage::{Credit, Id};
use super::paths::in_the_way;
use crate::store::{Author, Awaited, Store, Via};
use arrivals::Arrivals;

/// A batch is held in RAM as a whole.
const BYTES_PER_BATCH: u64 = 32 << 20;

/// What the ledger does not cover.
struct News<'a> {
    /// Tombstones come first, since they make room. The rest is grouped by who wrote it.
    queue: VecDeque<(&'a Credit, Id)>,
    left: HashMap<Id, &'a Stored>,
}

fn size(stored: &Stored, ledger: &Ledger) -> u64 {
    let theirs = stored.sources.bodies();
    // Ours is read only for a merge.
    let rival = ledger.get(stored.lineage.id()).filter(|row| !stored.lineage.covers(&row.lineage));
    let bodies =
        theirs.each().into_iter().chain(rival.into_iter().flat_map(|row| row.bodies.each()));
    bodies.flatten().map(|body| body.size()).sum()
}

impl<'a> News<'a> {
    fn new(branch: &'a Branch, ledger: &Ledger) -> Self {
        let mut news = Vec::from_iter(
            branch.memories.iter().filter(|(_, it)| !ledger.covers(&it.lineage)).map(
                |(id, stored)| {
                    let credit = stored.lineage.credit(ledger.get(*id).map(|row| &row.lineage));
                    (credit, *id, stored)
                },
            ),
        );
        news.sort_by_key(|(credit, _, stored)| (stored.lineage.path().is_some(), *credit));
        let queue = news.iter().map(|(credit, id, _)| (*credit, *id)).collect();
        Self { queue, left: news.into_iter().map(|(_, id, stored)| (id, stored)).collect() }
    }

    /// The next ones by one writer, and all that must move out of their way.
    fn next_batch(
        &mut self,
        branch: &Branch,
        ledger: &Ledger,
    ) -> Option<(&'a Credit, Vec<&'a Stored>)> {
        let (credit, mut batch, mut bytes) = (self.queue.front()?.0, Vec::new(), 0);
        while let Some((_, id)) =
            self.queue.pop_front_if(|(it, _)| *it == credit && bytes <= BYTES_PER_BATCH)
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
        Some((credit, batch))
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
        let mut news = News::new(branch, ledger);
        if news.left.is_empty() {
            return if has_news { Ok(store.acknowledge()?) } else { Ok(()) };
        } else if !std::mem::replace(&mut has_news, true) {
            store.subscribers.refresh(Awaited::All);
        }
        while let Some((credit, batch)) = news.next_batch(branch, ledger) {
            take_batch(store, ledger, (credit, &batch), reader)?;
        }
    }
}

fn take_batch(
    store: &Store,
    ledger: &mut Ledger,
    (credit, batch): (&Credit, &[&Stored]),
    reader: &mut Reader<'_>,
) -> anyhow::Result<()> {
    let memories =
        batch.iter().map(|stored| Ok((stored.memory(reader)?, stored.conflicts.clone())));
    let memories = memories.collect::<anyhow::Result<Vec<_>>>()?;
    let Credit { actor, host, person } = credit.clone();
    let person = person.filter(|person| Some(person) != ledger.credit.person.as_ref());
    let author = Author {
        person: person.map(|it| format!("{it:.100}")),
        ..Author::new(&actor, Via::Remote)
    };

    let mut writer = store.writer();
    ledger.follow_store(store, Deletes::Unconfirmed { earlier: 0 })?;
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
        if let Some(notes) = &notes {
            txn.write_notes(notes.clone());
        }
        anyhow::Ok(())
    })?;
    // A transaction that changes no memory writes nothing.
    if let Some(notes) = notes.filter(|_| done.change.is_none()) {
        store.write_notes(notes)?;
    }
    ledger.mark_saved();
    Ok(())
}
