//! Recognising the texts that were redacted here, without keeping them. Only this store has these
//! salted hashes.

use serde::{Deserialize, Serialize};

use super::SecretText;
use crate::store::{BlobId, MemPath, Result, Store};

const NOTE: &str = "redacted@";
const MULTIPLIER: u32 = 0x0100_0193;

/// The order of the fields is part of the store's format.
#[derive(Serialize, Deserialize)]
struct SaltedHash {
    length: usize,
    /// A few bits of a rolling hash, so that few places need the real one.
    hint: u16,
    salt: u128,
    hash: BlobId,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Redacted(Vec<SaltedHash>);

fn roll(hash: u32, byte: &u8) -> u32 {
    hash.wrapping_add(u32::from(*byte)).wrapping_mul(MULTIPLIER)
}

fn hint(rolling: u32) -> u16 {
    (rolling >> 22) as u16
}

fn salted(salt: u128, bytes: &[u8]) -> BlobId {
    BlobId::of(&[&salt.to_le_bytes(), bytes].concat())
}

impl SaltedHash {
    fn of(bytes: &[u8]) -> Self {
        let salt = fastrand::u128(..);
        Self {
            length: bytes.len(),
            hint: hint(bytes.iter().fold(0, roll)),
            salt,
            hash: salted(salt, bytes),
        }
    }

    fn find_in(&self, bytes: &[u8]) -> Option<SecretText> {
        let first_weight = MULTIPLIER.wrapping_pow(u32::try_from(self.length).ok()?);
        let mut rolling = bytes.get(..self.length.checked_sub(1)?)?.iter().fold(0, roll);
        let is_it = |window: &&[u8]| {
            let whole = roll(rolling, &window[self.length - 1]);
            rolling = whole.wrapping_sub(u32::from(window[0]).wrapping_mul(first_weight));
            hint(whole) == self.hint && salted(self.salt, window) == self.hash
        };
        SecretText::new(str::from_utf8(bytes.windows(self.length).find(is_it)?).ok()?).ok()
    }
}

impl Redacted {
    fn found_in(&self, bytes: &[u8]) -> Vec<SecretText> {
        self.0.iter().filter_map(|known| known.find_in(bytes)).collect()
    }

    /// None if `bytes` have none of them.
    pub fn removed_from(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let found = self.found_in(bytes);
        let remove = |bytes: Vec<u8>, secret: &SecretText| secret.removed_from(&bytes);
        (!found.is_empty()).then(|| found.iter().fold(bytes.to_vec(), remove))
    }

    pub fn masked_path(&self, path: &MemPath) -> MemPath {
        let found = self.found_in(path.relative().as_bytes());
        found.iter().fold(path.clone(), |path, secret| secret.masked_path(&path))
    }
}

impl Store {
    pub fn redacted(&self) -> Result<Redacted> {
        Ok(self.note(NOTE)?.unwrap_or_default())
    }

    pub(super) fn remember_redacted(&self, secret: &SecretText) -> Result<()> {
        let _writer = self.writer();
        let mut redacted = self.redacted()?;
        for spelling in secret.spellings() {
            if redacted
                .0
                .iter()
                .all(|it| it.length != spelling.len() || it.find_in(spelling.as_bytes()).is_none())
            {
                redacted.0.push(SaltedHash::of(spelling.as_bytes()));
            }
        }
        self.set_note(NOTE, &redacted)
    }
}

#[cfg(test)]
mod tests {
    use super::{Redacted, SaltedHash};

    #[test]
    fn a_text_is_found_at_any_place() {
        let redacted = Redacted(vec![SaltedHash::of(b"plum-7731")]);
        let removed = |text: &str| redacted.removed_from(text.as_bytes()).map(String::from_utf8);
        assert_eq!(removed("plum-7731"), Some(Ok("[redacted]".into())));
        assert_eq!(removed("é plum-plum-7731."), Some(Ok("é plum-[redacted].".into())));
        assert_eq!([removed("plum-7732"), removed("plum")], [None, None]);
    }
}
