//! What an edit on disk does to a tree that may have moved on meanwhile. Both changes are kept
//! where they can be; elsewhere the person wins, and the other side stays in the history.

use std::collections::{BTreeMap, HashMap};

use super::plain::{DiskEntry, Plain, body};
use super::run::{RemovalRun, Removed};
use crate::store::{
    Body, Bytes, ChangeNo, Entry, MAX_FILE, MemPath, OpenSaves, Result, Time, Txn, View, merge,
};

pub struct Edit {
    pub path: MemPath,
    /// What the person started from.
    pub base: Option<Plain>,
    pub on_disk: DiskEntry,
}

/// What has left the disk.
#[derive(Default)]
pub struct Gone {
    pub paths: BTreeMap<MemPath, Plain>,
    by_body: HashMap<Body, Vec<MemPath>>,
}

impl Gone {
    pub fn insert(&mut self, path: &MemPath, plain: Plain) {
        /// Bounds the search among many copies of one text.
        const MAX_SOURCES: usize = 16;
        self.paths.insert(path.clone(), plain);
        // That two files are both empty says nothing about where one came from.
        if matches!(plain.body, Body::File(content) if content.size > 0) {
            let sources = self.by_body.entry(plain.body).or_default();
            if sources.len() < MAX_SOURCES {
                sources.push(path.clone());
            }
        }
    }
}

pub struct Stage<'a, 'store> {
    pub txn: &'a mut Txn<'store>,
    pub saves: &'a OpenSaves,
    pub run: &'a RemovalRun,
    pub removed: Removed,
    /// The earlier changes that this one takes in.
    pub folded: Vec<ChangeNo>,
}

impl Stage<'_, '_> {
    pub fn edit(&mut self, edit: &Edit, gone: &Gone) -> Result<()> {
        let Edit { path, base, on_disk: DiskEntry { plain: seen, .. } } = edit;
        let ours = self.txn.get(path);
        let only_attributes = body(*base) == Some(seen.body);
        if only_attributes && ours.is_none_or(|ours| !is_same_kind(ours.body, seen.body)) {
            // A chmod or a touch does not bring back what another door has removed.
            return Ok(());
        }
        let (new_body, mtime) = match ours {
            Some(ours) if only_attributes && ours.body != seen.body => (ours.body, ours.mtime),
            _ => self.merged(edit, ours)?,
        };
        let mut entry = Entry { mode: seen.mode, mtime, ..Entry::new(new_body, self.txn.time()) };
        entry.scratch = path.looks_like_scratch() && ours.is_none_or(|ours| ours.scratch);
        self.clear_above(path)?;
        let Some(ours) = ours else { return self.create(path, entry, gone) };

        if is_same_kind(ours.body, entry.body) {
            if base.is_some_and(|base| base.allows_mode(seen.mode)) {
                entry.mode = ours.mode;
            }
            if ours.is_folder() {
                entry = Entry { mode: entry.mode, ctime: entry.ctime, ..ours };
            }
            if Plain::from(entry) == Plain::from(ours) {
                return Ok(());
            }
            entry.pinned = ours.pinned;
        } else if ours.is_folder() {
            let mut inside = self.txn.walk(path).into_iter().skip(1);
            if inside.any(|(path, entry)| body(gone.paths.get(&path).copied()) != Some(entry.body))
            {
                self.txn.conflict(path);
            }
            self.txn.remove(path)?;
        }
        self.txn.put(path, entry)
    }

    /// The body that holds both sides' changes, and its time.
    fn merged(&mut self, edit: &Edit, ours: Option<Entry>) -> Result<(Body, Time)> {
        let Edit { path, base, on_disk: DiskEntry { plain: seen, bytes } } = edit;
        if !seen.is_folder() {
            // Even if it is merged away: it is the base of the person's next edit.
            self.txn.add_content(path, bytes.clone())?;
        }
        let rival = ours.filter(|ours| ours.body != seen.body && Some(ours.body) != body(*base));
        let Some(rival) = rival else { return Ok((seen.body, seen.mtime)) };
        let text = |body| match body {
            None => Some(Bytes::default()),
            Some(Body::File(content)) => self.txn.read(content).ok(),
            Some(Body::Folder | Body::Link(_)) => None,
        };
        let merged = match (seen.body, text(body(*base)), text(Some(rival.body))) {
            (Body::File(_), Some(base), Some(other)) => Some(merge(&base, bytes, &other)),
            _ => None,
        };
        let merged = merged.filter(|merged| merged.bytes.len() as u64 <= MAX_FILE);
        if merged.as_ref().is_none_or(|merged| merged.conflict) {
            self.txn.conflict(path);
        }
        match merged.filter(|merged| merged.bytes != **bytes) {
            Some(merged) => {
                Ok((Body::File(self.txn.add_content(path, merged.bytes)?), self.txn.time()))
            }
            None => Ok((seen.body, seen.mtime)),
        }
    }

    /// Removes a file that another door has put where the person is using a folder.
    fn clear_above(&mut self, path: &MemPath) -> Result<()> {
        let nearest = path.ancestors().skip(1).find_map(|up| Some((self.txn.get(&up)?, up)));
        if let Some((_, blocker)) = nearest.filter(|(entry, _)| !entry.is_folder()) {
            self.txn.conflict(&blocker);
            self.txn.remove(&blocker)?;
        }
        Ok(())
    }

    fn create(&mut self, path: &MemPath, mut entry: Entry, gone: &Gone) -> Result<()> {
        if entry.scratch {
            return self.txn.put(path, entry);
        }
        let source = gone.by_body.get(&entry.body).into_iter().flatten().find_map(|from| {
            let old = self.txn.get(from).filter(|old| old.body == entry.body && !old.scratch)?;
            Some((from, old))
        });
        if let Some((from, old)) = source {
            entry.pinned = old.pinned;
            self.txn.remove(from)?;
            return self.txn.put_moved(from, path, entry);
        }
        if let Some(removal) = self.saves.removed(path).filter(|_| entry.file().is_some()) {
            entry.pinned = removal.pinned;
            self.folded.extend(removal.change);
        }
        self.txn.put(path, entry)
    }

    /// Spares what another door has written meanwhile: the person never saw it.
    pub fn remove(&mut self, gone: &Gone) -> Result<()> {
        for (path, base) in gone.paths.iter().rev() {
            let Some(ours) = self.txn.get(path).filter(|ours| ours.body == base.body) else {
                continue;
            };
            if ours.is_folder() && !self.txn.children(path).is_empty() {
                continue;
            }
            self.txn.remove(path)?;
            self.removed.push((path.clone(), ours));
        }
        self.folded.extend(self.run.leading_to(&self.removed));
        Ok(())
    }
}

fn is_same_kind(one: Body, other: Body) -> bool {
    std::mem::discriminant(&one) == std::mem::discriminant(&other)
}
