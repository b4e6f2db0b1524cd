//! Removing names. The deletes of one action become one change.

use std::ffi::OsStr;

use super::run::DeleteRun;
use super::{Error, Fs, Mutator, Result};
use crate::doors::mount::intent::{Intent, Scope};
use crate::process::Process;
use crate::store::{self, Author, DELETE, Entry, Ino, MemPath, Removal, Txn, View};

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
    /// With what the store had there, and the paths of the earlier deletes that this one folded.
    Deleted(Option<Entry>, Vec<MemPath>),
    TooMany,
}

impl Mutator<'_> {
    pub fn unlink(&mut self, at: (Ino, &OsStr), caller: &Caller) -> Result<()> {
        self.delete(at, Call::Unlink, caller)
    }

    pub fn rmdir(&mut self, at: (Ino, &OsStr), caller: &Caller) -> Result<()> {
        let path = self.inodes.path_in(at.0, at.1)?;
        self.delete_hidden(|hidden, _| hidden.is_within(&path))?;
        self.delete(at, Call::Rmdir, caller)
    }

    fn delete(&mut self, at: (Ino, &OsStr), call: Call, caller: &Caller) -> Result<()> {
        let (author, intent) = (&caller.author, self.join_run(caller));
        let path = self.inodes.path_in(at.0, at.1)?;
        let is_shared = self.store.is_shared();
        if is_shared {
            self.end_old_burst(&path);
            match intent.scope {
                Scope::GitClean => return self.skip_delete(&path, author),
                Scope::Checkout => return self.refuse(&path, author),
                Scope::Files | Scope::WholeMount => {}
            }
            if self.tree.get(&path).is_some_and(|it| !it.scratch || intent.includes_scratch()) {
                self.burst.resume();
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
            self.runs.current()?.add(&path, change, &parts);
            // The burst learns of other deletes from their records.
            if is_shared && entry.scratch && intent.includes_scratch() {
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

    /// Makes the caller's run the current one, and returns its intent.
    fn join_run(&mut self, caller: &Caller) -> Intent {
        if let Some(intent) = self.runs.resume(caller.process) {
            return intent;
        }
        let mount = self.store.is_shared().then(|| self.place.path());
        let intent = match caller.process {
            // It may have thousands of open files to look through. No read should wait for that.
            Some(process) => self.unlocked(|_| Intent::of(process, mount.as_deref())),
            None => Intent::default(),
        };
        self.runs.begin(DeleteRun::new(caller.process, &caller.author, intent));
        intent
    }
}

impl Fs {
    fn stage_delete(&mut self, txn: &mut Txn<'_>, path: &MemPath, call: Call) -> Result<Outcome> {
        match (call, self.visible(txn, path).ok_or(Error::NotFound)?.is_folder()) {
            (Call::Unlink, true) => return Err(store::Error::IsFolder(path.clone()).into()),
            (Call::Rmdir, false) => return Err(store::Error::NotFolder(path.clone()).into()),
            (Call::Rmdir, true) => self.check_empty(txn, path)?,
            (Call::Unlink, false) => {}
        }
        let Some(stored) = txn.get(path) else { return Ok(Outcome::Deleted(None, Vec::new())) };
        let (intent, total) = (self.runs.current()?.intent, txn.base().totals().files);
        if self.store.is_shared() && self.is_too_many(path, stored, intent, total) {
            return Ok(Outcome::TooMany);
        }
        let run = self.runs.current()?;
        txn.remove(path)?;
        let (parts, records): (Vec<_>, Vec<_>) = run.parts_of(path).into_iter().unzip();
        records.into_iter().for_each(|change| txn.fold(change));
        Ok(Outcome::Deleted(Some(stored), parts))
    }
}
