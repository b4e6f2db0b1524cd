//! Removing names. The deletes of one action become one change, and a command that is aimed at
//! one member's checkout does not empty a store that others share.

use std::ffi::OsStr;

use super::run::Run;
use super::{Changer, Error, Fs, Link, Result};
use crate::mount::intent::{Aim, Intent};
use crate::process::Process;
use crate::store::{
    self, Author, DELETE, Entry, Event, Ino, MemPath, PUT_BACK, Removal, Store, Txn, View,
};

const KEPT: &str = "kept, since the store is shared; `memmount clear --yes` deletes all memories";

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
    WouldEmpty,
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
        match run.intent.aim {
            _ if !is_shared => {}
            Aim::Clean => return self.feign_delete(at, author),
            Aim::Checkout => return self.refuse(author),
            _ if run.refused => return self.refuse(author),
            _ => {}
        }
        let done = self.transact(author, DELETE, |fs, txn| {
            let path = fs.inodes.path_in(at.0, at.1)?;
            let outcome = fs.stage_delete(txn, &path, call)?;
            txn.mark_known_to_caller();
            Ok((path, outcome))
        })?;
        let (path, Outcome::Deleted(stored, parts)) = done.value else {
            return self.refuse(author);
        };
        self.unlink_bound_for(&path);
        if let (Some(entry), Some(change)) = (stored, done.change) {
            self.current_run()?.add(&path, entry, change, &parts);
            parts.iter().for_each(|part| self.saves.absorb(part));
            if call == Call::Unlink {
                let change = parts.is_empty().then_some(change);
                self.saves.note_removed(&path, Removal { change, pinned: entry.pinned });
            }
        }
        Ok(())
    }

    /// Fails a delete, once all that its run has deleted is back. History then shows no change,
    /// so that an `undo` in a hurry does not delete it again.
    fn refuse(&mut self, author: &Author) -> Result<()> {
        self.note_refusal(author)?;
        if !self.current_run()?.deleted.is_empty() {
            self.transact(author, PUT_BACK, |fs, txn| {
                let run = fs.current_run()?;
                run.records().for_each(|change| txn.fold(change));
                for (path, entry) in &run.deleted {
                    txn.put_back(path, *entry)?;
                }
                Ok(())
            })?;
            self.current_run()?.deleted.clear();
            self.unlocked(Store::sync)?;
        }
        Err(Error::NotPermitted)
    }

    /// Reports success and deletes nothing: an error would stop `git stash -u` half way.
    fn feign_delete(&mut self, (folder, name): (Ino, &OsStr), author: &Author) -> Result<()> {
        self.note_refusal(author)?;
        let path = self.inodes.path_in(folder, name)?;
        let stored = self.tree.get(&path).filter(|_| self.inodes.uncommitted_at(&path).is_none());
        // To the kernel, that inode is now dead for good.
        if let Some(entry) = stored {
            self.renumber(&path);
            self.retire(entry.ino, Link::Superseded);
        }
        self.outdate_name(&path);
        Ok(())
    }

    fn note_refusal(&mut self, author: &Author) -> Result<()> {
        if !std::mem::replace(&mut self.current_run()?.refused, true) {
            self.store.activity.log(Event::new(
                author,
                DELETE,
                &MemPath::root().to_string(),
                Some(KEPT),
            ));
        }
        Ok(())
    }
}

impl Fs {
    /// The run of the delete that is being served.
    fn current_run(&mut self) -> Result<&mut Run> {
        self.runs.current().ok_or(Error::NotFound)
    }

    fn stage_delete(&mut self, txn: &mut Txn<'_>, path: &MemPath, call: Call) -> Result<Outcome> {
        match (call, self.visible(txn, path).ok_or(Error::NotFound)?.is_folder()) {
            (Call::Unlink, true) => return Err(store::Error::IsFolder(path.clone()).into()),
            (Call::Rmdir, false) => return Err(store::Error::NotFolder(path.clone()).into()),
            (Call::Rmdir, true) => self.check_empty(txn, path)?,
            (Call::Unlink, false) => {}
        }
        let Some(stored) = txn.get(path) else { return Ok(Outcome::Deleted(None, Vec::new())) };
        let guarded = self.store.is_shared() && stored.is_memory();
        let run = self.current_run()?;
        if guarded && run.would_empty(path, txn.base().totals().files) {
            return Ok(Outcome::WouldEmpty);
        }
        txn.remove(path)?;
        let (parts, records): (Vec<_>, Vec<_>) = run.parts_of(path).into_iter().unzip();
        records.into_iter().for_each(|change| txn.fold(change));
        Ok(Outcome::Deleted(Some(stored), parts))
    }
}
