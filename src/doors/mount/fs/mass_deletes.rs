//! File operations in one member's checkout must not empty a store that others share. The deletes
//! that would are refused, put back or skipped.

use std::time::Instant;

use super::burst::Burst;
use super::{Error, Fs, Link, Mutator, Result};
use crate::doors::mount::intent::{Intent, Scope};
use crate::store::{Author, DELETE, Entry, Event, MemPath, PUT_BACK, SAVE_SPAN, Store, View};

const KEPT: &str = "kept, since the store is shared; `memmount sync --confirm-deletes` goes \
    through with it, and `memmount clear --yes` deletes all memories";
const SPARED: &str = "kept, since the store is shared; `memmount clear --yes` deletes all memories";

impl Mutator<'_> {
    /// Fails the delete of `path`, once all that its burst has deleted is back.
    pub(super) fn refuse(&mut self, path: &MemPath, author: &Author) -> Result<()> {
        if let Some(entry) = self.tree.get(path).filter(Entry::is_memory) {
            self.held_deletes.add(path, entry.body);
        }
        self.put_back(author, Some(path)).and(Err(Error::NotPermitted))
    }

    /// Puts back a burst that had taken too much, if its time `is_up` and that is still so. A save
    /// may have written some of its files anew.
    pub fn put_back_overdue(&mut self, is_up: impl Fn(Instant) -> bool) -> Result<()> {
        let Some((_, author)) = self.burst.due.take_if(|(due, _)| is_up(*due)) else {
            return Ok(());
        };
        if self.burst.is_mass(None, self.tree.totals().files) {
            self.put_back(&author, None)?;
        }
        Ok(())
    }

    /// Restores what the burst has deleted, and folds its deletes away. The history then shows no
    /// change, so a hasty `undo` cannot delete it all again.
    fn put_back(&mut self, author: &Author, refused: Option<&MemPath>) -> Result<()> {
        let deleted = self.burst.deleted.clone();
        if !deleted.is_empty() {
            // If the server is away, this deadline brings another try.
            self.burst.due = Some((Instant::now() + SAVE_SPAN, author.clone()));
            self.transact(author, PUT_BACK, |fs, txn| {
                fs.burst.unfolded.iter().for_each(|change| txn.fold(*change));
                for (path, (entry, _)) in &fs.burst.deleted {
                    txn.put_back(path, *entry)?;
                }
                Ok(())
            })?;
            self.unlocked(Store::sync)?;
        }
        for (path, (entry, _)) in deleted.iter().filter(|(_, (entry, _))| entry.is_memory()) {
            self.held_deletes.add(path, entry.body);
        }
        if !self.burst.refused {
            self.log_kept(author, KEPT);
        }
        self.burst.refuse(deleted.into_keys(), refused);
        Ok(())
    }

    /// Reports success and deletes nothing: an error would stop `git stash -u` half way.
    pub(super) fn skip_delete(&mut self, path: &MemPath, author: &Author) -> Result<()> {
        if !std::mem::replace(&mut self.runs.current()?.has_skipped, true) {
            self.log_kept(author, SPARED);
        }
        let stored = self.tree.get(path).filter(|_| self.inodes.uncommitted_at(path).is_none());
        // The kernel now takes that inode for deleted, so the file needs a new one.
        if let Some(entry) = stored {
            self.renumber(path);
            self.retire(entry.ino, Link::Superseded);
        }
        self.outdate_name(path);
        Ok(())
    }

    fn log_kept(&self, author: &Author, why: &'static str) {
        let event = Event::new(author, DELETE, &MemPath::root().to_string(), Some(why));
        self.store.activity.log(event);
    }
}

impl Fs {
    /// Starts a new burst for the delete of `path` if the last is over, or if that was refused
    /// and the user has moved on: they confirmed or dismissed it, or delete a kept memory anew.
    pub(super) fn end_old_burst(&mut self, path: &MemPath) {
        let has_moved_on =
            self.burst.refused && (self.held_deletes.is_empty() || self.burst.has_passed(path));
        if has_moved_on || self.burst.is_over() {
            self.burst = Burst::default();
        }
    }

    /// Whether deleting `entry` at `path` would take too many of the `total` memories.
    pub(super) fn is_too_many(
        &self,
        path: &MemPath,
        entry: Entry,
        intent: Intent,
        total: u64,
    ) -> bool {
        if entry.scratch {
            return false;
        } else if self.burst.refused || !entry.is_memory() {
            return self.burst.refused;
        }
        let left = total.saturating_sub(1);
        if intent.scope == Scope::WholeMount {
            left == 0 || self.burst.is_mass(Some(path), left)
        } else if intent.is_command {
            self.burst.is_mass(Some(path), left)
        } else {
            // An editor may be about to write this file anew, so it counts only once it stays away.
            self.burst.is_mass(None, total)
        }
    }
}
