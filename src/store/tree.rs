//! The present state of every path, in RAM. Contents stay in the journal.
//!
//! A copy costs next to nothing, and shares all that stays the same.

use std::sync::Arc;

use imbl::{HashMap, OrdMap, OrdSet};

use super::orphaned_pins::OrphanedPins;
use super::record::step_at;
use super::review_states::ReviewStates;
use super::temporary::Temporaries;
use super::{Body, ChangeNo, Content, Entry, Ino, MemPath, Record, Step, Time};

/// Reading a tree: the committed one, or the one that a transaction is making.
pub trait View {
    fn get(&self, path: &MemPath) -> Option<Entry>;

    /// What a folder holds, in code point order.
    fn children(&self, folder: &MemPath) -> Vec<(MemPath, Entry)>;

    /// The file or symlink at `path`, unless it is scratch.
    fn memory(&self, path: &MemPath) -> Option<Entry> {
        self.get(path).filter(Entry::is_memory)
    }

    fn is_empty_folder(&self, path: &MemPath) -> bool {
        self.get(path).is_some_and(|it| it.is_folder()) && self.children(path).is_empty()
    }

    /// The file or symlink that stands where `path` needs a folder.
    fn file_above(&self, path: &MemPath) -> Option<MemPath> {
        path.ancestors().skip(1).find(|above| self.get(above).is_some_and(|it| !it.is_folder()))
    }

    /// `path`, with each name that is missing as typed replaced by one that reads the same.
    fn as_stored(&self, path: &MemPath) -> MemPath {
        if path.relative().is_ascii() || self.get(path).is_some() {
            return path.clone();
        }
        let typed = path
            .parent()
            .map(|folder| self.as_stored(&folder).child(path.name()))
            .unwrap_or_default();
        if self.get(&typed).is_some() {
            return typed;
        }
        let (others, wanted) =
            (self.children(&typed.parent().unwrap_or_default()), typed.composed());
        let mut others = others.into_iter().map(|(other, _)| other);
        others.find(|other| !other.name().is_ascii() && other.composed() == wanted).unwrap_or(typed)
    }

    /// `path` and all below it, depth first.
    fn walk(&self, path: &MemPath) -> Vec<(MemPath, Entry)> {
        let mut found = Vec::new();
        let mut to_visit = Vec::from_iter(self.get(path).map(|entry| (path.clone(), entry)));
        while let Some((path, entry)) = to_visit.pop() {
            if entry.is_folder() {
                to_visit.extend(self.children(&path).into_iter().rev());
            }
            found.push((path, entry));
        }
        found
    }
}

/// The memories, without folders and scratch files.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub files: u64,
    pub bytes: u64,
}

#[derive(Clone)]
pub struct Tree {
    head: ChangeNo,
    root: Entry,
    folders: HashMap<MemPath, OrdMap<Arc<str>, Arc<Entry>>>,
    totals: Totals,
    pinned: OrdSet<MemPath>,
    /// How many records have erased something, since this process loaded it.
    pub(super) erasures: u64,
    pub(super) review_states: ReviewStates,
    pub(super) orphaned_pins: OrphanedPins,
    pub(super) temporaries: Temporaries,
}

impl Tree {
    /// The tree as of `head`, from entries in which a folder comes before what it holds.
    pub fn new(head: ChangeNo, entries: impl IntoIterator<Item = (MemPath, Entry)>) -> Self {
        let mut tree = Self {
            head,
            root: Entry { ino: Ino::ROOT, mode: 0o700, ..Entry::new(Body::Folder, Time(0)) },
            folders: HashMap::unit(MemPath::root(), OrdMap::new()),
            totals: Totals::default(),
            pinned: OrdSet::new(),
            erasures: 0,
            review_states: ReviewStates::default(),
            orphaned_pins: OrphanedPins::default(),
            temporaries: Temporaries::default(),
        };
        for (path, entry) in entries {
            tree.insert(&path, entry);
        }
        tree
    }

    pub fn head(&self) -> ChangeNo {
        self.head
    }

    pub fn root(&self) -> Entry {
        self.root
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    pub fn pinned(&self) -> impl Iterator<Item = &MemPath> {
        self.pinned.iter()
    }

    pub fn review_states(&self) -> &ReviewStates {
        &self.review_states
    }

    /// Every content that it refers to.
    pub fn contents(&self) -> Vec<Content> {
        let live = self.walk(&MemPath::root()).into_iter().filter_map(|(_, entry)| entry.content());
        live.chain(self.review_states.iter().filter_map(|(_, it)| it.accepted_content())).collect()
    }

    /// The names in a folder, with their entries, without building their paths.
    pub fn names(&self, folder: &MemPath) -> impl Iterator<Item = (&str, &Entry)> + use<'_> {
        let names = self.folders.get(folder).into_iter().flatten();
        names.map(|(name, entry)| (&**name, &**entry))
    }

    pub(super) fn get_mut(&mut self, path: &MemPath) -> Option<&mut Entry> {
        if path.is_root() {
            return Some(&mut self.root);
        }
        let (folder, name) = path.split();
        self.folders.get_mut(folder)?.get_mut(name).map(Arc::make_mut)
    }

    pub(super) fn apply(&mut self, record: &Record) {
        for step in record.steps.iter().rev() {
            self.remove(step);
        }
        for step in &record.steps {
            if let Some(entry) = step.after {
                self.insert(&step.path, entry);
            }
            // As on a disk, a folder's times move when a name in it gets another inode.
            if step.relinks()
                && step_at(&record.steps, step.path.split().0).is_none()
                && let Some(folder) = step.path.parent().and_then(|path| self.get_mut(&path))
            {
                (folder.mtime, folder.ctime) = (record.time, record.time);
            }
        }
        self.review_states.apply(record);
        self.orphaned_pins.apply(record);
        self.temporaries.apply(record);
        self.erasures += u64::from(record.erases.is_some());
        self.head = record.change;
    }

    fn remove(&mut self, step: &Step) {
        let (folder, name) = step.path.split();
        let removed = self.folders.get_mut(folder).and_then(|f| f.remove(name));
        let Some(entry) = removed else { return };
        if entry.pinned {
            self.pinned.remove(&step.path);
        }
        if entry.is_memory() {
            self.totals.files -= 1;
            self.totals.bytes -= entry.size();
        }
        if entry.is_folder() && !step.after.is_some_and(|after| after.is_folder()) {
            self.folders.remove(&step.path);
        }
    }

    fn insert(&mut self, path: &MemPath, entry: Entry) {
        if path.is_root() {
            self.root = entry;
            return;
        }
        let (folder, name) = path.split();
        let Some(folder) = self.folders.get_mut(folder) else { return };
        folder.insert(name.into(), Arc::new(entry));
        if entry.is_folder() {
            self.folders.entry(path.clone()).or_default();
        } else if !entry.scratch {
            if entry.pinned {
                self.pinned.insert(path.clone());
            }
            self.totals.files += 1;
            self.totals.bytes += entry.size();
        }
    }
}

impl View for Tree {
    fn get(&self, path: &MemPath) -> Option<Entry> {
        if path.is_root() {
            return Some(self.root);
        }
        let (folder, name) = path.split();
        Some(**self.folders.get(folder)?.get(name)?)
    }

    fn children(&self, folder: &MemPath) -> Vec<(MemPath, Entry)> {
        let names = self.names(folder);
        names.map(|(name, entry)| (folder.child(name), *entry)).collect()
    }
}
