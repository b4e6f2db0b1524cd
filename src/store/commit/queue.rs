//! The line of threads that want to write. The first leads, and commits the proposals of those
//! behind it along with its own.

use std::collections::VecDeque;
use std::sync::mpsc::{self, SyncSender};

use parking_lot::Mutex;

use super::proposal::{Proposal, Verdict};
use crate::store::Error;

#[derive(Default)]
pub struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    has_leader: bool,
    waiting: VecDeque<(Option<Proposal>, Bell)>,
}

/// Why a wait has ended.
pub enum Wake {
    /// The thread leads now, and gets back what it came with.
    Lead(Option<Box<Proposal>>),
    Served(Verdict),
}

/// Wakes one waiting thread.
pub struct Bell(SyncSender<Wake>);

impl Bell {
    pub fn serve(self, verdict: Verdict) {
        _ = self.0.send(Wake::Served(verdict));
    }
}

impl Queue {
    /// Sleeps until this thread leads, or a leader has dealt with its proposal.
    pub fn join(&self, proposal: Option<Proposal>) -> Wake {
        let mut state = self.0.lock();
        if !std::mem::replace(&mut state.has_leader, true) {
            return Wake::Lead(proposal.map(Box::new));
        }
        let (bell, woken) = mpsc::sync_channel(1);
        state.waiting.push_back((proposal, Bell(bell)));
        drop(state);
        // A leader that has panicked rings no bell.
        woken.recv().unwrap_or(Wake::Served(Verdict::Failed(Error::Closed)))
    }

    pub fn try_lead(&self) -> bool {
        !std::mem::replace(&mut self.0.lock().has_leader, true)
    }

    /// For the leader. Those who want to write alone keep their places.
    pub fn take_proposals(&self) -> Vec<(Proposal, Bell)> {
        let (mut state, mut taken) = (self.0.lock(), Vec::new());
        for waiter in std::mem::take(&mut state.waiting) {
            match waiter {
                (Some(proposal), bell) => taken.push((proposal, bell)),
                alone => state.waiting.push_back(alone),
            }
        }
        taken
    }

    pub fn pass_lead(&self) {
        let mut state = self.0.lock();
        match state.waiting.pop_front() {
            Some((proposal, Bell(bell))) => _ = bell.send(Wake::Lead(proposal.map(Box::new))),
            None => state.has_leader = false,
        }
    }

    #[cfg(test)]
    pub fn proposals(&self) -> usize {
        self.0.lock().waiting.iter().filter(|(proposal, _)| proposal.is_some()).count()
    }
}
