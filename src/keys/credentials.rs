//! The keys that a user gives, to open a store or to add to it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::secret::Secret;

/// What the user has offered to open a store with.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Credentials {
    pub key_file: Option<PathBuf>,
    /// The file was named just now, so it must be right even if another key would do.
    pub insist_on_file: bool,
    /// Or a recovery key.
    pub passphrase: Option<Secret>,
}

impl Credentials {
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
