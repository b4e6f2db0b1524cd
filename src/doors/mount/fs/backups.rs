//! Some editors rename a file to a backup name, and then write the new text under the old one.
//! In between, the mount hides the memory, and the other doors still see it.

use std::collections::HashMap;
use std::time::Instant;

use super::{Mutator, Result};
use crate::store::{Author, DELETE, MemPath, SAVE_SPAN, View};

/// The memories that await their new text, each with its deadline and who renamed it.
#[derive(Default)]
pub struct Backups(HashMap<MemPath, (Instant, Author)>);

impl Backups {
    pub(super) fn hide(&mut self, path: &MemPath, author: &Author) {
        self.0.insert(path.clone(), (Instant::now() + SAVE_SPAN, author.clone()));
    }

    pub(super) fn show(&mut self, path: &MemPath) {
        self.0.remove(path);
    }

    pub(super) fn hides(&self, path: &MemPath) -> bool {
        self.0.contains_key(path)
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.0.values().map(|(deadline, _)| *deadline).min()
    }
}

impl Mutator<'_> {
    /// Deletes the hidden memories for which `no_text_comes`, given their path and their deadline.
    pub fn delete_hidden(
        &mut self,
        no_text_comes: impl Fn(&MemPath, Instant) -> bool,
    ) -> Result<()> {
        let over = self.backups.0.iter().filter(|(path, (due, _))| no_text_comes(path, *due));
        for (path, author) in Vec::from_iter(over.map(|(path, (_, by))| (path.clone(), by.clone())))
        {
            let removed = self.transact(&author, DELETE, |fs, txn| {
                txn.mark_known_to_caller();
                if fs.backups.hides(&path) && txn.get(&path).is_some() {
                    txn.remove(&path)?;
                }
                Ok(())
            });
            self.end_save(&path);
            if removed.is_err() {
                self.outdate_name(&path);
            }
            removed?;
        }
        Ok(())
    }
}
