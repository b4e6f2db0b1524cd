//! What the history knows from before the first sync. Another machine may have a copy of that,
//! through git or an export, and must not take it for news.

use super::recent::{LastChange, RecentChanges};
use super::{Ledger, Row};
use crate::doors::remote::lineage::trace::short_hash;
use crate::doors::remote::lineage::{Credit, Lineage, name_hash};
use crate::store::{Body, Content, Store};
use crate::text::credential;

/// No larger version is read.
const MAX_EARLIER_TEXT: u64 = 64 << 10;

impl Ledger {
    /// The short hashes of the texts that a memory has had, unless they hold a credential.
    pub fn earlier_texts(&self, store: &Store, last: Option<&LastChange>) -> Vec<u32> {
        let is_harmless = |content: &&Content| {
            let read = (content.size <= MAX_EARLIER_TEXT)
                .then(|| store.contents.read_uncached(**content).ok());
            read.flatten().is_some_and(|bytes| !credential::is_in(&String::from_utf8_lossy(&bytes)))
        };
        let earlier =
            last.filter(|_| self.state.seen.is_none()).into_iter().flat_map(|it| &it.replaced);
        earlier.filter(is_harmless).map(|content| short_hash(Body::File(*content))).collect()
    }

    /// Makes a tombstone for each deleted memory that has no lineage.
    pub fn bury_deleted(&mut self, store: &Store, recent: &RecentChanges) {
        let deleted = recent.by_path.iter().filter(|(_, last)| last.deleted.is_some());
        for (path, last) in deleted {
            if self.named(name_hash(path)).next().is_some() || credential::is_in(path.relative()) {
                continue;
            }
            let (names, past_texts) =
                (vec![name_hash(path)], self.earlier_texts(store, Some(last)));
            let credit = Credit { actor: last.actor.clone(), ..self.credit.clone() };
            let mut lineage = Lineage {
                names,
                past_texts,
                written_by: credit.clone(),
                changed_by: credit,
                ..Lineage::new(fastrand::u64(..))
            };
            lineage.tick(self.replica);
            self.insert(Row { lineage, place: path.clone(), ..Row::default() });
        }
    }
}
