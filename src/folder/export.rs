//! Writing the tree out to the plain files. Each is read first, and an edit found there is
//! imported before anything replaces it.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;

use anyhow::{bail, ensure};
use rustix::fs::{AtFlags, unlinkat};

use super::disk::{open_in, read_at};
use super::displaced::Displaced;
use super::ledger::Sides;
use super::plain::{Plain, agrees, body};
use super::replace::{Temporary, set_attributes};
use super::worker::Worker;
use crate::store::{Body, Bytes, MemPath};

/// Our own writes raise events too, which must not overflow the queue.
const PATHS_PER_DRAIN: usize = 256;
const ATTEMPTS: usize = 4;

impl Worker {
    /// Writes out what is due. A failure is noted, and tried again at a checkpoint.
    pub fn write_out(&mut self) {
        if self.ledger.has_due() && !self.follow_folder() && !self.remake() {
            // They stay behind, and are due again when the folder is back.
            self.ledger.take_due();
        }
        let due = self.ledger.take_due();
        let (puts, removals): (Vec<_>, Vec<_>) =
            due.into_iter().partition(|path| self.ledger.sides(path).wanted.is_some());
        // Removals come last, so that the old name of a renamed file outlasts a failure.
        for (done, path) in puts.into_iter().chain(removals.into_iter().rev()).enumerate() {
            if done % PATHS_PER_DRAIN == PATHS_PER_DRAIN - 1 {
                self.read_edits();
            }
            if self.away.is_some() {
                return self.ledger.retry();
            }
            match self.export(&path) {
                Ok(()) => _ = self.unwritten.remove(&path),
                Err(error) => {
                    if self.unwritten.is_empty() {
                        log::warn!("a plain file was not written; `memmount status` says why");
                    }
                    let wanted = body(self.ledger.sides(&path).wanted);
                    self.needed.extend(wanted.filter(|body| matches!(body, Body::File(_))));
                    self.unwritten.insert(path, error.to_string());
                }
            }
        }
    }

    fn export(&mut self, path: &MemPath) -> anyhow::Result<()> {
        for _ in 0..ATTEMPTS {
            let Some(surprise) = self.try_export(path)? else { return Ok(()) };
            self.import(&BTreeSet::from([surprise]))?;
        }
        bail!("something else is in its way, or keeps changing it")
    }

    /// Returns the path at which the disk was not as the ledger says, if that stopped it.
    fn try_export(&mut self, path: &MemPath) -> anyhow::Result<Option<MemPath>> {
        let Sides { known, wanted } = self.ledger.sides(path);
        if agrees(wanted, known) {
            self.ledger.record(path, known);
            return Ok(None);
        }
        let above = path.parent().unwrap_or_default();
        if wanted.is_some() && !is_folder(self.ledger.sides(&above).known) {
            self.export(&above)?;
        }
        if is_folder(known) && !is_folder(wanted) {
            let inside = self.ledger.behind_below(path);
            inside.iter().rev().try_for_each(|path| self.export(path))?;
        }

        let Some(parent) = self.disk.parent(path)? else { return Ok(Some(above)) };
        let seen = read_at(&parent, path.name())?.map(|found| found.plain);
        if !agrees(known, seen) {
            return Ok(Some(path.clone()));
        }
        let bytes = match wanted.filter(|_| body(wanted) != body(seen)).map(|plain| plain.body) {
            Some(Body::File(content) | Body::Link(content)) => self.store.read(content)?,
            Some(Body::Folder) | None => Bytes::default(),
        };
        ensure!(
            body(wanted) == body(seen) || !body(seen).is_some_and(|b| self.needed.contains(&b)),
            "it is kept until its text has been written under its new name"
        );
        match self.replace(&parent, path, seen, wanted, &bytes) {
            Ok(()) => self.record(path, wanted),
            Err(error) if is_race(&error) => return Ok(Some(path.clone())),
            Err(error) => return Err(error.into()),
        }
        Ok(None)
    }

    fn replace(
        &mut self,
        parent: &OwnedFd,
        path: &MemPath,
        mut old: Option<Plain>,
        new: Option<Plain>,
        bytes: &[u8],
    ) -> io::Result<()> {
        let name = path.name();
        if let Some(new) = new.filter(|_| body(new) == body(old)) {
            return set_attributes(&open_in(parent, name)?, new);
        }
        let temporary = Temporary::new(parent);
        if let Some(new) = new {
            temporary.create(new, bytes)?;
            if new.is_folder() {
                self.watch.add(open_in(parent, &temporary.name)?, path);
            }
        }
        if is_folder(old) {
            // This fails unless it is empty, so nothing unread goes with it.
            unlinkat(parent, name, AtFlags::REMOVEDIR)?;
            self.record(path, None);
            old = None;
        }
        let Some(old) = old else { return new.map_or(Ok(()), |_| temporary.give(name)) };
        new.map_or_else(|| temporary.take(name), |_| temporary.swap(name))?;
        // A symlink does not open, and holds nothing that could be written late.
        let Ok(file) = open_in(parent, &temporary.name) else { return Ok(()) };
        if file.metadata()?.is_dir() {
            // A person put this folder there since we looked.
            new.map_or_else(|| temporary.give(name), |_| temporary.swap(name))?;
            return Err(ErrorKind::AlreadyExists.into());
        }
        self.keep_displaced(Displaced { path: path.clone(), file, plain: old });
        Ok(())
    }
}

fn is_folder(plain: Option<Plain>) -> bool {
    body(plain) == Some(Body::Folder)
}

fn is_race(error: &io::Error) -> bool {
    use ErrorKind::{AlreadyExists, DirectoryNotEmpty, NotADirectory, NotFound};
    matches!(error.kind(), AlreadyExists | DirectoryNotEmpty | NotADirectory | NotFound)
}
