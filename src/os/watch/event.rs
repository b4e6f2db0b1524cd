//! What a watcher tells, and the queue in which that waits.

use std::ffi::OsString;

use parking_lot::Mutex;

/// A watcher with more is told that events were lost.
const MAX_QUEUED: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// A file was made, and may still be empty. A survey never says so.
    Created,
    /// A file was written to, and `Saved` will follow. A survey never says so.
    Writing,
    /// A writer has closed a file. From a survey it only means that the file differs.
    Saved,
    Attributes,
    /// A name has come into the folder.
    Arrived,
    /// A name was moved out of the folder. A survey takes that for `Removed`, and says this of a
    /// file that was replaced.
    Left,
    Removed,
    /// The watched thing itself is no longer where it was.
    Moved,
    /// The watch is no more. It comes unasked.
    Ended,
    /// Look at everything. It comes unasked.
    Lost,
}

pub type Wanted = &'static [Change];

/// Any change to what a folder holds.
pub const CHANGES: Wanted = {
    use Change::{Arrived, Attributes, Created, Left, Removed, Saved, Writing};
    &[Created, Writing, Saved, Attributes, Arrived, Left, Removed]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WatchId(pub(in crate::os) i32);

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub watch: WatchId,
    pub change: Change,
    /// The two halves of a rename share this number. Otherwise it is 0.
    pub rename: u32,
    /// Empty if it is about the watched thing itself.
    pub name: OsString,
    /// It comes from a survey, and not from the kernel.
    pub is_surveyed: bool,
}

impl Event {
    pub(super) fn new(watch: WatchId, change: Change, name: impl Into<OsString>) -> Self {
        Self { watch, change, rename: 0, name: name.into(), is_surveyed: true }
    }
}

#[derive(Default)]
pub struct Queue(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    events: Vec<Event>,
    /// Called with the lock held, when the queue is no longer empty.
    notify: Option<Box<dyn Fn() + Send>>,
}

impl Queue {
    pub fn push(&self, event: Event) {
        self.push_all([event]);
    }

    /// In one step, so that nobody takes half of a rename.
    pub fn push_all(&self, new: impl IntoIterator<Item = Event>) {
        let Waiting { events, notify } = &mut *self.0.lock();
        let was_empty = events.is_empty();
        for mut event in new {
            if events.len() >= MAX_QUEUED {
                event = Event::new(WatchId(-1), Change::Lost, "");
            }
            if events.last() != Some(&event) {
                events.push(event);
            }
        }
        if let Some(notify) = notify.as_ref().filter(|_| was_empty && !events.is_empty()) {
            notify();
        }
    }

    /// `notify` may only take note, and is also called for the events that wait already.
    pub(super) fn on_events(&self, notify: impl Fn() + Send + 'static) {
        let mut waiting = self.0.lock();
        if !waiting.events.is_empty() {
            notify();
        }
        waiting.notify = Some(Box::new(notify));
    }

    pub(super) fn has_events(&self) -> bool {
        !self.0.lock().events.is_empty()
    }

    pub fn take(&self) -> Vec<Event> {
        std::mem::take(&mut self.0.lock().events)
    }
}
