//! The keys of an encrypted store: a random master key, wrapped in slots. The slots are the one
//! record that is not sealed. A master key is only ever made for a store that is new.

mod keyring;
mod secret;
mod slot;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::journal::{self, Journal, KEYS, Key, Seal, SecretKey, StoreId, random};
use crate::text;
pub use secret::Secret;
pub use slot::Kind;
use slot::Slot;

/// What the user has offered to open a store with.
#[derive(Default)]
pub struct Offer {
    pub key_file: Option<PathBuf>,
    /// The file was named just now, so it must be right even if another key would do.
    pub insist_on_file: bool,
    /// Or a recovery key.
    pub passphrase: Option<Secret>,
}

impl Offer {
    pub fn has_key(&self) -> bool {
        self.key_file.is_some() || self.passphrase.is_some()
    }
}

/// No key opened the store. The command line may then ask for a passphrase.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Locked(pub String);

#[derive(Debug, Serialize, Deserialize)]
pub enum NewKey {
    Keyring,
    File(Secret),
    Passphrase(Secret),
    Recovery,
}

/// A slot as `memmount key` lists it.
#[derive(Debug, Serialize, Deserialize)]
pub struct SlotInfo {
    pub number: u32,
    pub kind: Kind,
    pub added: jiff::Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(with = "hex")]
    store: StoreId,
    slots: Vec<Slot>,
}

impl Header {
    fn load(journal: &dyn Journal) -> anyhow::Result<Option<Self>> {
        let damaged = |_| journal::Error::Damaged("its key slots cannot be read".into());
        let bytes = journal.get(&Key::note(KEYS))?;
        Ok(bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(damaged)).transpose()?)
    }

    fn save(&self, journal: &dyn Journal) -> anyhow::Result<()> {
        journal.write(vec![(Key::note(KEYS), Some(serde_json::to_vec(self)?))])?;
        Ok(journal.sync()?)
    }

    fn open(&self, kind: Kind, secret: &Secret) -> Option<SecretKey> {
        let mut slots = self.slots.iter().filter(|slot| slot.kind == kind);
        slots.find_map(|slot| slot.open(&secret.0, self.store))
    }

    fn has(&self, kind: Kind) -> bool {
        self.slots.iter().any(|slot| slot.kind == kind)
    }

    /// Returns what to tell the user.
    fn add(&mut self, key: &NewKey, master: &SecretKey) -> anyhow::Result<String> {
        let number = self.slots.iter().map(|slot| slot.number).max().unwrap_or(0).saturating_add(1);
        let mut said = format!("Added key {number}.");
        let (kind, secret) = match key {
            NewKey::Keyring => (Kind::Keyring, keyring::get_or_create(self.store)?),
            NewKey::File(secret) => (Kind::File, secret.clone()),
            NewKey::Passphrase(secret) => (Kind::Passphrase, secret.clone()),
            NewKey::Recovery => {
                let key = Secret::recovery_key()?;
                said = format!(
                    "Recovery key: {}\nIt is shown only this once. Keep it away from this machine.",
                    *key
                );
                (Kind::Recovery, Secret::new(key.as_bytes()).as_recovery_key())
            }
        };
        ensure!(self.open(kind, &secret).is_none(), "that key opens the store already");
        self.slots.push(Slot::new(number, kind, &secret.0, master, self.store)?);
        Ok(said)
    }

    fn unlock(&self, offer: &Offer) -> anyhow::Result<SecretKey> {
        let attempt = |kind, secret: Secret, wrong: &str| {
            let master = self.open(Kind::Recovery, &secret.as_recovery_key());
            master.or_else(|| self.open(kind, &secret)).context(wrong.to_owned())
        };
        let mut reasons = Vec::new();
        if let Some(path) = &offer.key_file {
            let wrong = format!("the key file {} is wrong", path.display());
            match Secret::from_file(path).and_then(|secret| attempt(Kind::File, secret, &wrong)) {
                Err(error) if offer.insist_on_file => {
                    bail!("{error:#}\nName the right one with --key-file.")
                }
                Err(error) => reasons.push(format!("{error:#}")),
                master => return master,
            }
        }
        let wrong = "the passphrase or recovery key is wrong";
        let passphrase = offer.passphrase.clone().map(|it| attempt(Kind::Passphrase, it, wrong));
        let wrong = "the key in the OS keyring is wrong";
        let keyring = || attempt(Kind::Keyring, keyring::get(self.store)?, wrong);
        for outcome in passphrase
            .into_iter()
            .chain(self.has(Kind::Keyring).then_some(()).into_iter().map(|()| keyring()))
        {
            match outcome {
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
        bail!(Locked(format!("the store is locked: {reason}\nTo open it, {}.", ways.join(", or "))))
    }
}

pub struct Keys {
    /// The journal beneath the seal. It is locked while the slots change.
    journal: Mutex<Arc<dyn Journal>>,
    master: SecretKey,
    store: StoreId,
}

impl Keys {
    pub fn are_in(journal: &dyn Journal) -> journal::Result<bool> {
        Ok(journal.get(&Key::note(KEYS))?.is_some())
    }

    /// Makes the keys of a new store, and returns the text that shows its recovery key.
    pub fn create(journal: Arc<dyn Journal>, offer: &Offer) -> anyhow::Result<(Self, String)> {
        let (mut header, master) =
            (Header { store: random()?, slots: Vec::new() }, Zeroizing::new(random()?));
        let file = offer.key_file.as_deref().map(Secret::from_file).transpose()?.map(NewKey::File);
        for key in file.into_iter().chain(offer.passphrase.clone().map(NewKey::Passphrase)) {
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

    pub fn unlock(journal: Arc<dyn Journal>, offer: &Offer) -> anyhow::Result<Self> {
        let header = Header::load(&*journal)?.context("the store has no keys")?;
        Ok(Self {
            master: header.unlock(offer)?,
            journal: Mutex::new(journal),
            store: header.store,
        })
    }

    pub fn seal(&self) -> Seal {
        Seal::new(self.master.clone(), self.store)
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
            let said = header.add(key, &self.master)?;
            header.save(journal).map(|()| said)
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
