//! A slot: the master key, encrypted under one secret. `docs/format.md` gives the bytes.

use std::fmt;

use anyhow::{anyhow, ensure};
use argon2::{Algorithm, Argon2, Params, Version};
use hkdf::Hkdf;
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::journal::{Cipher, Envelope, SecretKey, StoreId, random};

/// The second choice of RFC 9106, in one lane.
const ARGON2: Argon2Cost = Argon2Cost { memory_kib: 64 << 10, passes: 3 };
/// A file this long counts as random. A shorter one may be a typed word, and needs Argon2.
const RANDOM_FILE_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Keyring,
    File,
    Passphrase,
    Recovery,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Argon2Cost {
    memory_kib: u32,
    passes: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Slot {
    pub number: u32,
    pub kind: Kind,
    pub added: jiff::Timestamp,
    argon2id: Option<Argon2Cost>,
    #[serde(with = "hex")]
    salt: [u8; 16],
    #[serde(with = "hex", rename = "sealed")]
    encrypted: Vec<u8>,
}

impl Slot {
    pub fn new(
        number: u32,
        kind: Kind,
        secret: &[u8],
        master: &SecretKey,
        store: StoreId,
    ) -> anyhow::Result<Self> {
        let guessable =
            kind == Kind::Passphrase || (kind == Kind::File && secret.len() < RANDOM_FILE_BYTES);
        let (added, argon2id) = (jiff::Timestamp::now(), guessable.then_some(ARGON2));
        let mut slot =
            Self { number, kind, added, argon2id, salt: random()?, encrypted: Vec::new() };
        // With room to spare, so that no copy of the key is left behind as it grows.
        let mut body = Vec::with_capacity(128);
        body.extend_from_slice(&**master);
        slot.encrypted = slot.cipher(secret, store)?.wrap(slot.place().as_bytes(), body)?;
        Ok(slot)
    }

    fn place(&self) -> String {
        format!("slot {}", self.kind)
    }

    fn cipher(&self, secret: &[u8], store: StoreId) -> anyhow::Result<Cipher> {
        let mut key = SecretKey::default();
        match self.argon2id {
            Some(Argon2Cost { memory_kib, passes }) => {
                // The cost is not authenticated, so a damaged one must not exhaust the machine.
                ensure!(
                    memory_kib <= 1 << 20 && passes <= 64,
                    "key slot {} is damaged",
                    self.number
                );
                let params =
                    Params::new(memory_kib, passes, 1, None).map_err(|error| anyhow!(error))?;
                let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
                argon2
                    .hash_password_into(secret, &self.salt, &mut *key)
                    .map_err(|error| anyhow!(error))?;
            }
            None => key.copy_from_slice(&Hkdf::<Sha256>::extract(Some(&self.salt), secret).0),
        }
        Ok(Cipher::new(key, store))
    }

    /// The master key, if `secret` is this slot's.
    pub fn open(&self, secret: &[u8], store: StoreId) -> Option<SecretKey> {
        let cipher = self.cipher(secret, store).ok()?;
        let master =
            Zeroizing::new(cipher.unwrap(self.place().as_bytes(), self.encrypted.clone())?);
        Some(Zeroizing::new(master.as_slice().try_into().ok()?))
    }
}
