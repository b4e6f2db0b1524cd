//! Renaming, which is also how most programs save.

use std::ffi::OsStr;

use super::{Error, Fs, Kernel, Result};
use crate::store::{self, Author, Entry, Ino, MemPath, Txn, View};

/// What is left to do once the store has its part of a rename.
enum Rest {
    Nothing,
    MoveUnborn(Ino),
    Linger,
}

impl Fs {
    pub fn rename(
        &mut self,
        from: (Ino, &OsStr),
        to: (Ino, &OsStr),
        replace: bool,
        author: &Author,
    ) -> Result<()> {
        let paths =
            |fs: &Self| Ok::<_, Error>((fs.path_in(from.0, from.1)?, fs.path_in(to.0, to.1)?));
        let (old, new) = paths(self)?;
        let moves_folder = self.store.tree().get(&old).is_some_and(|entry| entry.is_folder());
        if moves_folder {
            self.expire(|lingering, _| lingering.is_within(&old) || lingering.is_within(&new))?;
        }
        let done = self.transact(author, "rename", |fs, txn| {
            let (old, new) = paths(fs)?;
            let source = fs.visible(txn, &old).ok_or(Error::NotFound)?;
            fs.check_target(txn, source, &new, replace)?;
            let rest = fs.stage_rename(txn, source, &old, &new)?;
            let here = |ino: &&Ino| fs.nodes.get(ino).is_some_and(|node| node.path == new);
            let displaced = fs.superseded.iter().filter(here).chain(fs.unborn.get(&new));
            let displaced = Vec::from_iter(displaced.copied());
            Ok(((old, new, rest, displaced), Kernel::Knows))
        })?;
        let (old, new, rest, displaced) = done.value;
        displaced.into_iter().for_each(|ino| self.retire(ino, super::Link::Unlinked));
        self.saves.interrupt(&old);
        match rest {
            Rest::MoveUnborn(ino) => {
                self.unborn.remove(&old);
                self.with_tree(|fs, tree| fs.place_unborn(tree, ino, new.clone()))?;
            }
            Rest::Linger => self.saves.linger(&old, author),
            Rest::Nothing => {}
        }
        self.saves.interrupt(&new);
        // The kernel moves the inode that it has cached, which another door may have replaced.
        if self.invalidating || !self.stale.is_empty() {
            self.outdate_name(&new);
        }
        Ok(())
    }

    fn check_target(
        &self,
        txn: &Txn<'_>,
        source: Entry,
        new: &MemPath,
        replace: bool,
    ) -> Result<()> {
        let Some(target) = self.visible(txn, new) else { return Ok(()) };
        match (source.is_folder(), target.is_folder()) {
            _ if !replace => Err(store::Error::Exists(new.clone()).into()),
            (true, true) => self.check_empty(txn.base(), new),
            (true, false) => Err(store::Error::NotFolder(new.clone()).into()),
            (false, true) => Err(store::Error::IsFolder(new.clone()).into()),
            (false, false) => Ok(()),
        }
    }

    fn stage_rename(
        &self,
        txn: &mut Txn<'_>,
        source: Entry,
        old: &MemPath,
        new: &MemPath,
    ) -> Result<Rest> {
        if self.unborn.contains_key(old) {
            if txn.get(old).is_some() {
                txn.remove(old)?;
            }
            return Ok(Rest::MoveUnborn(source.ino));
        }
        let (target, removed) = (txn.get(new), self.saves.removed(new));
        if target.is_some() {
            txn.remove(new)?;
        }
        let scratch = target.map_or_else(|| new.looks_like_scratch(), |target| target.scratch);
        if source.file().is_some() && !source.scratch && scratch && !old.looks_like_scratch() {
            // An editor's backup. The new text is about to take this name.
            txn.put(new, Entry { scratch, pinned: false, ctime: txn.time(), ..source })?;
            txn.put(old, Entry { ino: Ino::fresh(), ..source })?;
            return Ok(Rest::Linger);
        }
        if !source.is_folder() && (target.is_some() || removed.is_some()) {
            let earlier =
                self.saves.created(old).into_iter().chain(removed.and_then(|(change, _)| change));
            earlier.for_each(|change| txn.fold(change));
        }
        let pinned = target.map_or(removed.is_some_and(|(_, pinned)| pinned), |entry| entry.pinned);
        txn.rename(old, new, |entry, from, to| {
            if from == old && (target.is_some() || from.looks_like_scratch() != scratch) {
                entry.scratch = scratch;
            } else if from.looks_like_scratch() != to.looks_like_scratch() {
                entry.scratch = to.looks_like_scratch();
            }
            entry.pinned |= pinned && from == old;
        })?;
        Ok(Rest::Nothing)
    }
}
