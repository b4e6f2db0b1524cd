//! A transaction: changes staged over the tree, under the rules that keep it a tree.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::record::Erasure;
use super::{
    Body, Bytes, ChangeNo, Content, Entry, Error, Ino, MAX_FILE, MemPath, Result, Step, Store,
    Time, Tree, View,
};
use crate::journal::{self, Write};

pub struct Txn<'a> {
    pub(super) store: &'a Store,
    tree: &'a Tree,
    pub(super) staged: Staged,
}

#[derive(Default)]
pub(super) struct Staged {
    pub time: Time,
    pub steps: BTreeMap<MemPath, Step>,
    pub contents: HashMap<Content, Bytes>,
    pub folds: BTreeSet<ChangeNo>,
    pub conflicts: Vec<MemPath>,
    pub erases: Option<Erasure>,
    /// What the erasure does to the journal.
    pub writes: Vec<Write>,
}

impl Staged {
    pub fn is_empty(&self) -> bool {
        self.erases.is_none() && self.steps.values().all(|step| step.before == step.after)
    }
}

impl<'a> Txn<'a> {
    pub(super) fn new(store: &'a Store, tree: &'a Tree) -> Self {
        let staged = Staged { time: Time::now(), ..Staged::default() };
        Self { store, tree, staged }
    }

    pub fn time(&self) -> Time {
        self.staged.time
    }

