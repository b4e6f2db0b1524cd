//! A transaction: changes staged over the tree, under the rules that keep it a tree.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::record::Erasure;
use super::review::Doubt;
use super::{
    Author, Body, Bytes, ChangeNo, Conflict, Content, Entry, Error, History, Ino, MAX_FILE,
    MemPath, Notes, Origin, Result, ReviewState, Step, Store, Time, Tree, View,
};
use crate::journal::Write;

pub struct Txn<'a> {
    store: &'a Store,
    pub(super) author: &'a Author,
    pub(super) tree: Arc<Tree>,
    reads: RefCell<Reads>,
    pub(super) staged: Staged,
}

/// What a transaction has looked at, and so what must be the same when it commits.
pub(super) enum Reads {
    Paths(HashSet<MemPath>),
    Everything,
}

#[derive(Default)]
pub(super) struct Staged {
    pub time: Time,
    pub steps: BTreeMap<MemPath, Step>,
    pub contents: HashMap<Content, Bytes>,
    pub folds: BTreeSet<ChangeNo>,
    pub conflicts: Vec<MemPath>,
    /// Those of them where both texts were kept.
    pub open_conflicts: Vec<Conflict>,
    /// Where it says itself what waits for review. Elsewhere that follows from its author.
    pub reviews: BTreeMap<MemPath, Option<ReviewState>>,
    /// Lines that do not count as accepted, though a person writes them.
    pub doubts: BTreeMap<MemPath, Doubt>,
    /// The memories that were pinned in the other store, from which it moves them here.
    pub pins_moved_in: BTreeSet<MemPath>,
    /// The machine that it came from, if that is another.
    pub host: Option<String>,
    pub erases: Option<Erasure>,
    /// What else it does to the journal.
    pub writes: Vec<Write>,
    pub origin: Origin,
    /// It makes a record even without steps, to store its contents anew.
    pub repacks: bool,
}

impl Staged {
    pub fn read(&self, store: &Store, content: Content) -> Result<Bytes> {
        self.contents
            .get(&content)
            .map_or_else(|| store.contents.read(content), |it| Ok(it.clone()))
    }

    pub fn is_empty(&self) -> bool {
        self.erases.is_none()
            && !self.repacks
            && self.reviews.is_empty()
            && self.steps.values().all(|step| step.before == step.after)
    }
}

impl<'a> Txn<'a> {
    /// Runs `work` in a new transaction, and then checks that `author` may do what it has staged.
    pub(super) fn run<T, E: From<Error>>(
        store: &'a Store,
        author: &'a Author,
        work: impl FnOnce(&mut Txn<'_>) -> std::result::Result<T, E>,
    ) -> (Self, std::result::Result<T, E>) {
        let staged = Staged { time: Time::now(), ..Staged::default() };
        let reads = RefCell::new(Reads::Paths(HashSet::new()));
        let mut txn = Self { store, author, tree: store.tree(), reads, staged };
        let outcome = work(&mut txn).and_then(|value| Ok(txn.check_author().map(|()| value)?));
        (txn, outcome)
    }

    /// An agent may not pin or pass a verdict, also not by undoing a change.
    fn check_author(&self) -> Result<()> {
        if !self.author.is_agent() {
            Ok(())
        } else if self.staged.steps.values().any(Step::changes_pin) {
            Err(Error::needs_person("pin or unpin", self.author))
        } else if !self.staged.reviews.is_empty() {
            Err(Error::needs_person("accept or reject", self.author))
        } else {
            Ok(())
        }
    }

    /// Starts from `tree` instead, for a door whose own state is of that one. Call this first.
    pub fn start_from(&mut self, tree: Arc<Tree>) {
        self.tree = tree;
    }

    pub(super) fn finish(self) -> (Arc<Tree>, Reads, Staged) {
        (self.tree, self.reads.into_inner(), self.staged)
    }

    pub fn time(&self) -> Time {
        self.staged.time
    }

    /// From now on, any other commit makes it start again.
    pub(super) fn depend_on_everything(&self) {
        self.reads.replace(Reads::Everything);
    }

    /// The tree before this transaction, all of which it then depends on.
    pub fn base(&self) -> Arc<Tree> {
        self.depend_on_everything();
        self.tree.clone()
    }

    /// Like [`Txn::base`], for the history.
    pub fn history(&self) -> Result<History<'a>> {
        self.depend_on_everything();
        self.store.history()
    }

