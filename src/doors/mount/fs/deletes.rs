//! Removing names. The deletes of one action become one change, and file operations in one
//! member's checkout do not empty a store that others share.

use std::ffi::OsStr;
use std::time::Instant;

use super::burst::Burst;
use super::run::Run;
use super::{Changer, Error, Fs, Link, Result};
use crate::doors::mount::intent::{Aim, Intent};
use crate::process::Process;
use crate::store::{
    self, Author, DELETE, Entry, Event, Ino, MemPath, PUT_BACK, Removal, SAVE_SPAN, Store, Txn,
    View,
};

const KEPT: &str = "kept, since the store is shared; `memmount sync --confirm-deletes` goes \
    through with it, and `memmount clear --yes` deletes all memories";
const SPARED: &str = "kept, since the store is shared; `memmount clear --yes` deletes all memories";

pub struct Caller {
    pub author: Author,
    /// Unknown for one in a namespace that the daemon cannot see into.
    pub process: Option<Process>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    Unlink,
    Rmdir,
}

enum Outcome {
    /// With what the store had there, and the earlier deletes that it folded.
    Deleted(Option<Entry>, Vec<MemPath>),
    TooMany,
}

impl Changer<'_> {
    pub fn unlink(&mut self, at: (Ino, &OsStr), caller: &Caller) -> Result<()> {
        self.delete(at, Call::Unlink, caller)
    }

    pub fn rmdir(&mut self, at: (Ino, &OsStr), caller: &Caller) -> Result<()> {
        let path = self.inodes.path_in(at.0, at.1)?;
        self.delete_hidden(|hidden, _| hidden.is_within(&path))?;
        self.delete(at, Call::Rmdir, caller)
    }

    fn delete(&mut self, at: (Ino, &OsStr), call: Call, caller: &Caller) -> Result<()> {
        let Caller { author, process } = caller;
        let (is_shared, fs) = (self.store.is_shared(), &mut **self);
        let begin = || {
            let unknown = Intent { aim: Aim::Unknown, is_command: false };
            Run::new(*process, author, process.map_or(unknown, |it| Intent::of(it, &fs.place)))
        };
        let run = fs.runs.resume(*process, begin);
        let (aim, has_begun) = (run.intent.aim.clone(), run.has_begun());
        // Other programs remove their own locks and swap files, which must not come back.
        let sweeps = run.intent.is_command || aim != Aim::Unknown;
        let path = fs.inodes.path_in(at.0, at.1)?;
        if is_shared {
            let is_answered =
                fs.burst.refused && (fs.held.is_empty() || fs.burst.has_passed(&path));
            if is_answered || (fs.burst.is_over() && !has_begun) {
                fs.burst = Burst::default();
            }
            match aim {
                Aim::Clean => return self.feign_delete(&path, author),
                Aim::Checkout => return self.refuse(&path, author),
                _ if fs.tree.get(&path).is_none_or(|entry| entry.scratch && !sweeps) => {}
                _ => fs.burst.resume(),
            }
        }
        let done = self.transact(author, DELETE, |fs, txn| {
            let path = fs.inodes.path_in(at.0, at.1)?;
            let outcome = fs.stage_delete(txn, &path, call)?;
            txn.mark_known_to_caller();
            Ok((path, outcome))
        })?;
        let (path, Outcome::Deleted(stored, parts)) = done.value else {
            return self.refuse(&path, author);
        };
        self.unlink_bound_for(&path);
        if let (Some(entry), Some(change)) = (stored, done.change) {
            self.current_run()?.add(&path, change, &parts);
            if is_shared && entry.scratch && sweeps {
                self.burst.add(&path, entry, change);
            }
            parts.iter().for_each(|part| self.saves.absorb(part));
            if call == Call::Unlink {
                let change = parts.is_empty().then_some(change);
                self.saves.note_removed(&path, Removal { change, pinned: entry.pinned });
            }
        }
        Ok(())
    }

    /// Fails the delete of `path`, once all that its burst has deleted is back.
    fn refuse(&mut self, path: &MemPath, author: &Author) -> Result<()> {
        if let Some(entry) = self.tree.get(path).filter(Entry::is_memory) {
            self.held.add(path, entry.body);
        }
        self.put_back(author, Some(path)).and(Err(Error::NotPermitted))
    }

    /// Puts back a burst that has taken too much, if its time `is_up` and no save has made up for it.
    pub fn judge_burst(&mut self, is_up: impl Fn(Instant) -> bool) -> Result<()> {
        let Some((_, author)) = self.burst.due.take_if(|(due, _)| is_up(*due)) else {
            return Ok(());
        };
        match self.burst.is_mass(None, self.tree.totals().files) {
            true => self.put_back(&author, None),
            false => Ok(()),
        }
    }

    /// History then shows no change, so that an `undo` in a hurry does not delete it all again.
    fn put_back(&mut self, author: &Author, refused: Option<&MemPath>) -> Result<()> {
        let deleted = self.burst.deleted.clone();
        if !deleted.is_empty() {
            // Tried again then, should the server be away.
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
            self.held.add(path, entry.body);
        }
        if !self.burst.refused {
            self.log_kept(author, KEPT);
        }
        self.burst.refuse(deleted.into_keys(), refused);
        Ok(())
    }

    /// Reports success and deletes nothing: an error would stop `git stash -u` half way.
    fn feign_delete(&mut self, path: &MemPath, author: &Author) -> Result<()> {
        if !std::mem::replace(&mut self.current_run()?.is_feigned, true) {
            self.log_kept(author, SPARED);
        }
        let stored = self.tree.get(path).filter(|_| self.inodes.uncommitted_at(path).is_none());
        // To the kernel, that inode is now dead for good.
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
    /// The run of the delete that is being served.
    fn current_run(&mut self) -> Result<&mut Run> {
        self.runs.current().ok_or(Error::NotFound)
    }

    fn is_too_many(&mut self, txn: &Txn<'_>, path: &MemPath, stored: Entry) -> Result<bool> {
        if self.burst.refused || !stored.is_memory() {
            return Ok(self.burst.refused);
        }
        let total = txn.base().totals().files;
        let (left, intent) = (total.saturating_sub(1), &self.current_run()?.intent);
        let (is_sweep, is_command) = (intent.aim == Aim::Sweep, intent.is_command);
        Ok(match is_command || is_sweep {
            true => self.burst.is_mass(Some(path), left) || (is_sweep && left == 0),
            // An editor may be about to write this file anew, so it counts only once it stays away.
            false => self.burst.is_mass(None, total),
        })
    }

    /// When the mount next has something to do by itself.
    pub fn next_deadline(&self) -> Option<Instant> {
        let burst = self.burst.due.as_ref().map(|(due, _)| *due);
        self.backups.next_deadline().into_iter().chain(burst).min()
    }

    fn stage_delete(&mut self, txn: &mut Txn<'_>, path: &MemPath, call: Call) -> Result<Outcome> {
        match (call, self.visible(txn, path).ok_or(Error::NotFound)?.is_folder()) {
            (Call::Unlink, true) => return Err(store::Error::IsFolder(path.clone()).into()),
            (Call::Rmdir, false) => return Err(store::Error::NotFolder(path.clone()).into()),
            (Call::Rmdir, true) => self.check_empty(txn, path)?,
            (Call::Unlink, false) => {}
        }
        let Some(stored) = txn.get(path) else { return Ok(Outcome::Deleted(None, Vec::new())) };
        if self.store.is_shared() && !stored.scratch && self.is_too_many(txn, path, stored)? {
            return Ok(Outcome::TooMany);
        }
        let run = self.current_run()?;
        txn.remove(path)?;
        let (parts, records): (Vec<_>, Vec<_>) = run.parts_of(path).into_iter().unzip();
        records.into_iter().for_each(|change| txn.fold(change));
        Ok(Outcome::Deleted(Some(stored), parts))
    }
}