    /// The tree before this transaction.
    pub fn base(&self) -> &'a Tree {
        self.tree
    }

    /// The paths that it has changed so far.
    pub fn touched(&self) -> impl Iterator<Item = &MemPath> {
        self.staged.steps.keys()
    }

    pub fn read(&self, content: Content) -> Result<Bytes> {
        match self.staged.contents.get(&content) {
            Some(bytes) => Ok(bytes.clone()),
            None => self.store.read(content),
        }
    }

    /// Stages bytes for the entry that the caller will put at `path`.
    pub fn add_content(&mut self, path: &MemPath, bytes: impl Into<Bytes>) -> Result<Content> {
        let bytes = bytes.into();
        if bytes.len() as u64 > MAX_FILE {
            return Err(Error::TooLarge(path.clone()));
        }
        let content = Content::of(&bytes);
        self.staged.contents.insert(content, bytes);
        Ok(content)
    }

    /// Makes history show the record `earlier` and this one as one change.
    pub fn fold(&mut self, earlier: ChangeNo) {
        self.staged.folds.insert(earlier);
    }

    /// Notes that this change overrides someone else's at `path`.
    pub fn conflict(&mut self, path: &MemPath) {
        self.staged.conflicts.push(path.clone());
    }

    fn stage(&mut self, path: &MemPath, after: Option<Entry>) -> &mut Step {
        let step = self.staged.steps.entry(path.clone()).or_insert_with(|| Step {
            path: path.clone(),
            before: self.tree.get(path),
            after,
            from: None,
        });
        step.after = after;
        if after.is_none() {
            step.from = None;
        }
        step
    }

    /// Sets `path` to exactly `entry`, creating the folders above it.
    pub fn put(&mut self, path: &MemPath, entry: Entry) -> Result<()> {
        if !entry.is_folder() && self.get(path).is_some_and(|old| old.is_folder()) {
            return Err(Error::IsFolder(path.clone()));
        }
        if let Some(parent) = path.parent() {
            match self.get(&parent).map(|folder| folder.body) {
                Some(Body::Folder) => {}
                Some(Body::File(_)) => return Err(Error::NotFolder(parent)),
                Some(Body::Link(_)) => return Err(Error::Symlink(parent)),
                None => {
                    let mut folder = Entry::new(Body::Folder, self.time());
                    folder.scratch = entry.scratch && parent.looks_like_scratch();
                    self.put(&parent, folder)?;
                }
            }
        }
        self.stage(path, Some(entry));
        Ok(())
    }

    /// Like [`Txn::put`], for an entry that used to be at `from`.
    pub fn put_moved(&mut self, from: &MemPath, path: &MemPath, entry: Entry) -> Result<()> {
        self.put(path, entry)?;
        self.stage(path, Some(entry)).from = Some(from.clone());
        Ok(())
    }

    /// Gives the memory at `path` these bytes. It keeps its mode and pin, but gets a new inode,
    /// so that a reader who has the old one open never sees a mix of both.
    pub fn write(&mut self, path: &MemPath, bytes: impl Into<Bytes>) -> Result<Content> {
        let content = self.add_content(path, bytes)?;
        let mut entry = Entry::new(Body::File(content), self.time());
        match self.get(path) {
            Some(Entry { body: Body::Link(_), .. }) => return Err(Error::Symlink(path.clone())),
            Some(old) if old.body == entry.body && !old.scratch => return Ok(content),
            Some(old) => (entry.mode, entry.pinned) = (old.mode, old.pinned),
            None => {}
        }
        self.put(path, entry)?;
        Ok(content)
    }

    /// Puts back a version from the history, as a new file or into the folder that is there.
    pub fn put_version(&mut self, path: &MemPath, version: Entry) -> Result<()> {
        let present = self.get(path).filter(|present| !present.scratch);
        if present.is_some_and(|present| present.version() == version.version()) {
            return Ok(());
        }
        if let Some(content) = version.content() {
            // A version that was redacted or is damaged must not become live.
            self.read(content)?;
        }
        let folder = self.get(path).filter(Entry::is_folder);
        let entry = Entry {
            ino: folder.map_or_else(Ino::fresh, |folder| folder.ino),
            mode: version.mode,
            pinned: version.pinned,
            ..Entry::new(version.body, self.time())
        };
        self.put(path, entry)
    }

    /// Puts back a deleted entry as it was, scratch too, and returns the new one. Does nothing if
    /// its place is taken, or its content has been erased.
    pub fn put_back(&mut self, path: &MemPath, entry: Entry) -> Result<Option<Entry>> {
        let nearest = path.ancestors().find_map(|above| self.get(&above));
        if self.get(path).is_some() || !nearest.is_some_and(|above| above.is_folder()) {
            return Ok(None);
        }
        match entry.content().map(|content| self.read(content)) {
            // The cache may still have what the journal has dropped.
            Some(Ok(bytes)) if entry.scratch => _ = self.add_content(path, bytes)?,
            Some(Err(Error::Redacted | Error::Journal(journal::Error::Damaged(_)))) => {
                return Ok(None);
            }
            Some(Err(error)) => return Err(error),
            Some(Ok(_)) | None => {}
        }
        let entry = Entry { ino: Ino::fresh(), ctime: self.time(), ..entry };
        self.put(path, entry).map(|()| Some(entry))
    }

    /// Pins or unpins the memories at `path` and below it, and says how many there are.
    pub fn pin(&mut self, path: &MemPath, pinned: bool) -> Result<usize> {
        self.get(path)
            .filter(|entry| !entry.scratch)
            .ok_or_else(|| Error::NotFound(path.clone()))?;
        let mut files = self.walk(path);
        files.retain(|(_, entry)| entry.is_memory());
        files.iter().try_for_each(|(path, entry)| self.put(path, Entry { pinned, ..*entry }))?;
        Ok(files.len())
    }

    /// Removes `path` and all below it. The root is only emptied.
    pub fn remove(&mut self, path: &MemPath) -> Result<()> {
        let doomed = self.walk(path);
        if doomed.is_empty() {
            return Err(Error::NotFound(path.clone()));
        }
        for (path, _) in doomed.iter().filter(|(path, _)| !path.is_root()) {
            self.stage(path, None);
        }
        Ok(())
    }

    /// Moves `from` and all below it to `to`, which must not exist. `adjust` sees each entry with
    /// its old and new path.
    pub fn rename(
        &mut self,
        from: &MemPath,
        to: &MemPath,
        adjust: impl Fn(&mut Entry, &MemPath, &MemPath),
    ) -> Result<()> {
        let moving = self.walk(from);
        if moving.is_empty() {
            return Err(Error::NotFound(from.clone()));
        } else if self.get(to).is_some() {
            return Err(Error::Exists(to.clone()));
        } else if to.is_within(from) {
            return Err(Error::IntoItself(from.clone()));
        }
        for (old, mut entry) in moving {
            let new = old.moved(from, to)?;
            if old == *from {
                entry.ctime = self.time();
            }
            adjust(&mut entry, &old, &new);
            self.stage(&old, None);
            self.put_moved(&old, &new, entry)?;
        }
        Ok(())
    }
}

impl View for Txn<'_> {
    fn get(&self, path: &MemPath) -> Option<Entry> {
        match self.staged.steps.get(path) {
            Some(step) => step.after,
            None => self.tree.get(path),
        }
    }

    fn children(&self, folder: &MemPath) -> Vec<(MemPath, Entry)> {
        let mut children = BTreeMap::from_iter(self.tree.children(folder));
        let below = self.staged.steps.range(folder.child("")..);
        for (path, step) in below.take_while(|(path, _)| path.is_within(folder)) {
            if !path.is_root() && path.split().0 == folder.relative() {
                match step.after {
                    Some(entry) => children.insert(path.clone(), entry),
                    None => children.remove(path),
                };
            }
        }
        children.into_iter().collect()
    }
}
