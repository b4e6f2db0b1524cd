//! What a redaction changes in the ledger.

use super::recent::RecentChanges;
use super::{Ledger, Row};
use crate::store::{Erasure, Result, Store};

/// What the shortest redacted part of a name looks like.
const MASK: &str = "______";

impl Ledger {
    /// A redaction renames memories, and then leaves no record of their old names.
    pub fn follow_masked_names(&mut self, store: &Store, recent: &mut RecentChanges) -> Result<()> {
        let (redacted, replica) = (store.redacted()?, self.replica);
        for (path, id) in std::mem::take(&mut recent.places) {
            let masked = redacted.masked_path(&path);
            if masked.relative().contains(MASK) {
                self.change(id, |Row { lineage, .. }| {
                    (lineage.names, lineage.name.value) = (Vec::new(), None);
                    lineage.rename(replica, &masked);
                });
            }
            recent.places.insert(masked, id);
        }
        Ok(())
    }

    /// Drops the hashes of texts that may have been erased.
    pub fn forget_erased(&mut self, erasure: &Erasure) {
        let is_concerned = |row: &&Row| match erasure {
            Erasure::Redact(path) => row.place.is_within(path),
            Erasure::Text => !row.lineage.past_texts.is_empty(),
            Erasure::Prune => false,
        };
        let replica = self.replica;
        self.state.has_erased |= *erasure != Erasure::Prune;
        for id in Vec::from_iter(self.rows().filter(is_concerned).map(|row| row.lineage.id())) {
            self.change(id, |Row { lineage, .. }| {
                if matches!(erasure, Erasure::Redact(_)) && lineage.path().is_none() {
                    lineage.erase(replica);
                }
                let current = lineage.traces.current.hash;
                if lineage.past_texts.iter().any(|hash| Some(*hash) != current) {
                    lineage.past_texts.clear();
                    lineage.tick(replica);
                }
            });
        }
    }
}
