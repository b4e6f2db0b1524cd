//! The file system's logic, without a kernel: the inodes that the kernel knows, laid over the
//! store's tree. It never talks to the kernel; it lists in `stale` what that must forget.

mod attrs;
mod decoy;
mod deletes;
mod draft;
mod echo;
mod error;
mod files;
mod follow;
mod listing;
mod names;
mod personal;
mod rename;
mod run;
mod save;

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Instant;

use super::intent::Place;
use crate::store::{Author, Bytes, Done, Entry, Ino, MemPath, Store, Tree, Txn, View};
pub use attrs::{Attr, SetAttr};
pub use decoy::is_decoy_name;
pub use deletes::Caller;
use draft::Draft;
pub use echo::{Echo, Kind};
pub use error::{Error, Result};
pub use files::{Access, READ_ONLY};
pub use follow::{Inbox, Stale};
pub use names::New;

/// How an inode relates to the store's entry at its path.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    Live,
    /// Created here and not committed yet. On the mount it hides what the store has.
    Unborn,
    /// Another door changed or deleted the file. What is written to this inode gets merged.
    Superseded,
    /// Removed through the mount. What is written to it goes nowhere, as on any disk.
    Unlinked,
}

struct Node {
    path: MemPath,
    entry: Entry,
    link: Link,
    lookups: u64,
    opens: u32,
    writers: u32,
    draft: Option<Box<Draft>>,
    /// The content of an open file that has left the tree, where the store may drop it.
    held: Option<Bytes>,
}

impl Node {
    fn new(path: MemPath, entry: Entry, link: Link) -> Self {
        Self { path, entry, link, lookups: 0, opens: 0, writers: 0, draft: None, held: None }
    }

    fn is_dirty(&self) -> bool {
        self.draft.as_ref().is_some_and(|draft| draft.progress != draft::Progress::Saved)
    }
}

/// Whether the kernel, having asked for a change, can tell all of its effects.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kernel {
    Knows,
    MustForget,
}

pub struct Fs {
    store: Arc<Store>,
    inbox: Arc<Inbox>,
    place: Place,
    nodes: HashMap<Ino, Node>,
    unborn: HashMap<MemPath, Ino>,
    superseded: HashSet<Ino>,
    handles: HashMap<u64, files::Handle>,
    last_handle: u64,
    saves: save::Saves,
    runs: run::Runs,
    /// The daemon is stopping, and has saved the drafts for the last time.
    stopped: bool,
    listings: listing::Listings,
    /// Bare drafts whose `close` has returned, and whose RELEASE is probably on its way.
    pub closing: HashMap<Ino, Instant>,
    pub stale: Vec<Stale>,
    pub echoes: echo::Echoes,
    /// Some of `stale` was taken, and the kernel may not have it yet.
    pub invalidating: bool,
    /// Set by a commit, for the caller to clear.
    pub committed: bool,
}

impl Fs {
    pub fn new(store: Arc<Store>, inbox: Arc<Inbox>, place: Place) -> Self {
        let root = store.tree().root();
        let root = Node { lookups: 1, ..Node::new(MemPath::root(), root, Link::Live) };
        Self {
            store,
            inbox,
            place,
            nodes: HashMap::from([(Ino::ROOT, root)]),
            unborn: HashMap::new(),
            superseded: HashSet::new(),
            handles: HashMap::new(),
            last_handle: READ_ONLY,
            saves: save::Saves::default(),
            runs: run::Runs::default(),
            stopped: false,
            listings: listing::Listings::default(),
            closing: HashMap::new(),
            stale: Vec::new(),
            echoes: echo::Echoes::default(),
            invalidating: false,
            committed: false,
        }
    }

    /// Runs `work` with the nodes and the tree at the same change.
    fn with_tree<T>(&mut self, work: impl FnOnce(&mut Self, &Tree) -> T) -> T {
        let store = self.store.clone();
        let tree = store.tree();
        self.follow();
        work(self, &tree)
    }

    /// Like [`Fs::with_tree`], for a change.
    fn transact<T>(
        &mut self,
        author: &Author,
        command: &str,
        mut work: impl FnMut(&mut Self, &mut Txn<'_>) -> Result<(T, Kernel)>,
    ) -> Result<Done<T>> {
        let Done { value: (value, kernel), change } =
            self.store.clone().transact(author, command, |txn| {
                self.follow();
                work(self, txn)
            })?;
        self.committed |= change.is_some();
        self.follow_own(change, kernel);
        Ok(Done { value, change })
    }

    fn node(&mut self, ino: Ino) -> Result<&mut Node> {
        self.nodes.get_mut(&ino).ok_or(Error::NotFound)
    }

    /// The path of a folder that still exists.
    fn folder(&self, ino: Ino) -> Result<&MemPath> {
        let node = self.nodes.get(&ino).filter(|node| node.link == Link::Live);
        Ok(&node.ok_or(Error::NotFound)?.path)
    }

    fn path_in(&self, folder: Ino, name: &OsStr) -> Result<MemPath> {
        Ok(self.folder(folder)?.join_os(name)?)
    }

    /// What the mount shows at `path`.
    fn visible(&self, view: &impl View, path: &MemPath) -> Option<Entry> {
        match self.unborn.get(path) {
            Some(ino) => self.nodes.get(ino).map(|node| node.entry),
            None => view.get(path).filter(|_| !self.saves.is_lingering(path)),
        }
    }

    /// Counts one reference by the kernel to a visible entry.
    fn remember(&mut self, path: MemPath, entry: Entry) -> Attr {
        let new = || Node::new(path.clone(), entry, Link::Live);
        let node = self.nodes.entry(entry.ino).or_insert_with(new);
        node.lookups += 1;
        if matches!(node.link, Link::Superseded | Link::Unlinked) {
            (node.path, node.link, node.held) = (path, Link::Live, None);
            self.superseded.remove(&entry.ino);
        }
        self.attr_of(entry)
    }

    pub fn lookup(&mut self, folder: Ino, name: &OsStr) -> Result<Option<Attr>> {
        self.with_tree(|fs, tree| {
            let path = fs.path_in(folder, name)?;
            Ok(fs.visible(tree, &path).map(|entry| fs.remember(path, entry)))
        })
    }

    pub fn forget(&mut self, ino: Ino, lookups: u64) {
        let Ok(node) = self.node(ino) else { return };
        node.lookups = node.lookups.saturating_sub(lookups);
        if node.lookups == 0 && node.opens == 0 && ino != Ino::ROOT {
            self.retire(ino, Link::Unlinked);
            self.nodes.remove(&ino);
        }
    }

    /// Parts an inode from its path.
    fn retire(&mut self, ino: Ino, link: Link) {
        let Some(node) = self.nodes.get_mut(&ino) else { return };
        match std::mem::replace(&mut node.link, link) {
            Link::Unborn => _ = self.unborn.remove(&node.path),
            Link::Live if node.opens > 0 => {
                node.held = node.entry.content().and_then(|content| self.store.read(content).ok());
            }
            _ => {}
        }
        if link == Link::Superseded {
            self.superseded.insert(ino);
        } else {
            self.superseded.remove(&ino);
        }
    }
}
