//! What is known of every memory without reading it: who wrote it, what its front matter says, what
//! is wrong with it, and what it cites.
//!
//! A thread reads each text once, right after it has changed, and notes keep the facts across
//! starts. No write waits for that, and a reader says how long it will wait.

mod facts;
mod markers;
mod queue;
mod reading;
mod shards;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};

use super::citations::Project;
use crate::os::alarm::Alarm;
use crate::store::{Committed, Content, MemPath, Result, SAVE_SPAN, Store, Subscriber, View};
pub use facts::{Facts, Flaws};
pub use markers::Markers;
use queue::Queue;
use shards::Shards;

/// How long `status` reads, when a large import has left much to read.
const STATUS_TIMEOUT: Duration = Duration::from_millis(20);
/// After a round the thread rests for this many times as long, so that it takes a burst of writes
/// together and leaves them the processor.
const REST_FACTOR: u32 = 20;
const MIN_REST: Duration = Duration::from_millis(30);
const MAX_REST: Duration = Duration::from_millis(500);
const SAVE_DELAY: Duration = Duration::from_secs(5);

/// What a reader waits for. Each includes those before it.
#[derive(Clone, Copy)]
pub enum Needed {
    /// All that the texts and the history tell.
    Texts,
    /// The citations of what has just been written.
    NewCitations,
    /// Also those that come from git's history, which can take long.
    AllCitations,
}

pub struct Catalog {
    store: Arc<Store>,
    /// None for the personal store.
    pub project: Option<Project>,
    /// Held while a text is read or the facts are saved. It says whether the notes are loaded.
    is_loaded: Mutex<bool>,
    shards: RwLock<Shards>,
    queue: Mutex<Queue>,
    batch_ended: Condvar,
    alarm: Alarm,
    rests_until: Mutex<Instant>,
}

impl Catalog {
    /// Call before any door opens.
    pub fn open(store: &Arc<Store>, project: Option<Project>) -> Arc<Self> {
        let catalog = Arc::new(Self {
            store: store.clone(),
            project,
            is_loaded: Mutex::new(false),
            shards: RwLock::default(),
            queue: Mutex::new(Queue::new(store.tree())),
            batch_ended: Condvar::new(),
            alarm: Alarm::default(),
            rests_until: Mutex::new(Instant::now()),
        });
        store.subscribers.add(&catalog);
        // Another host's record may have come in between.
        let mut queue = catalog.queue.lock();
        queue.tree = store.tree();
        drop(queue);
        let background = catalog.clone();
        thread::spawn(move || background.keep_up());
        catalog.alarm.set(Duration::ZERO);
        catalog
    }

    pub fn stop(&self) {
        self.alarm.stop();
        // Without the notes, the next start only has more to find out.
        _ = self.drop_erased();
    }

    fn keep_up(&self) {
        let mut saved = Instant::now();
        while self.alarm.wait() {
            let start = Instant::now();
            while !self.alarm.is_stopped() && (self.read_next(None) || self.cite_next()) {}
            let rest = (start.elapsed() * REST_FACTOR).clamp(MIN_REST, MAX_REST);
            *self.rests_until.lock() = Instant::now() + rest;
            if saved.elapsed() >= SAVE_DELAY && !self.alarm.is_stopped() {
                _ = self.save(SAVE_SPAN);
                saved = Instant::now();
            }
            if !self.shards.read().is_saved() {
                self.alarm.set(SAVE_DELAY.saturating_sub(saved.elapsed()));
            }
        }
    }

    fn save(&self, quiet: Duration) -> Result<()> {
        let _is_loaded = self.is_loaded.lock();
        let tree = self.queue.lock().tree.clone();
        let notes = self.shards.write().changed_notes(&tree, quiet)?;
        self.store.write_notes(notes)
    }

    /// Returns at `deadline` at the latest, and the facts may then lack the newest changes.
    pub fn catch_up(&self, needed: Needed, deadline: Instant) {
        while self.read_next(Some(deadline)) && Instant::now() < deadline {}
        let is_behind = |queue: &mut Queue| match needed {
            Needed::Texts => false,
            Needed::NewCitations => queue.has_new_uncited(),
            Needed::AllCitations => queue.has_uncited(),
        };
        let mut queue = self.queue.lock();
        if queue.has_uncited() {
            self.alarm.set(Duration::ZERO);
            self.batch_ended.wait_while_until(&mut queue, is_behind, deadline);
        }
    }

    /// Holding this keeps the catalog from reading, so do nothing slow meanwhile.
    pub fn all(&self) -> RwLockReadGuard<'_, Shards> {
        self.shards.read()
    }

    pub fn get(&self, path: &MemPath, content: Content) -> Option<Arc<Facts>> {
        self.all().get(path, content).cloned()
    }

    /// As far as that is known at once.
    pub fn flawed(&self) -> BTreeMap<MemPath, Flaws> {
        self.catch_up(Needed::Texts, Instant::now() + STATUS_TIMEOUT);
        let tree = self.store.tree();
        let current = |(path, facts): (&MemPath, &Arc<Facts>)| {
            let flaws = facts.flaws.as_ref()?;
            (tree.memory(path)?.file()? == facts.content).then(|| (path.clone(), flaws.clone()))
        };
        self.all().iter().filter_map(current).collect()
    }
}

impl Subscriber for Catalog {
    fn committed(&self, committed: &Committed) {
        self.queue.lock().committed(committed);
        self.alarm.set(self.rests_until.lock().saturating_duration_since(Instant::now()));
    }

    fn drop_erased(&self) -> Result<()> {
        while self.read_next(None) {}
        self.save(Duration::ZERO)
    }
}
