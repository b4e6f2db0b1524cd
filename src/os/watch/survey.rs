//! Looking at the watched places from time to time, after a hint, and when someone asks.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::listing::{Listing, Place};
use super::{Change, Queue, Wanted, WatchId};
use crate::os::alarm::Alarm;

/// Lets the hints of one save arrive together.
const HINT_DELAY: Duration = Duration::from_millis(20);
/// How many times as long as a survey takes it rests, after a hint and without one.
const REST_AFTER_HINT: u32 = 5;
const REST: u32 = 50;
const MAX_PASSES: usize = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    /// Hints come, but may stop, as when a folder above is moved.
    #[default]
    Seldom,
    Often,
}

impl Pace {
    fn period(self) -> Duration {
        Duration::from_secs(if self == Self::Often { 1 } else { 10 })
    }
}

#[derive(Default)]
struct Watches {
    listings: HashMap<WatchId, Listing>,
    /// The ids that it has given out itself. They are below -1, and so are none of the kernel's.
    own_ids: HashMap<(bool, PathBuf), WatchId>,
    last_id: i32,
    pace: Pace,
}

pub struct Surveyor {
    queue: Arc<Queue>,
    watches: Mutex<Watches>,
    /// What the last survey took. A hint must not wait for the lock.
    micros: AtomicU64,
    alarm: Alarm,
}

impl Surveyor {
    pub fn new(queue: Arc<Queue>) -> Arc<Self> {
        let (watches, micros, alarm) = Default::default();
        let surveyor = Arc::new(Self { queue, watches, micros, alarm });
        let background = surveyor.clone();
        surveyor.alarm.on_ring(move || background.look());
        surveyor
    }

    /// `id` is the one that the kernel has given to the watch, if any.
    pub fn add(&self, id: Option<WatchId>, place: Place, wanted: Wanted, pace: Pace) -> WatchId {
        let Watches { listings, own_ids, last_id, pace: fastest } = &mut *self.watches.lock();
        let id = id.unwrap_or_else(|| {
            *own_ids.entry(place.key()).or_insert_with(|| {
                *last_id += 1;
                WatchId(-1 - *last_id)
            })
        });
        if listings.get(&id).is_none_or(|known| known.place.key() != place.key()) {
            listings.insert(id, Listing::new(place, wanted));
        }
        *fastest = pace.max(*fastest);
        self.alarm.set(fastest.period());
        id
    }

    pub fn remove(&self, id: WatchId) {
        self.watches.lock().forget(id);
    }

    pub fn is_active(&self) -> bool {
        !self.watches.lock().listings.is_empty()
    }

    pub fn look_soon(&self) {
        self.alarm.set(HINT_DELAY.max(self.cost() * REST_AFTER_HINT));
    }

    fn cost(&self) -> Duration {
        Duration::from_micros(self.micros.load(Relaxed))
    }

    /// Queues what has changed since the last look.
    pub fn look(&self) {
        let (mut watches, mut events) = (self.watches.lock(), Vec::new());
        if watches.listings.is_empty() {
            return;
        }
        for _ in 0..MAX_PASSES {
            let (start, known) = (Instant::now(), events.len());
            for (id, listing) in &mut watches.listings {
                listing.compare(*id, &mut events);
            }
            self.micros.store(start.elapsed().as_micros() as u64, Relaxed);
            let ended = events[known..].iter().filter(|it| it.change == Change::Ended);
            ended.for_each(|it| watches.forget(it.watch));
            // What has left one folder may be in another that this pass had seen already.
            if events[known..].iter().all(|it| it.change != Change::Removed) {
                break;
            }
        }
        self.queue.push_all(events);
        self.alarm.set(watches.pace.period().max(self.cost() * REST));
    }

    pub fn stop(&self) {
        self.alarm.stop();
        // At once, since a folder that they hold open stays locked.
        *self.watches.lock() = Watches::default();
    }
}

impl Watches {
    fn forget(&mut self, id: WatchId) {
        if let Some(listing) = self.listings.remove(&id) {
            self.own_ids.remove(&listing.place.key());
        }
    }
}
