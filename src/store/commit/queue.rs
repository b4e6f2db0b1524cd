//! The line of threads that want to write. The first leads, and commits the proposals of those
//! behind it along with its own.

use std::collections::VecDeque;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::proposal::{Proposal, Verdict};
use crate::store::Error;

/// The longest that a leader waits for the others.
const MAX_GATHERING: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Queue {
    state: Mutex<Line>,
    gathered: Condvar,
}

#[derive(Default)]
struct Line {
    has_leader: bool,
    waiting: VecDeque<(Option<Proposal>, Waiter)>,
    /// How many proposals the next leader can expect behind it, and how long to wait for them.
    expected: (usize, Duration),
}

impl Line {
    fn proposals(&self) -> usize {
        self.waiting.iter().filter(|(proposal, _)| proposal.is_some()).count()
    }
}

/// Why a wait has ended.
pub enum Wake {
    /// The thread leads now, and gets back what it came with.
    Lead(Option<Box<Proposal>>),
    Served(Verdict),
}

/// Wakes one waiting thread.
pub struct Waiter(SyncSender<Wake>);

impl Waiter {
    pub fn serve(self, verdict: Verdict) {
        _ = self.0.send(Wake::Served(verdict));
    }
}

impl Queue {
    /// Sleeps until this thread leads, or a leader has dealt with its proposal.
    pub fn join(&self, proposal: Option<Proposal>) -> Wake {
        let mut state = self.state.lock();
        if !std::mem::replace(&mut state.has_leader, true) {
            return Wake::Lead(proposal.map(Box::new));
        }
        let (waiter, woken) = mpsc::sync_channel(1);
        state.waiting.push_back((proposal, Waiter(waiter)));
        if state.proposals() >= state.expected.0 {
            self.gathered.notify_one();
        }
        drop(state);
        // A leader that has panicked wakes nobody.
        woken.recv().unwrap_or(Wake::Served(Verdict::Failed(Error::Closed)))
    }

    pub fn try_lead(&self) -> bool {
        !std::mem::replace(&mut self.state.lock().has_leader, true)
    }

    /// For the leader. Those who want to write alone keep their places.
    pub fn take_proposals(&self) -> Vec<(Proposal, Waiter)> {
        let (mut state, mut taken) = (self.state.lock(), Vec::new());
        let (count, timeout) = state.expected;
        self.gathered.wait_while_for(&mut state, |state| state.proposals() < count, timeout);
        for waiter in std::mem::take(&mut state.waiting) {
            match waiter {
                (Some(proposal), waiter) => taken.push((proposal, waiter)),
                alone => state.waiting.push_back(alone),
            }
        }
        taken
    }

    /// Those who were just served tend to come back at once. Unless the next leader waits for them,
    /// the writers split into two groups that take turns, and each gets half the rate.
    pub fn expect_again(&self, served: usize, took: Duration) {
        let mut state = self.state.lock();
        state.expected = ((served + state.proposals()).saturating_sub(1), took.min(MAX_GATHERING));
    }

    pub fn pass_lead(&self) {
        let mut state = self.state.lock();
        match state.waiting.pop_front() {
            Some((proposal, Waiter(waiter))) => _ = waiter.send(Wake::Lead(proposal.map(Box::new))),
            None => state.has_leader = false,
        }
    }

    #[cfg(test)]
    pub fn proposals(&self) -> usize {
        self.state.lock().proposals()
    }

    #[cfg(test)]
    pub fn waiting(&self) -> usize {
        self.state.lock().waiting.len()
    }
}
