//! Programs save in several steps. This remembers the last second, so that they become one version.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Fs, Kernel, Result};
use crate::store::{Author, ChangeNo, DELETE, MemPath, View};

const SAVE_SPAN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum Recent {
    Created(ChangeNo),
    /// Without a change if that removed more, and so cannot be a step of a save.
    Removed {
        change: Option<ChangeNo>,
        pinned: bool,
    },
}

#[derive(Default)]
pub struct Saves {
    recent: HashMap<MemPath, (Instant, Recent)>,
    /// Files renamed to a backup name. The mount hides them; other doors still see them.
    lingering: HashMap<MemPath, (Instant, Author)>,
}

impl Saves {
    pub fn note(&mut self, path: &MemPath, what: Recent) {
        // Sweeping only when full keeps the cost per entry constant.
        if self.recent.len() == self.recent.capacity() {
            self.recent.retain(|_, (at, _)| at.elapsed() < SAVE_SPAN);
            self.recent.reserve(self.recent.len());
        }
        self.recent.insert(path.clone(), (Instant::now(), what));
    }

    fn get(&self, path: &MemPath) -> Option<Recent> {
        self.recent.get(path).filter(|(at, _)| at.elapsed() < SAVE_SPAN).map(|(_, what)| *what)
    }

    pub fn created(&self, path: &MemPath) -> Option<ChangeNo> {
        match self.get(path)? {
            Recent::Created(change) => Some(change),
            Recent::Removed { .. } => None,
        }
    }

    /// The change that has just removed `path`, and whether it was pinned.
    pub fn removed(&self, path: &MemPath) -> Option<(Option<ChangeNo>, bool)> {
        match self.get(path)? {
            Recent::Removed { change, pinned } => Some((change, pinned)),
            Recent::Created(_) => None,
        }
    }

    /// The removal of `path` has become part of a larger one.
    pub fn absorb(&mut self, path: &MemPath) {
        if let Some((_, Recent::Removed { change, .. })) = self.recent.get_mut(path) {
            *change = None;
        }
    }

    /// Something else happened at `path`, so a save that was under way there is over.
    pub fn interrupt(&mut self, path: &MemPath) {
        self.recent.remove(path);
        self.lingering.remove(path);
    }

    pub fn linger(&mut self, path: &MemPath, author: &Author) {
        self.lingering.insert(path.clone(), (Instant::now() + SAVE_SPAN, author.clone()));
    }

    pub fn is_lingering(&self, path: &MemPath) -> bool {
        self.lingering.contains_key(path)
    }
}

impl Fs {
    pub fn next_expiry(&self) -> Option<Instant> {
        self.saves.lingering.values().map(|(due, _)| *due).min()
    }

    /// Removes the lingering files for which `over` holds, given their path and their deadline.
    pub fn expire(&mut self, over: impl Fn(&MemPath, Instant) -> bool) -> Result<()> {
        let lingering = self.saves.lingering.iter().filter(|(path, (due, _))| over(path, *due));
        for (path, author) in Vec::from_iter(lingering.map(|(p, (_, a))| (p.clone(), a.clone()))) {
            let removed = self.transact(&author, DELETE, |fs, txn| {
                if fs.saves.is_lingering(&path) && txn.get(&path).is_some() {
                    txn.remove(&path)?;
                }
                Ok(((), Kernel::Knows))
            });
            self.saves.interrupt(&path);
            if removed.is_err() {
                self.outdate_name(&path);
            }
            removed?;
        }
        Ok(())
    }
}
