//! The one thread that may append to the journal and move the tree on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Done;
use super::health::Phase;
use super::proposal::{Proposal, Verdict};
use crate::journal::{self, Key, Peers};
use crate::store::contents::Additions;
use crate::store::typed_journal::encode_record;
use crate::store::{Author, Committed, Error, Ino, MemPath, Result, Store, Tree, Txn};

/// Other writers wait until this is dropped. Readers never do.
pub struct Writer<'a> {
    pub(in crate::store) store: &'a Store,
    /// Other hosts wait too, until the next append.
    pub(super) has_turn: bool,
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.end_turn();
        self.store.queue.pass_lead();
    }
}

impl<'a> Writer<'a> {
    /// For the thread that the queue has made its leader.
    pub(super) fn leading(store: &'a Store) -> Self {
        Self { store, has_turn: false }
    }

    /// Like [`Store::transact`], but nothing changes on this host while `work` runs. So it may
    /// rely on what a subscriber has noted. It runs again only if another host got in first.
    pub fn transact<T, E: From<Error>>(
        &mut self,
        author: &Author,
        command: &str,
        mut work: impl FnMut(&mut Txn<'_>) -> std::result::Result<T, E>,
    ) -> std::result::Result<Done<T>, E> {
        self.store.health.refuse_from(Phase::Closed)?;
        let mut is_newest = self.has_turn || !self.store.is_shared();
        loop {
            let (txn, outcome) = Txn::run(self.store, author, &mut work);
            let proposal = Proposal::new(txn, author, command);
            if outcome.is_err() || proposal.staged.is_empty() {
                self.store.check_in_place()?;
                if !std::mem::replace(&mut is_newest, true) && self.pull()? {
                    continue;
                }
                return outcome.map(|value| Done { value, change: None });
            }
            match self.commit(&[proposal]).pop() {
                Some(Verdict::Committed(change)) => {
                    return outcome.map(|value| Done { value, change: Some(change) });
                }
                Some(Verdict::Failed(error)) => return Err(error.into()),
                Some(Verdict::Outdated) | None => is_newest = true,
            }
        }
    }

    /// Commits `own` and all that wait in the queue, and returns what became of `own`.
    pub(super) fn commit_all(&mut self, own: Option<Box<Proposal>>) -> Verdict {
        let (others, waiters): (Vec<_>, Vec<_>) =
            self.store.queue.take_proposals().into_iter().unzip();
        let proposals = Vec::from_iter(own.map(|own| *own).into_iter().chain(others));
        let start = Instant::now();
        let mut verdicts = match self.store.health.refuse_from(Phase::Closing) {
            Ok(()) => self.commit(&proposals),
            Err(closed) => vec![Verdict::Failed(closed); proposals.len()],
        };
        // Writers of one file gain nothing by waiting for each other.
        let all_fit = verdicts.iter().all(|verdict| matches!(verdict, Verdict::Committed(_)));
        let worth = if all_fit { start.elapsed() } else { Duration::ZERO };
        self.store.queue.expect_again(verdicts.len(), worth);
        let theirs = verdicts.split_off(verdicts.len() - waiters.len());
        waiters.into_iter().zip(theirs).for_each(|(waiter, verdict)| waiter.serve(verdict));
        verdicts.pop().unwrap_or(Verdict::Outdated)
    }

    /// Returns a verdict for each.
    fn commit(&mut self, proposals: &[Proposal]) -> Vec<Verdict> {
        let peers = self.store.journal.peers().filter(|_| !self.has_turn);
        let mut in_burst = peers.is_some_and(Peers::has_just_appended);
        let mut needs_turn = !in_burst && peers.is_some_and(Peers::is_contended);
        let error = loop {
            let turn = if needs_turn { self.take_turn() } else { Ok(()) };
            match turn.and_then(|()| self.append(proposals)) {
                Ok(verdicts) => return verdicts,
                Err(Error::Journal(journal::Error::Stale)) => {
                    if std::mem::take(&mut in_burst) {
                        self.give_way();
                    }
                    needs_turn = true;
                }
                Err(error) => break error,
            }
        };
        if let Error::Journal(fault) = &error {
            // A small change may fit where the large one beside it did not.
            if matches!(fault, journal::Error::Full) && proposals.len() > 1 {
                return proposals.chunks(1).flat_map(|one| self.commit(one)).collect();
            }
            log::error!("a change was not saved: {fault}");
            *self.store.health.fault.lock() = Some(fault.clone());
        }
        vec![Verdict::Failed(error); proposals.len()]
    }

    /// Puts the proposals that still hold into the journal, as one write, and publishes them.
    fn append(&mut self, proposals: &[Proposal]) -> Result<Vec<Verdict>> {
        let store = self.store;
        self.retry_sync()?;
        let (mut tree, mut additions) = (store.tree(), Additions::to(&store.contents));
        let (mut verdicts, mut records, mut appended) = (Vec::new(), Vec::new(), Vec::new());
        for proposal in proposals {
            if !proposal.holds_on(&tree) {
                verdicts.push(Verdict::Outdated);
                continue;
            }
            let (record, accepted_texts) = proposal.record(store, &tree, &mut additions)?;
            Arc::make_mut(&mut tree).apply(&record);
            verdicts.push(Verdict::Committed(record.change));
            records.push((record.change, encode_record(&record)?));
            let (record, origin) = (Arc::new(record), proposal.staged.origin);
            let committed = Committed { record, tree: tree.clone(), origin };
            appended.push((committed, &proposal.staged, accepted_texts));
        }
        if records.is_empty() {
            return Ok(verdicts);
        }
        store.journal.append(&records, &|put| {
            additions.write(put)?;
            appended.iter().flat_map(|(_, staged, _)| staged.writes.clone()).try_for_each(put)
        })?;
        self.has_turn = false;
        for (committed, staged, accepted_texts) in &appended {
            self.publish(committed);
            for hashed in staged.contents.values().chain(accepted_texts) {
                store.contents.remember(hashed);
            }
            if let Err(error) = store.remember_conflicts(&staged.open_conflicts) {
                log::warn!("a conflict is marked only in the history: {}", error.kind());
            }
        }
        store.upkeep.sync_soon();
        Ok(verdicts)
    }

    pub(super) fn publish(&self, committed: &Committed) {
        let (store, record) = (self.store, &*committed.record);
        store.contents.committed(record);
        self.set_tree(committed.tree.clone());
        store.upkeep.committed(record);
        store.accesses.committed(record);
        store.activity.committed(record);
        store.subscribers.announce(committed);
    }

    fn set_tree(&self, tree: Arc<Tree>) {
        // The old one is freed after the lock is, since that can take long.
        let _old = std::mem::replace(&mut *self.store.tree.write(), tree);
    }

    fn retry_sync(&self) -> Result<()> {
        let Store { journal, health, .. } = self.store;
        if health.unsynced.lock().is_some() {
            journal.sync()?;
            *health.unsynced.lock() = None;
        }
        Ok(())
    }

    /// Finds out whether the last failure is over.
    pub(super) fn probe(&self) -> Result<()> {
        const PROBE_BYTES: usize = 64 << 10;
        let Store { journal, health, .. } = self.store;
        self.retry_sync()?;
        let probe = |body| journal.write(vec![(Key::note("probe"), body)]);
        let local = probe(Some(vec![0; PROBE_BYTES])).and_then(|()| probe(None));
        let outcome = local.and_then(|()| journal.peers().map_or(Ok(()), Peers::probe));
        *health.fault.lock() = outcome.clone().err();
        Ok(outcome?)
    }

    /// Gives `path` a new inode without a record, for when the kernel has cached bytes under the
    /// old one that the journal refused. Returns the tree with it.
    pub fn renumber(&self, path: &MemPath) -> Arc<Tree> {
        let mut tree = self.store.tree();
        if let Some(entry) = Arc::make_mut(&mut tree).get_mut(path) {
            entry.ino = Ino::fresh();
        }
        self.set_tree(tree.clone());
        tree
    }
}
