//! The edits that a transaction can stage, under the rules that keep the tree a tree.

use std::collections::BTreeSet;

use crate::store::{Body, Bytes, Content, Entry, Error, Ino, MemPath, Result, Step, Txn, View};

impl Txn<'_> {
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
        if self.get(path).is_some() || self.file_above(path).is_some() {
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
        if self.get(path).is_none_or(|entry| entry.scratch) {
            return Err(Error::NotFound(path.clone()));
        }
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
        let to_remove = self.walk(path);
        if to_remove.is_empty() {
            return Err(Error::NotFound(path.clone()));
        }
        for (path, _) in to_remove.iter().filter(|(path, _)| !path.is_root()) {
            self.stage(path, None);
        }
        Ok(())
    }

    /// Removes the folders that it has emptied, for a door whose side has none.
    pub fn remove_emptied_folders(&mut self) {
        let removed = self.staged.steps.values().filter(|step| step.after.is_none());
        let above = removed.flat_map(|step| step.path.ancestors().skip(1));
        for folder in BTreeSet::from_iter(above.filter(|it| !it.is_root())).iter().rev() {
            if self.is_empty_folder(folder) {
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
}
