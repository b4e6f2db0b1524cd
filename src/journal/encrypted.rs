//! The envelope that encrypts. `docs/format.md` gives the bytes.

use aes_gcm::aead::{AeadInOut, KeyInit};
use aes_gcm::{Aes256Gcm, Nonce};
use hkdf::Hkdf;
use sha2::Sha256;
use zeroize::Zeroizing;

use super::guarded::Envelope;
use super::{BlobId, Error, Result};

const SALT: usize = 16;
const NONCE: usize = 12;

pub type SecretKey = Zeroizing<[u8; 32]>;
pub type StoreId = [u8; 16];

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| Error::Io(error.to_string()))?;
    Ok(bytes)
}

pub struct Cipher {
    key: SecretKey,
    store: StoreId,
}

impl Cipher {
    pub fn new(key: SecretKey, store: StoreId) -> Self {
        Self { key, store }
    }

    fn derive(&self, purpose: &[u8], input: &[u8]) -> SecretKey {
        let mut derived = SecretKey::default();
        let hkdf = Hkdf::<Sha256>::from_prk(&*self.key).expect("a key is as long as the hash");
        hkdf.expand_multi_info(&[purpose, input], &mut *derived).expect("and so is the output");
        derived
    }

    /// Each record has a key from a random salt. A counter as the nonce would repeat after a copy
    /// or a restore of the store.
    fn for_record(&self, salt: &[u8]) -> Aes256Gcm {
        Aes256Gcm::new((&*self.derive(b"memmount record", salt)).into())
    }
}

impl Envelope for Cipher {
    fn wrap(&self, place: &[u8], mut body: Vec<u8>) -> Result<Vec<u8>> {
        let trailer: [u8; SALT + NONCE] = random()?;
        let (salt, nonce) = trailer.split_at(SALT);
        let nonce = Nonce::try_from(nonce).map_err(|error| Error::Io(error.to_string()))?;
        let encrypted = self.for_record(salt).encrypt_in_place(
            &nonce,
            &[&self.store, place].concat(),
            &mut body,
        );
        encrypted.map_err(|error| Error::Io(error.to_string()))?;
        body.extend_from_slice(&trailer);
        Ok(body)
    }

    fn unwrap(&self, place: &[u8], mut stored: Vec<u8>) -> Option<Vec<u8>> {
        let trailer = stored.split_off(stored.len().checked_sub(SALT + NONCE)?);
        let (salt, nonce) = trailer.split_at(SALT);
        let context = [&self.store, place].concat();
        self.for_record(salt)
            .decrypt_in_place(&nonce.try_into().ok()?, &context, &mut stored)
            .ok()?;
        Some(stored)
    }

    /// Keyed, since a plain hash would let anyone confirm a guess at a content.
    fn blob_id(&self, id: BlobId) -> BlobId {
        BlobId(*self.derive(b"memmount content", &id.0))
    }

    fn secret_seed(&self) -> Option<u64> {
        let derived = self.derive(b"memmount seed", &[]);
        Some(u64::from_le_bytes(std::array::from_fn(|index| derived[index])))
    }
}
