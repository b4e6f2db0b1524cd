//! Renaming, which is also how most programs save.

use std::ffi::OsStr;

use super::{Effort, Error, Fs, Link, Mutator, Result};
use crate::store::{self, Author, Entry, Ino, MemPath, Txn, View};

/// What is left to do once the store has its part of a rename.
enum Rest {
    Nothing,
    MoveUncommitted(Ino),
    HideOldName,
}

impl Mutator<'_> {
    pub fn rename(
        &mut self,
        from: (Ino, &OsStr),
        to: (Ino, &OsStr),
        replace: bool,
        author: &Author,
    ) -> Result<()> {
        let paths = |fs: &Fs| {
            Ok::<_, Error>((fs.inodes.path_in(from.0, from.1)?, fs.inodes.path_in(to.0, to.1)?))
        };
        let (old, new) = paths(self)?;
        if self.tree.get(&old).is_some_and(|entry| entry.is_folder()) {
            self.delete_hidden(|hidden, _| hidden.is_within(&old) || hidden.is_within(&new))?;
        }
        let done = self.transact(author, "rename", |fs, txn| {
            let (old, new) = paths(fs)?;
            let source = fs.visible(txn, &old).ok_or(Error::NotFound)?;
            new.check_not_personal()?;
            fs.check_target(txn, source, &new, replace)?;
            txn.mark_known_to_caller();
            let rest = fs.stage_rename(txn, source, &old, &new)?;
            Ok((fs.inodes.bound_for(&new), old, new, rest))
        })?;
        let (displaced, old, new, rest) = done.value;
        displaced.into_iter().for_each(|ino| self.retire(ino, Link::Unlinked));
        self.end_save(&old);
        match rest {
            Rest::MoveUncommitted(ino) => self.place_uncommitted(ino, new.clone())?,
            Rest::HideOldName => self.backups.hide(&old, author),
            Rest::Nothing => {}
        }
        self.end_save(&new);
        // The kernel moves the inode that it has cached, which another door may have replaced.
        if self.invalidating || !self.stale.is_empty() {
            self.outdate_name(&new);
        }
        Ok(())
    }
}

impl Fs {
    pub fn effort_to_rename(&self, folder: Ino, name: &OsStr) -> Effort {
        let source = self.inodes.path_in(folder, name).ok().and_then(|path| self.tree.get(&path));
        if source.is_some_and(|it| it.is_folder()) { Effort::Long } else { Effort::SmallCommit }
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
            (true, true) => self.check_empty(txn, new),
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
        if self.inodes.uncommitted_at(old).is_some() {
            if txn.get(old).is_some() {
                txn.remove(old)?;
            }
            return Ok(Rest::MoveUncommitted(source.ino));
        }
        let (target, removed) = (txn.get(new), self.saves.removed(new));
        if target.is_some() {
            txn.remove(new)?;
        }
        let is_note = source.file().is_some() && !old.looks_like_scratch(false);
        if is_note && txn.is_scratch(new, source.body) {
            // An editor's backup. The new text is about to take this name.
            txn.put(new, Entry { pinned: false, ctime: txn.time(), ..source })?;
            txn.put(old, Entry { ino: Ino::fresh(), ..source })?;
            return Ok(Rest::HideOldName);
        }
        if !source.is_folder() && (target.is_some() || removed.is_some()) {
            let earlier =
                self.saves.created(old).into_iter().chain(removed.and_then(|it| it.change));
            earlier.for_each(|change| txn.fold(change));
        }
        let pinned = target.map_or(removed.is_some_and(|it| it.pinned), |entry| entry.pinned);
        txn.rename(old, new)?;
        if let Some(moved) = txn.memory(new).filter(|_| pinned) {
            txn.put_moved(old, new, Entry { pinned, ..moved })?;
        }
        Ok(Rest::Nothing)
    }
}
