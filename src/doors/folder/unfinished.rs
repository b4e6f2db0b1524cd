//! The files that may be half written. A survey sees that a file differs, but not that its writer is
//! done. So a file waits while a program has it open for writing, and on a share, where a writer
//! cannot be seen, until it has been quiet for a while.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use super::disk::{self, Disk};
use super::edit::{Edit, Gone};
use super::plain::Plain;
use super::scan::Scanner;
use crate::os::sys::Writers;
use crate::store::{Body, MemPath};

/// A program that keeps a file open for this long without a write has saved it.
const OPEN_FOR_GOOD: Duration = Duration::from_secs(60);
const MIN_RETRY: Duration = Duration::from_millis(100);

/// Who is waiting for the edits.
#[derive(Clone, Copy, Default)]
pub enum Patience {
    /// What differs at a start was saved some time before.
    #[default]
    Start,
    Command,
    Background,
}

impl Patience {
    /// How long a file on a share must stay the same.
    pub fn quiet(self) -> Duration {
        match self {
            Self::Start => Duration::ZERO,
            Self::Command => Duration::from_millis(100),
            Self::Background => Duration::from_secs(3),
        }
    }
}

struct Waiting {
    plain: Plain,
    /// When it was first seen like that.
    since: Instant,
    is_in_flux: bool,
}

#[derive(Default)]
pub struct Unfinished {
    files: BTreeMap<MemPath, Waiting>,
    pub patience: Patience,
}

/// Whether it is being written, or has been since it was read.
fn is_in_flux(edit: &Edit, disk: &Disk, writers: &Writers) -> bool {
    let Some(file) = disk.file(&edit.path) else { return true };
    let is_as_read = |stat: rustix::fs::Stat| {
        let now = Plain { mtime: disk::mtime(&stat), ..edit.on_disk.plain };
        stat.st_size as u64 == now.body.size()
            && disk.abilities.as_meant(now, edit.base).mtime == edit.on_disk.plain.mtime
    };
    writers.has(&file) || !rustix::fs::fstat(&file).is_ok_and(is_as_read)
}

impl Unfinished {
    /// Takes those out of `edits` that must wait.
    pub fn hold_back(&mut self, edits: &mut Vec<Edit>, gone: &Gone, scanner: &Scanner) {
        let disk = &*scanner.disk;
        let quiet = if disk.abilities.is_local { Duration::ZERO } else { self.patience.quiet() };
        let writers = LazyCell::new(Writers::now);
        let left = HashSet::<Body>::from_iter(gone.values().map(|plain| plain.body));
        edits.retain(|edit| {
            let (plain, earlier) = (edit.on_disk.plain, self.files.remove(&edit.path));
            // A text that the store knows is whole. To hold it back would split a rename.
            let is_known =
                left.contains(&plain.body) || edit.base.is_some_and(|it| it.body == plain.body);
            if is_known
                || !matches!(plain.body, Body::File(_))
                || edit.path.looks_like_scratch(false)
            {
                return true;
            }
            let since =
                earlier.filter(|it| it.plain == plain).map_or_else(Instant::now, |it| it.since);
            let is_in_flux = scanner.watch.is_open(&edit.path) || is_in_flux(edit, disk, &writers);
            let is_finished = since.elapsed() >= if is_in_flux { OPEN_FOR_GOOD } else { quiet };
            if !is_finished {
                self.files.insert(edit.path.clone(), Waiting { plain, since, is_in_flux });
            }
            is_finished
        });
    }

    /// For a path that no longer differs.
    pub fn forget(&mut self, path: &MemPath) {
        self.files.remove(path);
    }

    pub fn clear(&mut self) {
        self.files.clear();
    }

    pub fn paths(&self) -> impl Iterator<Item = &MemPath> {
        self.files.keys()
    }

    pub fn has(&self, path: &MemPath) -> bool {
        self.files.contains_key(path)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn waits_for_quiet(&self) -> bool {
        self.files.values().any(|it| !it.is_in_flux)
    }

    /// When to look again, since no event may tell of a close. For an open file that is ever more seldom.
    pub fn next_look(&self) -> Option<Instant> {
        let next = |it: &Waiting| match it.is_in_flux {
            true => it.since.elapsed() / 4,
            false => self.patience.quiet().saturating_sub(it.since.elapsed()),
        };
        Some(Instant::now() + MIN_RETRY.max(self.files.values().map(next).min()?))
    }
}
