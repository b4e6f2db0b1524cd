//! Files that we replaced or removed, kept open for a while. A person's program may have had one
//! open too, and what it writes there afterwards would otherwise vanish with the file.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::fs::File;

use super::commit::Committer;
use super::disk;
use super::edit::Edit;
use super::plain::Plain;
use crate::os::sys::Writers;
use crate::store::{self, Body, Content, MemPath};

const KEPT: usize = 64;

/// What becomes of a file that a program still has open for writing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenFiles {
    Take,
    Wait,
}

pub struct Displaced {
    pub path: MemPath,
    pub file: File,
    /// What it held when it was last read.
    pub plain: Plain,
}

impl Displaced {
    fn was_written(&self) -> bool {
        rustix::fs::fstat(&self.file).is_ok_and(|stat| {
            let size = stat.st_size as u64;
            let same_size = matches!(self.plain.body, Body::File(content) if content.size == size);
            !same_size || disk::mtime(&stat) != self.plain.mtime
        })
    }

    pub fn import_once(mut self, committer: &mut Committer) -> store::Result<()> {
        self.import(committer)
    }

    fn import(&mut self, committer: &mut Committer) -> store::Result<()> {
        if !self.was_written() {
            return Ok(());
        }
        let Ok(found) = disk::read_file(&self.file, Content::of) else { return Ok(()) };
        let edit = Edit { path: self.path.clone(), base: Some(self.plain), on_disk: found };
        // An empty file is a save that has truncated it and is about to write.
        if !edit.on_disk.bytes.is_empty() {
            committer.commit_edit(&edit)?;
            self.plain = edit.on_disk.plain;
        }
        Ok(())
    }
}

/// Oldest first. None is let go while it holds a write that the store has refused.
#[derive(Default)]
pub struct DisplacedFiles(VecDeque<Displaced>);

impl DisplacedFiles {
    pub fn keep(
        &mut self,
        mut file: Displaced,
        open: OpenFiles,
        committer: &mut Committer,
    ) -> store::Result<()> {
        // It may have changed between our reading it and the swap.
        let imported = if open == OpenFiles::Take { file.import(committer) } else { Ok(()) };
        self.0.push_back(file);
        if self.0.len() > KEPT
            && let Some(mut oldest) = self.0.pop_front()
            && let Err(error) = oldest.import(committer)
        {
            self.0.push_back(oldest);
            return Err(error);
        }
        imported
    }

    /// Returns whether there were any. One that fails does not hold up the others.
    pub fn import_late_writes(
        &mut self,
        open: OpenFiles,
        committer: &mut Committer,
    ) -> store::Result<bool> {
        let (mut outcome, writers) = (Ok(false), LazyCell::new(Writers::now));
        let is_due = |it: &Displaced| {
            it.was_written() && (open == OpenFiles::Take || !writers.has(&it.file))
        };
        for file in self.0.iter_mut().filter(|file| is_due(file)) {
            outcome = file.import(committer).and(outcome).map(|_| true);
        }
        outcome
    }
}
