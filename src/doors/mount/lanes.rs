//! The order of the requests that change something. Those on different files run side by side, so
//! that their commits can share one write to the journal.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use crate::store::Ino;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Inode(Ino),
    /// It makes, moves or removes names, which no save may be in the middle of. Or it sets a
    /// folder's time, which the late save of a new file would move again.
    Alone,
}

#[derive(Default)]
pub struct Lanes {
    /// The requests that have not ended, in the order of their arrival.
    open: Mutex<BTreeMap<u64, Lane>>,
    ended: Condvar,
}

/// A request's place in the order, until this is dropped.
pub struct Ticket {
    lanes: Arc<Lanes>,
    number: u64,
    lane: Lane,
}

impl Lanes {
    /// It never waits.
    pub fn enter(self: &Arc<Self>, lane: Lane) -> Ticket {
        let mut open = self.open.lock();
        let number = open.last_key_value().map_or(0, |(last, _)| last + 1);
        open.insert(number, lane);
        Ticket { lanes: self.clone(), number, lane }
    }
}

impl Ticket {
    fn is_held_up(&self, open: &BTreeMap<u64, Lane>) -> bool {
        let mut earlier = open.range(..self.number).map(|(_, lane)| *lane);
        earlier.any(|lane| lane == self.lane || lane == Lane::Alone || self.lane == Lane::Alone)
    }

    pub fn is_due(&self) -> bool {
        !self.is_held_up(&self.lanes.open.lock())
    }

    pub fn wait(&self) {
        self.lanes.ended.wait_while(&mut self.lanes.open.lock(), |open| self.is_held_up(open));
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.lanes.open.lock().remove(&self.number);
        self.lanes.ended.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_pass_each_other_but_not_a_change_of_names() {
        let lanes = Arc::<Lanes>::default();
        let order = [Lane::Inode(Ino(7)), Lane::Inode(Ino(8)), Lane::Inode(Ino(7)), Lane::Alone];
        let mut tickets = Vec::from(order.map(|lane| lanes.enter(lane)));
        tickets.push(lanes.enter(Lane::Inode(Ino(9))));
        let due = |tickets: &[Ticket]| Vec::from_iter(tickets.iter().map(Ticket::is_due));
        assert_eq!(due(&tickets), [true, true, false, false, false]);
        tickets.remove(0);
        assert_eq!(due(&tickets), [true, true, false, false]);
        tickets.drain(..2);
        assert_eq!(due(&tickets), [true, false]);
    }
}
