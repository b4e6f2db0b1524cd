//! The file system's logic, without a kernel: the inodes that the kernel knows, laid over the
//! store's tree. It never talks to the kernel; it lists in `stale` what that must forget.
//!
//! [`Fs`] answers what only reads. What changes something goes through a [`Mutator`].

mod attrs;
mod backups;
mod burst;
mod closings;
mod deletes;
mod drafts;
mod error;
mod follow;
mod handles;
mod inodes;
mod listing;
mod mass_deletes;
mod mutator;
mod names;
mod personal;
mod readers;
mod reading;
mod rename;
mod run;
mod saving;
mod shared;
#[cfg(test)]
mod tests;
mod virtual_files;
mod watchers;
mod writing;

use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Instant;

use super::held::HeldDeletes;
use super::mount_point::MountPoint;
use crate::store::{Entry, Ino, MemPath, OpenSaves, Store, Tree, View};
pub use attrs::{Attr, SetAttr};
pub use deletes::Caller;
pub use error::{Error, Result};
pub use follow::Stale;
pub use handles::READ_ONLY;
use inodes::{Inodes, Link, Node};
pub use mutator::{Effort, Mutator};
pub use names::New;
pub use shared::SharedFs;
pub use virtual_files::is_virtual_name;
pub use watchers::{EventKind, WatchEvent};
pub use writing::Writing;

/// All of the mount's state. Its methods are in the files of this folder, by kind of operation.
pub struct Fs {
    store: Arc<Store>,
    inbox: Arc<follow::Inbox>,
    /// The tree that the inodes are of. The store's own is newer by what is in the inbox.
    tree: Arc<Tree>,
    place: MountPoint,
    inodes: Inodes,
    drafts: drafts::Drafts,
    handles: handles::Handles,
    closings: Arc<closings::Closings>,
    saves: OpenSaves,
    backups: backups::Backups,
    runs: run::DeleteRuns,
    burst: burst::Burst,
    pub held_deletes: Arc<HeldDeletes>,
    readers: readers::Readers,
    listings: listing::Listings,
    pub watch_events: watchers::WatchEvents,
    pub stale: Vec<Stale>,
    /// Some of `stale` was taken, and the kernel may not have it yet.
    pub invalidating: bool,
    /// The daemon is stopping, and has saved the drafts for the last time.
    stopped: bool,
}

impl Fs {
    fn new(store: Arc<Store>, place: MountPoint) -> Self {
        let tree = store.tree();
        Self {
            inodes: Inodes::new(tree.root()),
            store,
            inbox: Arc::default(),
            closings: Arc::default(),
            tree,
            place,
            drafts: drafts::Drafts::default(),
            handles: handles::Handles::default(),
            saves: OpenSaves::default(),
            backups: backups::Backups::default(),
            runs: run::DeleteRuns::default(),
            burst: burst::Burst::default(),
            held_deletes: Arc::default(),
            readers: readers::Readers::default(),
            listings: listing::Listings::default(),
            watch_events: watchers::WatchEvents::default(),
            stale: Vec::new(),
            invalidating: false,
            stopped: false,
        }
    }

    /// What the mount shows at `path`.
    fn visible(&self, view: &impl View, path: &MemPath) -> Option<Entry> {
        match self.inodes.uncommitted_at(path) {
            Some(node) => Some(node.entry),
            None => view.get(path).filter(|_| !self.backups.hides(path)),
        }
    }

    /// Counts one reference by the kernel to a visible entry.
    fn remember(&mut self, path: MemPath, entry: Entry) -> Attr {
        self.inodes.remember(path, entry);
        self.attr_of(entry)
    }

    pub fn lookup(&mut self, folder: Ino, name: &OsStr) -> Result<Option<Attr>> {
        let path = self.inodes.path_in(folder, name)?;
        Ok(self.visible(&*self.tree, &path).map(|entry| self.remember(path, entry)))
    }

    pub fn forget(&mut self, ino: Ino, lookups: u64) {
        if self.inodes.forget(ino, lookups) {
            self.drafts.remove(ino);
        }
    }

    /// When the mount next has something to do by itself.
    pub fn next_deadline(&self) -> Option<Instant> {
        let burst = self.burst.due.as_ref().map(|(due, _)| *due);
        self.backups.next_deadline().into_iter().chain(burst).min()
    }

    /// Detaches an inode from its path. If it is open, it keeps its content.
    fn retire(&mut self, ino: Ino, link: Link) {
        if let Ok(node) = self.inodes.get_mut(ino)
            && node.link == Link::Live
            && node.opens > 0
        {
            node.held = node.entry.content().and_then(|it| self.store.contents.hold(it).ok());
        }
        self.inodes.set_link(ino, link);
    }

    /// Something else happened at `path`, so a save that was under way there is over.
    fn end_save(&mut self, path: &MemPath) {
        self.saves.end(path);
        self.backups.show(path);
    }
}
