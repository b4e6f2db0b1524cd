//! The commit pipeline: a transaction's way into the journal, and when changes are refused.
//!
//! A transaction is staged on the newest tree, with no lock held. It then joins the [`Queue`], whose
//! leader puts all that wait into one append. One whose reads no longer hold is staged again as the
//! only [`Writer`], so it is never outrun twice.

mod health;
mod hosts;
mod proposal;
mod queue;
#[cfg(test)]
mod tests;
mod writer;

use super::{Author, ChangeNo, Error, Result, Store, Txn};
use crate::journal;
pub use health::Health;
use health::Phase;
use proposal::{Proposal, Verdict};
pub use queue::Queue;
use queue::Wake;
pub use writer::Writer;

/// What a transaction returned, and its number if it changed anything.
pub struct Done<T> {
    pub value: T,
    pub change: Option<ChangeNo>,
}

impl Store {
    /// Runs `work` on the newest tree and commits what it staged, all or nothing. `work` runs
    /// again if someone changed what it read, so it must read through its `Txn`. The change
    /// survives the process at once; see [`Store::acknowledge`] for the rest.
    pub fn transact<T, E: From<Error>>(
        &self,
        author: &Author,
        command: &str,
        mut work: impl FnMut(&mut Txn<'_>) -> std::result::Result<T, E>,
    ) -> std::result::Result<Done<T>, E> {
        self.health.refuse_from(Phase::Closing)?;
        let (txn, outcome) = Txn::run(self, author, &mut work);
        let (proposal, mut writer) = (Proposal::new(txn, author, command), None);
        match outcome {
            Ok(value) if !proposal.staged.is_empty() => {
                let verdict = match self.queue.join(Some(proposal)) {
                    Wake::Served(verdict) => verdict,
                    Wake::Lead(own) => writer.insert(Writer::leading(self)).commit_all(own),
                };
                match verdict {
                    Verdict::Committed(change) => return Ok(Done { value, change: Some(change) }),
                    Verdict::Failed(error) => return Err(error.into()),
                    Verdict::Outdated => {}
                }
            }
            // Without an append, only a pull would show that another host is ahead.
            outcome if !self.is_shared() && proposal.holds_on(&self.tree()) => {
                self.journal.check_in_place().map_err(Error::from)?;
                return outcome.map(|value| Done { value, change: None });
            }
            _ => drop(proposal),
        }
        let mut writer = writer.unwrap_or_else(|| self.writer());
        self.health.refuse_from(Phase::Closing)?;
        writer.transact(author, command, work)
    }

    /// Runs `work` as a transaction would, and commits nothing.
    pub fn dry_run<T, E: From<Error>>(
        &self,
        author: &Author,
        work: impl FnOnce(&mut Txn<'_>) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        Txn::run(self, author, work).1
    }

    /// Waits until nobody else writes.
    pub fn writer(&self) -> Writer<'_> {
        self.queue.join(None);
        Writer::leading(self)
    }

    /// The writer, if a commit would wait for nobody, and for neither network nor disk.
    pub fn writer_at_once(&self) -> Option<Writer<'_>> {
        (self.journal.appends_at_once() && self.queue.try_lead()).then(|| Writer::leading(self))
    }

    /// Makes the changes so far survive a power loss.
    pub fn sync(&self) -> Result<()> {
        self.journal.sync().map_err(|error| {
            *self.health.unsynced.lock() = Some(error.clone());
            journal::Error::Unsure(error.to_string()).into()
        })
    }

    /// Call before a success reply: the changes so far become durable, and visible everywhere.
    pub fn acknowledge(&self) -> Result<()> {
        let synced = self.sync();
        self.subscribers.settle();
        synced
    }

    /// Fails if the last write did. It neither waits nor finds out whether that is over.
    pub fn check_last_write(&self) -> Result<()> {
        self.check_reachable()?;
        self.health.last_fault().map_or(Ok(()), |fault| Err(fault.into()))
    }

    /// Fails if the store's files were deleted or replaced. It never waits.
    pub fn check_in_place(&self) -> Result<()> {
        Ok(self.journal.check_in_place()?)
    }

    /// Fails while the journal takes no writes. After a failure it waits its turn, and tries one.
    pub fn check_writable(&self) -> Result<()> {
        self.check_reachable()?;
        self.check_in_place()?;
        self.check_last_write().or_else(|_| self.writer().probe())
    }

    /// Like [`Store::check_writable`], but while others write it goes by the last failure.
    pub fn check_writable_without_waiting(&self) -> Result<()> {
        self.check_reachable()?;
        self.check_in_place()?;
        let probe =
            |fault| if self.queue.try_lead() { Writer::leading(self).probe() } else { Err(fault) };
        self.check_last_write().or_else(probe)
    }

    /// Refuses further commands, so that the doors can write out a final state through a
    /// [`Writer`]. Returns whether the store was open until now.
    pub fn begin_closing(&self) -> bool {
        let _writer = self.writer();
        self.health.advance(Phase::Closing) < Phase::Closing
    }

    /// Refuses further changes, and makes the ones so far durable.
    pub fn close(&self) -> Result<()> {
        let writer = self.writer();
        self.health.advance(Phase::Closed);
        drop(writer);
        self.stop_upkeep();
        Ok(self.journal.close()?)
    }
}
