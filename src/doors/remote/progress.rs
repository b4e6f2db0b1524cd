//! How far this store has followed one branch. Nothing that a merge needs is here.

use serde::{Deserialize, Serialize};

use crate::git::bare::ObjectId;
use crate::keys::SharedKey;
use crate::store::{ChangeNo, MemPath, REMOTE_NOTE, Result, Store, Time, fingerprint};
use crate::workspace::Address;

/// The order of the fields is part of the store's format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    /// A fingerprint of the remote that the rest is about.
    pub address: u64,
    /// The memories hold all that this commit does.
    pub tip: Option<ObjectId>,
    /// The changes up to this one are on the branch.
    pub sent: ChangeNo,
    /// From branch format 1: commits whose push may have got through, each with what `sent` would then be.
    pub unconfirmed: Vec<(ObjectId, ChangeNo)>,
    pub last_sync: Option<Time>,
    pub key: Option<SharedKey>,
    /// Part of the store's format, and no longer read.
    unused: (Option<Time>, Vec<(MemPath, MemPath)>),
}

impl Progress {
    pub fn load(store: &Store, address: &Address) -> Result<Self> {
        // Without the password, which may change.
        let address = fingerprint(0, &(address.shown_url(), &address.branch));
        let saved = store.note::<Self>(REMOTE_NOTE)?.filter(|it| it.address == address);
        Ok(saved.unwrap_or(Self { address, ..Self::default() }))
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        store.set_note(REMOTE_NOTE, self)
    }
}
