//! The kernel's side of the mount. `requests` has a callback for each request, and this file has
//! the ways of serving one that take more than a call.

mod replies;
mod requests;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use fuser::{INodeNo, ReplyEmpty, ReplyEntry, Request};

use super::dispatcher::Dispatcher;
use super::fs::{Attr, Caller, Effort, Error, Fs, Mutator, New, Result};
use super::lanes::Lane;
use crate::process::Process;
use crate::store::{Author, Ino};
use replies::{TTL, User, reply_empty};

/// Gives the folder of the personal memories, if they are shown. It may wait for their daemon.
pub type PersonalFolder = Box<dyn Fn() -> Option<PathBuf> + Send + Sync>;

pub struct Fuse {
    dispatcher: Arc<Dispatcher>,
    owner: User,
    /// The guardian's process id. Its calls change nothing, and only raise events for watchers.
    guardian: u32,
    personal: Arc<PersonalFolder>,
}

fn permissions(mode: u32) -> u16 {
    (mode & 0o7777) as u16
}

impl Fuse {
    pub fn new(dispatcher: Arc<Dispatcher>, guardian: u32, personal: PersonalFolder) -> Self {
        Self { dispatcher, guardian, personal: Arc::new(personal), owner: User::current() }
    }

    fn reply_uncached(&self, reply: ReplyEntry, operation: impl FnOnce(&mut Fs) -> Result<Attr>) {
        self.dispatcher
            .read(operation, |result| self.owner.reply_entry(reply, Duration::ZERO, result));
    }

    /// From the pool, since it may have to start the personal daemon.
    fn lookup_personal(&self, reply: ReplyEntry) {
        let (fs, personal, owner) = (self.dispatcher.fs.clone(), self.personal.clone(), self.owner);
        self.dispatcher.pool.run(move || {
            let found = match personal() {
                Some(target) => Ok(fs.lock().lookup_personal(&target)),
                None => Err(Error::NotFound),
            };
            owner.reply_entry(reply, Duration::ZERO, found);
        });
    }

    fn make(
        &self,
        request: &Request,
        at: (INodeNo, &OsStr),
        new: New,
        mode: u32,
        reply: ReplyEntry,
    ) {
        let (pid, folder, name, owner) = (request.pid(), Ino(at.0.0), at.1.to_owned(), self.owner);
        if pid == self.guardian {
            return self.reply_uncached(reply, |fs| fs.create_for_guardian(folder, &name));
        }
        self.dispatcher.write(
            Lane::Alone,
            |_| Effort::SmallCommit,
            move |fs| fs.make((folder, &name), &new, permissions(mode), &Author::on_mount(pid)),
            move |result| owner.reply_entry(reply, TTL, result),
        );
    }

    fn remove(
        &self,
        request: &Request,
        at: (INodeNo, &OsStr),
        remove: fn(&mut Mutator<'_>, (Ino, &OsStr), &Caller) -> Result<()>,
        reply: ReplyEmpty,
    ) {
        let (pid, folder, name) = (request.pid(), Ino(at.0.0), at.1.to_owned());
        let reply = |result| reply_empty(reply, result);
        if pid == self.guardian {
            return self.dispatcher.read(|fs| fs.remove_for_guardian(folder, &name), reply);
        }
        let caller = Caller { author: Author::on_mount(pid), process: Process::of(pid) };
        let remove = move |fs: &mut Mutator<'_>| remove(fs, (folder, &name), &caller);
        self.dispatcher.write(Lane::Alone, |_| Effort::SmallCommit, remove, reply);
    }

    /// Replies once the kernel has forgotten what is stale. After a merge or a failure, the caller
    /// would otherwise still find its own bytes under the path.
    fn save(
        &self,
        ino: Ino,
        effort: impl FnOnce(&Fs) -> Effort,
        save: impl FnOnce(&mut Mutator<'_>) -> Result<()> + Send + 'static,
        then: fn(&Dispatcher) -> Result<()>,
        reply: ReplyEmpty,
    ) {
        let dispatcher = self.dispatcher.clone();
        let save = |fs: &mut Mutator<'_>| (save(fs), fs.stale.is_empty());
        self.dispatcher.write(Lane::Inode(ino), effort, save, move |(saved, is_settled)| {
            let result = saved.and_then(|()| then(&dispatcher));
            let reply = || reply_empty(reply, result);
            if is_settled { reply() } else { dispatcher.reply_when_settled(reply) }
        });
    }
}
