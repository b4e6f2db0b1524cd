//! What is known of every memory without reading it: who wrote it, what its front matter says, what
//! is wrong with it, and what it cites.
//!
//! A thread reads each text once, right after it has changed, and the store keeps the facts across
//! starts. No write waits for that, and a reader says how long it will wait.

mod facts;
mod markers;
mod pace;
mod queue;
mod reading;
mod shards;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};

use super::citations::Project;
use crate::os::alarm::Alarm;
use crate::store::{Committed, Content, MemPath, Result, SAVE_SPAN, Store, Subscriber, View};
pub use facts::{Facts, Flaws};
pub use markers::Markers;
use queue::Queue;
use shards::Shards;
pub use shards::Topic;

/// How long `status` reads, when a large import has left much to read.
const STATUS_TIMEOUT: Duration = Duration::from_millis(20);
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

#[derive(Default)]
struct Reader {
    /// The facts that the store keeps are loaded by whoever reads first.
    has_loaded: bool,
}

pub struct Catalog {
    store: Arc<Store>,
    /// None for the personal store.
    pub project: Option<Project>,
    /// Held while a text is read or the facts are saved.
    reader: Mutex<Reader>,
    shards: RwLock<Shards>,
    queue: Mutex<Queue>,
    batch_ended: Condvar,
    alarm: Alarm,
    /// When the thread last saved the facts.
    saved: Mutex<Instant>,
}

impl Catalog {
    /// Call before any door opens.
    pub fn open(store: &Arc<Store>, project: Option<Project>) -> Arc<Self> {
        let catalog = Arc::new(Self {
            store: store.clone(),
            project,
            reader: Mutex::default(),
            shards: RwLock::default(),
            queue: Mutex::new(Queue::new(store.tree())),
            batch_ended: Condvar::new(),
            alarm: Alarm::default(),
            saved: Mutex::new(Instant::now()),
        });
        store.subscribers.add(&catalog);
        // Another host's record may have come in between.
        let mut queue = catalog.queue.lock();
        queue.tree = store.tree();
        drop(queue);
        let background = catalog.clone();
        catalog.alarm.on_ring(move || background.keep_up());
        catalog.alarm.set(Duration::ZERO);
        catalog
    }

    pub fn stop(&self) {
        self.alarm.stop();
        // If they cannot be saved, the next start only has more to find out.
        _ = self.drop_erased();
    }

    fn keep_up(&self) {
        if let Some(delay) = self.work() {
            return self.alarm.set(delay);
        }
        let mut saved = self.saved.lock();
        if saved.elapsed() >= SAVE_DELAY && !self.alarm.is_stopped() {
            _ = self.save(SAVE_SPAN);
            *saved = Instant::now();
        }
        if !self.shards.read().is_saved() {
            self.alarm.set(SAVE_DELAY.saturating_sub(saved.elapsed()));
        }
    }

    /// Works until all is known, or returns for how long it gives way to a burst of writes.
    fn work(&self) -> Option<Duration> {
        while !self.alarm.is_stopped() {
            let delay = self.queue.lock().pace.delay();
            if !delay.is_zero() {
                return Some(delay);
            } else if !self.read_next(None) && !self.cite_next() {
                break;
            }
        }
        self.queue.lock().pace.caught_up();
        None
    }

    fn save(&self, quiet: Duration) -> Result<()> {
        let _reader = self.reader.lock();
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
        if is_behind(&mut queue) {
            queue.pace.hurry();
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
        self.all().about(&Topic::Flawed).filter_map(current).collect()
    }
}

impl Subscriber for Catalog {
    fn committed(&self, committed: &Committed) {
        let mut queue = self.queue.lock();
        queue.committed(committed);
        queue.pace.note_write();
        self.alarm.set(queue.pace.delay());
    }

    fn drop_erased(&self) -> Result<()> {
        while self.read_next(None) {}
        self.save(Duration::ZERO)
    }
}
