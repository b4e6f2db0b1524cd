//! A store's key slots, which are its one record that is not encrypted, and opening it with them.

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::credentials::{Credentials, Locked, NewKey};
use super::keyring;
use super::secret::Secret;
use super::slot::{Kind, Slot};
use crate::journal::{self, Journal, KEYS, Key, SecretKey, StoreId};
use crate::text;

#[derive(Serialize, Deserialize)]
pub struct Header {
    #[serde(with = "hex")]
    pub store: StoreId,
    pub slots: Vec<Slot>,
    /// The bytes that this was read from.
    #[serde(skip)]
    stored: Option<Vec<u8>>,
}

impl Header {
    pub fn new(store: StoreId) -> Self {
        Self { store, slots: Vec::new(), stored: None }
    }

    pub fn load(journal: &dyn Journal) -> anyhow::Result<Option<Self>> {
        let damaged = |_| journal::Error::Damaged("its key slots cannot be read".into());
        let Some(bytes) = journal.get(&Key::note(KEYS))? else { return Ok(None) };
        let header = serde_json::from_slice(&bytes).map_err(damaged)?;
        Ok(Some(Self { stored: Some(bytes), ..header }))
    }

    pub fn save(&self, journal: &dyn Journal) -> anyhow::Result<()> {
        journal.replace_keys(self.stored.clone(), serde_json::to_vec(self)?)?;
        Ok(journal.sync()?)
    }

    fn open(&self, kind: Kind, secret: &Secret) -> Option<SecretKey> {
        let mut slots = self.slots.iter().filter(|slot| slot.kind == kind);
        slots.find_map(|slot| slot.open(&secret.0, self.store))
    }

    pub fn open_by_keyring(&self) -> anyhow::Result<SecretKey> {
        self.open(Kind::Keyring, &keyring::get(self.store)?)
            .context("the key in the OS keyring is wrong")
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.slots.iter().any(|slot| slot.kind == kind)
    }

    /// Returns what to tell the user.
    pub fn add(&mut self, key: &NewKey, master: &SecretKey) -> anyhow::Result<String> {
        let number = self.slots.iter().map(|slot| slot.number).max().unwrap_or(0).saturating_add(1);
        let mut message = format!("Added key {number}.");
        let (kind, secret) = match key {
            NewKey::Keyring => (Kind::Keyring, keyring::get_or_create(self.store)?),
            NewKey::File(secret) => (Kind::File, secret.clone()),
            NewKey::Passphrase(secret) => (Kind::Passphrase, secret.clone()),
            NewKey::Recovery => {
                let key = Secret::recovery_key()?;
                message = format!(
                    "Recovery key: {}\nIt is shown only this once. Keep it away from this machine.",
                    *key
                );
                (Kind::Recovery, Secret::new(key.as_bytes()).as_recovery_key())
            }
        };
        ensure!(self.open(kind, &secret).is_none(), "that key opens the store already");
        self.slots.push(Slot::new(number, kind, &secret.0, master, self.store)?);
        Ok(message)
    }

    pub fn unlock(&self, what: &str, credentials: &Credentials) -> anyhow::Result<SecretKey> {
        let attempt = |kind, secret: Secret, wrong: &str| {
            let master = self.open(Kind::Recovery, &secret.as_recovery_key());
            master.or_else(|| self.open(kind, &secret)).context(wrong.to_owned())
        };
        let mut reasons = Vec::new();
        if let Some(path) = &credentials.key_file {
            let wrong = format!("the key file {} is wrong", path.display());
            match Secret::from_file(path).and_then(|secret| attempt(Kind::File, secret, &wrong)) {
                Err(error) if credentials.insist_on_file => {
                    bail!("{error:#}\nName the right one with --key-file.")
                }
                Err(error) => reasons.push(format!("{error:#}")),
                master => return master,
            }
        }
        if let Some(passphrase) = credentials.passphrase.clone() {
            match attempt(Kind::Passphrase, passphrase, "the passphrase or recovery key is wrong") {
                Err(error) => reasons.push(error.to_string()),
                master => return master,
            }
        }
        if self.has(Kind::Keyring) {
            match self.open_by_keyring() {
                Err(error) => reasons.push(error.to_string()),
                master => return master,
            }
        }
        let ways = [
            (Kind::Keyring, "unlock the keyring"),
            (Kind::File, "pass --key-file FILE"),
            (Kind::Passphrase, "type the passphrase or put it in MEMMOUNT_PASSPHRASE"),
            (Kind::Recovery, "type the recovery key or put it in MEMMOUNT_PASSPHRASE"),
        ];
        let ways =
            Vec::from_iter(ways.iter().filter(|(kind, _)| self.has(*kind)).map(|(_, way)| *way));
        let reason =
            if reasons.is_empty() { "no key was given".into() } else { text::some(reasons) };
        bail!(Locked(format!("{what} is locked: {reason}\nTo open it, {}.", ways.join(", or "))))
    }
}