    /// Says that whoever asked for this change can tell all of its effects.
    pub fn mark_known_to_caller(&mut self) {
        self.staged.origin = Origin::CallerKnows;
    }

    /// The paths that it has changed so far.
    pub fn touched(&self) -> impl Iterator<Item = &MemPath> {
        self.staged.steps.keys()
    }

    pub fn read(&self, content: Content) -> Result<Bytes> {
        self.staged.read(self.store, content)
    }

    /// For a content that a caller names, and that the store may never have had.
    pub(super) fn read_if_kept(&self, content: Content) -> Result<Option<Bytes>> {
        let is_kept = self.store.contents.is_stored(content)?;
        Ok(is_kept.then(|| self.read(content).ok()).flatten())
    }

    /// Like [`Txn::read`], without filling the cache.
    pub(super) fn check_readable(&self, content: Content) -> Result<()> {
        match self.staged.contents.contains_key(&content) {
            true => Ok(()),
            false => self.store.contents.verify(content, &mut HashSet::new()),
        }
    }

    /// Stages bytes for the entry that the caller will put at `path`.
    pub fn add_content(&mut self, path: &MemPath, bytes: impl Into<Bytes>) -> Result<Content> {
        let bytes = bytes.into();
        self.add_hashed(path, Content::of(&bytes), bytes)
    }

    /// Like [`Txn::add_content`], where `content` is known to be that of `bytes`.
    pub fn add_hashed(
        &mut self,
        path: &MemPath,
        content: Content,
        bytes: Bytes,
    ) -> Result<Content> {
        if content.size > MAX_FILE {
            return Err(Error::TooLarge(path.clone()));
        }
        self.staged.contents.insert(content, bytes);
        Ok(content)
    }

    /// Makes history show the record `earlier` and this one as one change.
    pub fn fold(&mut self, earlier: ChangeNo) {
        self.staged.folds.insert(earlier);
    }

    /// Notes that this change has met someone else's at `path`.
    pub fn conflict(&mut self, path: &MemPath) {
        self.staged.conflicts.push(path.clone());
    }

    /// The paths at which it has met a conflict so far.
    pub fn conflicts(&self) -> &[MemPath] {
        &self.staged.conflicts
    }

    /// Takes over the conflicts that a merge on another machine has left in these texts.
    pub fn inherit_conflicts(&mut self, conflicts: &[Conflict]) {
        self.staged.open_conflicts.extend_from_slice(conflicts);
    }

    /// `path` with `infix` and the first number that makes it free, before its extension.
    pub fn free_name(&self, path: &MemPath, infix: &str) -> Result<MemPath> {
        let (folder, name) = path.split();
        let dot = name.rfind('.').filter(|at| *at > 0 && name.len() - at < 20);
        let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
        let stem = &stem[..stem.floor_char_boundary(200)];
        let mut number = 0;
        loop {
            number += 1;
            let free =
                MemPath::from_relative(&format!("{folder}/{stem}{infix}{number}{extension}"))?;
            if self.get(&free).is_none() {
                return Ok(free);
            }
        }
    }

    /// Says that the change was made on another machine.
    pub fn set_host(&mut self, host: Option<String>) {
        self.staged.host = host;
    }

    /// Writes notes in one step with the change, if there is one.
    pub fn write_notes(&mut self, notes: Notes) {
        self.staged.writes.extend(notes.0);
    }

    /// What waits or was withdrawn at `path`, as far as it has said so.
    pub fn review_state(&self, path: &MemPath) -> Option<ReviewState> {
        self.staged
            .reviews
            .get(path)
            .cloned()
            .unwrap_or_else(|| self.base().review_states.state(path).cloned())
    }

