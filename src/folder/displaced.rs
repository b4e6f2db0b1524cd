//! Files that we replaced or removed, kept open for a while. A person's program may have had one
//! open too, and what it writes there afterwards would otherwise vanish with the file.

use std::fs::File;

use super::disk;
use super::edit::{Edit, Gone};
use super::plain::Plain;
use super::worker::Worker;
use crate::store::{self, Body, MemPath};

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
}

impl Worker {
    pub fn keep_displaced(&mut self, mut displaced: Displaced) {
        // It may have changed between our reading it and the swap.
        self.import_displaced(&mut displaced);
        self.displaced.push_back(displaced);
        if self.displaced.len() > KEPT
            && let Some(mut oldest) = self.displaced.pop_front()
            && !self.import_displaced(&mut oldest)
        {
            self.displaced.push_back(oldest);
        }
    }

    /// Imports late writes. Returns whether there were any.
    pub fn read_displaced(&mut self) -> bool {
        if !self.displaced.iter().any(Displaced::was_written) {
            return false;
        }
        let mut all = std::mem::take(&mut self.displaced);
        for displaced in &mut all {
            self.import_displaced(displaced);
        }
        self.displaced = all;
        true
    }

    /// Returns whether the file can be let go.
    fn import_displaced(&mut self, displaced: &mut Displaced) -> bool {
        let refusal = self.try_import_displaced(displaced).err();
        refusal.map(|error| self.refusal = Some(error.to_string())).is_none()
    }

    fn try_import_displaced(&mut self, displaced: &mut Displaced) -> store::Result<()> {
        if !displaced.was_written() {
            return Ok(());
        }
        let Ok(found) = disk::read_file(&displaced.file) else { return Ok(()) };
        let edit = Edit { path: displaced.path.clone(), base: Some(displaced.plain), found };
        // An empty file is a save that has truncated it and is about to write.
        if !edit.found.bytes.is_empty() {
            self.commit(|stage| stage.edit(&edit, &Gone::default()))?;
            displaced.plain = edit.found.plain;
        }
        Ok(())
    }
}
