//! The master key with which several stores encrypt what they share. They all use the first store's.

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::header::Header;
use super::{Credentials, Keys};
use crate::journal::{Cipher, SecretKey, StoreId};
use crate::store::fingerprint;

/// The order of the fields is part of the store's format.
#[derive(Clone, Serialize, Deserialize)]
pub struct SharedKey {
    store: StoreId,
    master: SecretKey,
    /// The key slots, as JSON. They are no secret.
    pub slots: String,
}

impl SharedKey {
    pub fn cipher(&self) -> Cipher {
        Cipher::new(self.master.clone(), self.store)
    }

    /// Tells it from other keys, and is no secret.
    pub fn name(&self) -> u64 {
        fingerprint(0, &self.store)
    }

    /// The name of the key that `slots` hold.
    pub fn name_in(slots: &str) -> Option<u64> {
        Some(fingerprint(0, &serde_json::from_str::<Header>(slots).ok()?.store))
    }

    pub fn unlock(slots: &str, credentials: &Credentials) -> anyhow::Result<Self> {
        let header: Header = serde_json::from_str(slots).context("its key slots cannot be read")?;
        Ok(Self {
            master: header.unlock("the branch", credentials)?,
            store: header.store,
            slots: slots.to_owned(),
        })
    }
}

impl Keys {
    pub fn shared(&self) -> anyhow::Result<SharedKey> {
        let slots = self.change(|header, _| Ok(serde_json::to_string(header)?))?;
        Ok(SharedKey { store: self.store, master: self.master.clone(), slots })
    }
}
