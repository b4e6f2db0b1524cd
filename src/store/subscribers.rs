//! How the doors keep their sides of the world in step with the store.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::{MemPath, Record, Result, Tree, Via};

/// A record that is in the journal, and the tree right after it.
#[derive(Clone)]
pub struct Committed {
    pub record: Arc<Record>,
    pub tree: Arc<Tree>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    ThisHost,
    /// From this host, and whoever asked for it can tell all of its effects.
    CallerKnows,
    OtherHost,
}

impl Committed {
    /// Whether it came through this host's `door`.
    pub fn came_through(&self, door: Via) -> bool {
        self.origin != Origin::OtherHost && self.record.author.via == door
    }
}

/// What a command must see of the saves that are under way, however long that takes.
#[derive(Clone, Copy)]
pub enum Awaited<'a> {
    /// It writes, and so waits for them anyway.
    All,
    File(&'a MemPath),
    /// Only those that end in a moment.
    Nothing,
}

pub trait Subscriber: Send + Sync {
    /// Called for each record, in order, while no other can be committed: only take note of it.
    /// `Store::tree` is already past it, so state that must match a tree keeps this one.
    fn committed(&self, committed: &Committed);

    /// Commits what has happened outside but is not in the store yet. No lock is held.
    fn refresh(&self, _awaited: Awaited<'_>) {}

    /// Returns once the records so far can be seen through this door. No lock is held.
    fn settle(&self) {}

    /// Removes from its notes what they tell of past texts, before a redaction scrubs the journal.
    fn drop_erased(&self) -> Result<()> {
        Ok(())
    }

    /// Whether [`Subscriber::settle`] waits for a disk.
    fn settles_slowly(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Subscribers(RwLock<Vec<Weak<dyn Subscriber>>>);

impl Subscribers {
    pub fn add(&self, subscriber: &Arc<impl Subscriber + 'static>) {
        self.0.write().push(Arc::downgrade(subscriber) as _);
    }

    fn all(&self) -> Vec<Arc<dyn Subscriber>> {
        self.0.read().iter().filter_map(Weak::upgrade).collect()
    }

    pub(super) fn announce(&self, committed: &Committed) {
        // A door that missed a record because another panicked would save a wrong state.
        let tell =
            |it: &Arc<dyn Subscriber>| catch_unwind(AssertUnwindSafe(|| it.committed(committed)));
        if let Some(panic) = Vec::from_iter(self.all().iter().filter_map(|it| tell(it).err())).pop()
        {
            resume_unwind(panic);
        }
    }

    /// Call before a command, so that it sees what was just saved through another door.
    pub fn refresh(&self, awaited: Awaited<'_>) {
        self.all().iter().for_each(|subscriber| subscriber.refresh(awaited));
    }

    /// Waits until every door shows the records so far.
    pub fn settle(&self) {
        self.all().iter().for_each(|subscriber| subscriber.settle());
    }

    pub(super) fn drop_erased(&self) -> Result<()> {
        self.all().iter().try_for_each(|subscriber| subscriber.drop_erased())
    }

    pub fn settle_all_but(&self, own: &dyn Subscriber) {
        let others = self.all().into_iter().filter(|it| !std::ptr::addr_eq(&**it, own));
        others.for_each(|subscriber| subscriber.settle());
    }

    pub fn any_settles_slowly(&self) -> bool {
        self.all().iter().any(|subscriber| subscriber.settles_slowly())
    }
}
