//! Whether the store takes changes. Asking never waits for a write.

use parking_lot::Mutex;

use crate::journal;
use crate::store::{Error, Result};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    #[default]
    Open,
    /// It keeps its tree as it is, whatever other hosts do.
    Detached,
    /// Only the doors that are saving their last edits may write.
    Closing,
    Closed,
}

#[derive(Default)]
pub struct Health {
    phase: Mutex<Phase>,
    /// Why the last append failed.
    pub fault: Mutex<Option<journal::Error>>,
    /// Why the last sync failed. A change now would be one more that nobody can be sure of.
    pub unsynced: Mutex<Option<journal::Error>>,
}

impl Health {
    pub fn phase(&self) -> Phase {
        *self.phase.lock()
    }

    /// Never goes back. Returns the phase that it was in.
    pub fn advance(&self, to: Phase) -> Phase {
        let mut phase = self.phase.lock();
        let next = to.max(*phase);
        std::mem::replace(&mut phase, next)
    }

    pub fn refuse_from(&self, phase: Phase) -> Result<()> {
        if self.phase() < phase { Ok(()) } else { Err(Error::Closed) }
    }

    pub fn last_fault(&self) -> Option<journal::Error> {
        let unsynced = self.unsynced.lock().clone();
        unsynced.or_else(|| self.fault.lock().clone())
    }
}
