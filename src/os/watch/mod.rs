//! Watching files. Where the kernel's events tell everything, they are all that it takes. Anywhere
//! else a survey compares the folders with what they held: on a Mac, on a share, and past a limit.

mod event;
mod listing;
mod survey;
#[cfg(test)]
mod tests;
mod waiting;

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::side::events::Events;
use super::sys::is_local;
pub(in crate::os) use event::Queue;
pub use event::{CHANGES, Change, Event, Wanted, WatchId};
use listing::Place;
use survey::{Pace, Surveyor};
pub use waiting::{Waker, Watching};

/// What the platform's events do for one watch.
#[derive(Clone)]
pub(in crate::os) enum Coverage {
    /// They tell all that programs of this machine do.
    Exact(WatchId),
    /// They only say that something may have happened.
    #[allow(dead_code, reason = "each side gives only one of the two")]
    Hints,
    Refused(String),
}

/// A folder that is held open, and so can be watched while a mount covers it.
pub struct OpenRoot<'a> {
    pub root: &'a Arc<File>,
    pub path: &'a Path,
    /// Its events may spell a name as a program has typed it, so they do not suffice.
    pub ignores_spelling: bool,
}

/// A set of watches, and the queue of their events.
pub struct Watcher {
    queue: Arc<Queue>,
    events: Events,
    surveyor: Arc<Surveyor>,
    refusal: Mutex<Option<String>>,
}

impl Watcher {
    pub fn new() -> Arc<Self> {
        let queue = Arc::<Queue>::default();
        let surveyor = Surveyor::new(queue.clone());
        let hinted = surveyor.clone();
        let events = Events::new(queue.clone(), move || hinted.look_soon());
        Arc::new(Self { queue, events, surveyor, refusal: Mutex::default() })
    }

    /// Fails if nothing is there. A file or folder that is watched already keeps its id.
    pub fn add(&self, path: impl AsRef<Path>, wanted: Wanted) -> io::Result<WatchId> {
        let path = path.as_ref();
        let folder =
            if path.metadata()?.is_dir() { path.to_owned() } else { path.with_file_name(".") };
        let is_local = is_local(File::open(folder)?);
        Ok(self.cover(self.events.add(path, wanted), is_local, Place::Path(path.into()), wanted))
    }

    /// Watches the folder that is at `relative` in `tree`, or is about to get that name.
    pub fn add_in(&self, tree: &OpenRoot<'_>, relative: &str, folder: impl AsFd) -> WatchId {
        let coverage = self.events.add_open(folder, tree.path, CHANGES);
        let misleads = tree.ignores_spelling && matches!(coverage, Coverage::Exact(_));
        self.cover(
            coverage,
            is_local(tree.root) && !misleads,
            Place::Below(tree.root.clone(), relative.into()),
            CHANGES,
        )
    }

    /// Has the surveyor make up for what events lack.
    fn cover(
        &self,
        coverage: Coverage,
        events_suffice: bool,
        place: Place,
        wanted: Wanted,
    ) -> WatchId {
        let (id, pace) = match coverage {
            Coverage::Exact(id) if events_suffice => return id,
            Coverage::Exact(id) => (Some(id), Pace::Often),
            Coverage::Hints => (None, if events_suffice { Pace::Seldom } else { Pace::Often }),
            Coverage::Refused(why) => {
                *self.refusal.lock() = Some(why);
                (None, Pace::Often)
            }
        };
        self.surveyor.add(id, place, wanted, pace)
    }

    pub fn remove(&self, watch: WatchId) {
        self.events.remove(watch);
        self.surveyor.remove(watch);
    }

    /// Whether some of its events come from a survey, and so do not tell when a writer is done.
    pub fn is_surveying(&self) -> bool {
        self.surveyor.is_active()
    }

    /// Why the platform gives no events for some watch, so that it has to be polled.
    pub fn refusal(&self) -> Option<String> {
        self.refusal.lock().clone()
    }

    /// Makes sure that the next [`Watcher::take_events`] has all that has happened by now. Where
    /// that takes a survey, it costs a `stat` for each file.
    pub fn survey_now(&self) {
        self.surveyor.look();
    }

    /// What is known to have happened since the last call. It never waits.
    pub fn take_events(&self) -> Vec<Event> {
        self.events.take(&self.queue)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.surveyor.stop();
    }
}
