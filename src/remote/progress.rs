//! How far this store has followed the branch. It must outlast a kill at any moment.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Address;
use crate::git::bare::ObjectId;
use crate::keys::SharedKey;
use crate::store::{ChangeNo, MemPath, REMOTE_NOTE, Result, Store, Time, fingerprint};

const MAX_UNCONFIRMED: usize = 32;

/// The order of the fields is part of the store's format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    /// A fingerprint of the remote that the rest is about.
    pub address: u64,
    /// The memories hold all that this commit does. It is the base of the next merge.
    pub base: Option<ObjectId>,
    /// The changes up to this one are on the branch.
    pub sent: ChangeNo,
    /// Commits whose push may have got through, each with what `sent` would then be.
    pub unconfirmed: Vec<(ObjectId, ChangeNo)>,
    pub last_sync: Option<Time>,
    pub key: Option<SharedKey>,
    /// After the branch was rewritten, and until the next push: when the last sync before that was.
    pub knows_until: Option<Time>,
    /// From each old name that stays on the branch to the new one, which is withheld.
    pub held_renames: BTreeMap<MemPath, MemPath>,
}

impl Progress {
    pub fn load(store: &Store, address: &Address) -> Result<Self> {
        // Without the password, which may change.
        let address = fingerprint(0, &(address.shown_url(), &address.branch));
        let saved = store.note::<Self>(REMOTE_NOTE)?.filter(|it| it.address == address);
        Ok(saved.unwrap_or(Self { address, ..Self::default() }))
    }

    /// Before `commit` is pushed.
    pub fn expect(&mut self, commit: ObjectId, sent: ChangeNo) {
        self.unconfirmed.drain(..self.unconfirmed.len().saturating_sub(MAX_UNCONFIRMED));
        self.unconfirmed.push((commit, sent));
    }

    /// Once `commit` is known to be on the branch.
    pub fn confirm(&mut self, commit: ObjectId, sent: ChangeNo) {
        (self.base, self.sent, self.unconfirmed) = (Some(commit), sent, Vec::new());
        self.last_sync.get_or_insert_with(Time::now);
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        store.set_note(REMOTE_NOTE, self)
    }
}
