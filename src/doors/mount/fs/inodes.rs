//! The inodes that the kernel knows, and how each relates to the store's tree.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;

use super::{Error, Result};
use crate::store::{Entry, Held, Ino, MemPath, Step};

/// How an inode relates to the store's entry at its path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Live,
    /// Created here and not in the store yet. On the mount it hides what the store has.
    Uncommitted,
    /// Another door changed or deleted the file. What is written to this inode gets merged.
    Superseded,
    /// Removed through the mount. What is written to it goes nowhere, as on any disk.
    Unlinked,
}

/// Only [`Inodes`] changes its `path`, `link` and `lookups`.
pub struct Node {
    pub path: MemPath,
    pub link: Link,
    pub entry: Entry,
    pub lookups: u64,
    pub opens: u32,
    pub writers: u32,
    /// The content of an open file that has left the tree, where the store may drop it.
    pub held: Option<Held>,
}

impl Node {
    pub fn new(path: MemPath, entry: Entry, link: Link) -> Self {
        Self { path, entry, link, lookups: 0, opens: 0, writers: 0, held: None }
    }

    pub fn has_left_the_tree(&self) -> bool {
        matches!(self.link, Link::Superseded | Link::Unlinked)
    }
}

pub struct Inodes {
    nodes: HashMap<Ino, Node>,
    uncommitted: HashMap<MemPath, Ino>,
    superseded: HashSet<Ino>,
}

impl Inodes {
    pub fn new(root: Entry) -> Self {
        let nodes = HashMap::from([(Ino::ROOT, Node::new(MemPath::root(), root, Link::Live))]);
        Self { nodes, uncommitted: HashMap::new(), superseded: HashSet::new() }
    }

    pub fn get(&self, ino: Ino) -> Result<&Node> {
        self.nodes.get(&ino).ok_or(Error::NotFound)
    }

    pub fn get_mut(&mut self, ino: Ino) -> Result<&mut Node> {
        self.nodes.get_mut(&ino).ok_or(Error::NotFound)
    }

    /// The path of a folder that still exists.
    pub fn folder(&self, ino: Ino) -> Result<&MemPath> {
        let node = self.nodes.get(&ino).filter(|node| node.link == Link::Live);
        Ok(&node.ok_or(Error::NotFound)?.path)
    }

    pub fn path_in(&self, folder: Ino, name: &OsStr) -> Result<MemPath> {
        Ok(self.folder(folder)?.join_os(name)?)
    }

    pub fn uncommitted_at(&self, path: &MemPath) -> Option<&Node> {
        self.nodes.get(self.uncommitted.get(path)?)
    }

    pub fn uncommitted(&self) -> impl Iterator<Item = (&MemPath, Ino)> {
        self.uncommitted.iter().map(|(path, ino)| (path, *ino))
    }

    pub fn any_is_open(&self) -> bool {
        self.nodes.values().any(|node| node.opens > 0)
    }

    pub fn superseded(&self) -> impl Iterator<Item = &Node> {
        self.superseded.iter().filter_map(|ino| self.nodes.get(ino))
    }

    /// The inodes that are not in the tree, but whose next save would go to `path`.
    pub fn bound_for(&self, path: &MemPath) -> Vec<Ino> {
        let superseded = self.superseded().filter(|node| node.path == *path);
        superseded.chain(self.uncommitted_at(path)).map(|node| node.entry.ino).collect()
    }

    /// Counts one reference by the kernel, to `node` unless its inode is known. It must be live or
    /// unlinked.
    pub fn add(&mut self, node: Node) -> &mut Node {
        let node = self.nodes.entry(node.entry.ino).or_insert(node);
        node.lookups += 1;
        node
    }

    /// Counts one reference by the kernel to what the mount shows at `path`.
    pub fn remember(&mut self, path: MemPath, entry: Entry) {
        let node = self.add(Node::new(path.clone(), entry, Link::Live));
        if node.has_left_the_tree() {
            node.held = None;
            self.place(entry.ino, path, Link::Live);
        }
    }

    /// Says whether the inode is gone now.
    pub fn forget(&mut self, ino: Ino, lookups: u64) -> bool {
        let Some(node) = self.nodes.get_mut(&ino) else { return false };
        node.lookups = node.lookups.saturating_sub(lookups);
        let is_gone = node.lookups == 0 && node.opens == 0 && ino != Ino::ROOT;
        if is_gone {
            self.set_link(ino, Link::Unlinked);
            self.nodes.remove(&ino);
        }
        is_gone
    }

    pub fn set_link(&mut self, ino: Ino, link: Link) {
        if let Ok(node) = self.get(ino) {
            self.place(ino, node.path.clone(), link);
        }
    }

    pub fn place(&mut self, ino: Ino, path: MemPath, link: Link) {
        let Some(node) = self.nodes.get_mut(&ino) else { return };
        match node.link {
            Link::Uncommitted => _ = self.uncommitted.remove(&node.path),
            Link::Superseded => _ = self.superseded.remove(&ino),
            Link::Live | Link::Unlinked => {}
        }
        match link {
            Link::Uncommitted => _ = self.uncommitted.insert(path.clone(), ino),
            Link::Superseded => _ = self.superseded.insert(ino),
            Link::Live | Link::Unlinked => {}
        }
        (node.path, node.link) = (path, link);
    }

    /// Moves the inodes that are not in the tree along with their file or folder.
    pub fn follow_renames(&mut self, steps: &[Step]) {
        if self.uncommitted.is_empty() && self.superseded.is_empty() {
            return;
        }
        let moves = steps.iter().filter_map(|step| Some((step.from.as_ref()?, &step.path)));
        let moves: HashMap<&MemPath, &MemPath> = moves.collect();
        if moves.is_empty() {
            return;
        }
        for ino in Vec::from_iter(self.uncommitted.values().chain(&self.superseded).copied()) {
            let Some(node) = self.nodes.get(&ino) else { continue };
            let moved = |from: MemPath| node.path.moved(&from, moves.get(&from)?).ok();
            if let Some(path) = node.path.ancestors().find_map(moved) {
                self.place(ino, path, node.link);
            }
        }
    }
}
