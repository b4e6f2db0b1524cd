//! The mount's background work.

use std::io;
use std::time::Instant;

use parking_lot::Mutex;

use super::dispatcher::Dispatcher;
use super::fs::Stale;
use super::guardian::Channel;
use crate::store::{Subscriber, View};

const WATCH_ATTEMPTS: usize = 3;

/// Sends the invalidations that no other thread has sent, deletes the memories that an editor
/// renamed to a backup and never wrote anew, and puts back a burst of deletes that took too much.
pub fn run_chores(dispatcher: &Dispatcher) {
    dispatcher.invalidator.settle_for_others();
    let fs = dispatcher.fs.lock();
    if fs.next_deadline().is_some_and(|due| due <= Instant::now()) {
        drop(fs);
        // A failure is logged by the store, and the file shows again.
        _ = dispatcher.write_alone(|fs| fs.delete_hidden(|_, due| due <= Instant::now()));
        _ = dispatcher.write_alone(|fs| fs.put_back_overdue(|due| due <= Instant::now()));
    } else {
        dispatcher.schedule_chores(&fs);
    }
}

/// Has the guardian raise events for watchers. `inside` is held while that makes the mount busy.
pub fn run_watch_events(
    Dispatcher { store, fs, invalidator, .. }: &Dispatcher,
    (mut guardian, inside): (Channel, &Mutex<()>),
    connection: u32,
) -> io::Result<()> {
    while invalidator.watch_alarm.wait() {
        invalidator.settle();
        let next = || fs.lock().watch_events.pending.pop_front();
        while let Some(event) = next() {
            let _inside = inside.lock();
            for _ in 0..WATCH_ATTEMPTS {
                fs.lock().watch_events.begin(event.clone());
                if guardian.repeat(connection, &event)? || store.tree().get(&event.path).is_some() {
                    break;
                }
                // The kernel has cached that the name is gone, so it never asked us. Try again.
                invalidator.invalidate(vec![Stale::Name(event.folder, event.path.clone())]);
            }
        }
    }
    Ok(())
}
