//! Files that we replaced or removed, kept open for a while. A person's program may have had one
//! open too, and what it writes there afterwards would otherwise vanish with the file.

use std::collections::VecDeque;
use std::fs::File;

use super::commit::Committer;
use super::disk;
use super::edit::Edit;
use super::plain::Plain;
use crate::store::{self, Body, Content, MemPath};

const KEPT: usize = 64;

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
    pub fn keep(&mut self, mut file: Displaced, committer: &mut Committer) -> store::Result<()> {
        // It may have changed between our reading it and the swap.
        let imported = file.import(committer);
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
    pub fn import_late_writes(&mut self, committer: &mut Committer) -> store::Result<bool> {
        let mut outcome = Ok(false);
        for file in self.0.iter_mut().filter(|file| file.was_written()) {
            outcome = file.import(committer).and(outcome).map(|_| true);
        }
        outcome
    }
}