    /// Says what waits for review at `path` afterwards, whoever the author is.
    pub fn set_review_state(&mut self, path: &MemPath, state: Option<ReviewState>) {
        let is_news = self.base().review_states.state(path) != state.as_ref();
        match is_news || self.staged.steps.contains_key(path) {
            true => _ = self.staged.reviews.insert(path.clone(), state),
            false => _ = self.staged.reviews.remove(path),
        }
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

    /// Sets `path` to `entry`, creating the folders above it. Whether it is scratch is decided here.
    pub fn put(&mut self, path: &MemPath, mut entry: Entry) -> Result<()> {
        entry.scratch = match entry.scratch {
            true => self.stays_scratch(path, path, entry),
            false => self.is_scratch(path, entry.body),
        };
        self.insert(path, entry).map(drop)
    }

    /// Like [`Txn::put`], for an entry that used to be at `from`.
    pub fn put_moved(&mut self, from: &MemPath, path: &MemPath, mut entry: Entry) -> Result<()> {
        entry.scratch = self.stays_scratch(from, path, entry);
        self.insert(path, entry)?.from = Some(from.clone());
        Ok(())
    }

    /// Every entry enters the tree through this.
    fn insert(&mut self, path: &MemPath, entry: Entry) -> Result<&mut Step> {
        path.check_not_personal()?;
        if !entry.is_folder() && self.get(path).is_some_and(|old| old.is_folder()) {
            return Err(Error::IsFolder(path.clone()));
        }
        if let Some(parent) = path.parent() {
            match self.get(&parent).map(|folder| folder.body) {
                Some(Body::Folder) => {}
                Some(Body::File(_)) => return Err(Error::NotFolder(parent)),
                Some(Body::Link(_)) => return Err(Error::Symlink(parent)),
                None => self.put(&parent, Entry::new(Body::Folder, self.time()))?,
            }
        }
        Ok(self.stage(path, Some(entry)))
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
            self.check_readable(content)?;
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
            Some(Err(error)) if error.is_lost_content() => return Ok(None),
            Some(Err(error)) => return Err(error),
            Some(Ok(_)) | None => {}
        }
        let scratch = self.stays_scratch(path, path, entry);
        let entry = Entry { ino: Ino::fresh(), ctime: self.time(), scratch, ..entry };
        self.insert(path, entry).map(|step| step.after)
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

    /// Gives the memory that it has just put at `path` the pin that it had in the other store.
    pub fn move_pin_in(&mut self, path: &MemPath) {
        self.staged.pins_moved_in.insert(path.clone());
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

    /// Removes the folders that it has emptied, for a door whose side has none.
    pub fn remove_emptied_folders(&mut self) {
        let removed = self.staged.steps.values().filter(|step| step.after.is_none());
        let above = removed.flat_map(|step| step.path.ancestors().skip(1));
        for folder in BTreeSet::from_iter(above.filter(|it| !it.is_root())).iter().rev() {
            if self.get(folder).is_some_and(|it| it.is_folder()) && self.children(folder).is_empty()
            {
                self.stage(folder, None);
            }
        }
    }

    /// Moves `from` and all below it to `to`, which must not exist.
    pub fn rename(&mut self, from: &MemPath, to: &MemPath) -> Result<()> {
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
                entry.scratch &= self.author.via.is_by_file();
            }
            self.stage(&old, None);
            self.put_moved(&old, &new, entry)?;
        }
        Ok(())
    }
}

impl View for Txn<'_> {
    fn get(&self, path: &MemPath) -> Option<Entry> {
        if let Some(step) = self.staged.steps.get(path) {
            return step.after;
        } else if let Reads::Paths(paths) = &mut *self.reads.borrow_mut() {
            paths.insert(path.clone());
        }
        self.tree.get(path)
    }

    fn children(&self, folder: &MemPath) -> Vec<(MemPath, Entry)> {
        let mut children = BTreeMap::from_iter(self.base().children(folder));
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
