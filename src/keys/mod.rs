//! The keys of an encrypted store: a random master key, wrapped in slots. A master key is only
//! ever made for a store that is new.

mod credentials;
mod header;
mod keyring;
mod secret;
mod shared;
mod slot;

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::journal::{self, Cipher, Journal, KEYS, Key, SecretKey, StoreId, random};
use crate::text;
pub use credentials::{Credentials, Locked, NewKey};
use header::Header;
pub use secret::Secret;
pub use shared::SharedKey;
pub use slot::Kind;

pub const PASSPHRASE_VARIABLE: &str = "MEMMOUNT_PASSPHRASE";
use slot::Slot;

/// A slot as `memmount key` lists it.
#[derive(Debug, Serialize, Deserialize)]
pub struct SlotInfo {
    pub number: u32,
    pub kind: Kind,
    pub added: jiff::Timestamp,
}

/// Checks that the OS keyring works, by storing a test key and removing it.
pub fn check_keyring() -> anyhow::Result<()> {
    let store = random()?;
    keyring::get_or_create(store).and_then(|_| keyring::remove(store))
}

/// Whether the OS keyring opens this store, if the store has a slot for it.
pub fn check_keyring_slot(journal: &dyn Journal) -> Option<anyhow::Result<()>> {
    let header = Header::load(journal).ok()?.filter(|header| header.has(Kind::Keyring))?;
    Some(header.open_by_keyring().map(drop))
}

pub struct Keys {
    /// The journal beneath the encryption. It is locked while the slots change.
    journal: Mutex<Arc<dyn Journal>>,
    master: SecretKey,
    store: StoreId,
}

impl Keys {
    pub fn are_in(journal: &dyn Journal) -> journal::Result<bool> {
        Ok(journal.get(&Key::note(KEYS))?.is_some())
    }

    /// Makes the keys of a new store, and returns the text that shows its recovery key.
    pub fn create(
        journal: Arc<dyn Journal>,
        credentials: &Credentials,
    ) -> anyhow::Result<(Self, String)> {
        let (mut header, master) = (Header::new(random()?), Zeroizing::new(random()?));
        let file =
            credentials.key_file.as_deref().map(Secret::from_file).transpose()?.map(NewKey::File);
        for key in file.into_iter().chain(credentials.passphrase.clone().map(NewKey::Passphrase)) {
            header.add(&key, &master)?;
        }
        if header.slots.is_empty()
            && let Err(error) = header.add(&NewKey::Keyring, &master)
        {
            bail!(
                "there is nowhere to keep the key: {error}\nStart or unlock a keyring, pass \
                 --key-file FILE, or pass --passphrase (or set MEMMOUNT_PASSPHRASE)."
            );
        }
        let recovery = header.add(&NewKey::Recovery, &master)?;
        header.save(&*journal)?;
        Ok((Self { journal: Mutex::new(journal), master, store: header.store }, recovery))
    }

    pub fn unlock(journal: Arc<dyn Journal>, credentials: &Credentials) -> anyhow::Result<Self> {
        let header = Header::load(&*journal)?.context("the store has no keys")?;
        Ok(Self {
            master: header.unlock("the store", credentials)?,
            journal: Mutex::new(journal),
            store: header.store,
        })
    }

    /// Fails as a start with `credentials` would.
    pub fn check(&self, credentials: &Credentials) -> anyhow::Result<()> {
        let journal = self.journal.lock().clone();
        Self::unlock(journal, credentials).map(drop)
    }

    pub fn cipher(&self) -> Cipher {
        Cipher::new(self.master.clone(), self.store)
    }

    fn change<T>(
        &self,
        work: impl FnOnce(&mut Header, &dyn Journal) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let journal = self.journal.lock();
        work(
            &mut Header::load(&**journal)?.context("the store has lost its key slots")?,
            &**journal,
        )
    }

    pub fn list(&self) -> anyhow::Result<Vec<SlotInfo>> {
        let info =
            |slot: &Slot| SlotInfo { number: slot.number, kind: slot.kind, added: slot.added };
        self.change(|header, _| Ok(header.slots.iter().map(info).collect()))
    }

    /// Returns what to tell the user.
    pub fn add(&self, key: &NewKey) -> anyhow::Result<String> {
        self.change(|header, journal| {
            let message = header.add(key, &self.master)?;
            header.save(journal).map(|()| message)
        })
    }

    pub fn remove(&self, number: u32) -> anyhow::Result<()> {
        self.change(|header, journal| {
            let numbers = text::some(header.slots.iter().map(|slot| slot.number));
            let index = header.slots.iter().position(|slot| slot.number == number);
            let slot =
                header.slots.remove(index.with_context(|| {
                    format!("there is no key {number}; the keys are {numbers}")
                })?);
            ensure!(
                !header.slots.is_empty(),
                "that is the last key; add another with `memmount key add` first"
            );
            header.save(journal)?;
            // Else the old slot would still be there to read, in a free page.
            journal.scrub()?;
            let own = |secret: Secret| slot.open(&secret.0, self.store).is_some();
            if slot.kind == Kind::Keyring && keyring::get(self.store).is_ok_and(own) {
                keyring::remove(self.store)?;
            }
            Ok(())
        })
    }
}
