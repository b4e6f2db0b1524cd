//! Secrets as people hand them over.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::journal::random;
use crate::text::strip_mark;

const MAX_KEY_FILE: u64 = 1 << 20;
const RECOVERY_BYTES: usize = 20;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(pub(super) Zeroizing<Vec<u8>>);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

impl Secret {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Zeroizing::new(bytes.into()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A key file's bytes, without those that an editor or git may add or drop.
    pub fn from_file(path: &Path) -> anyhow::Result<Self> {
        let (shown, mut bytes) = (path.display(), Zeroizing::new(Vec::with_capacity(4096)));
        let read =
            File::open(path).and_then(|file| file.take(MAX_KEY_FILE + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read the key file {shown}"))?;
        ensure!(
            bytes.len() as u64 <= MAX_KEY_FILE,
            "the key file {shown} is over 1 MiB; use a smaller one"
        );
        bytes.retain(|byte| *byte != b'\r');
        let secret = Self::new(strip_mark(&bytes).trim_ascii_end());
        ensure!(
            !secret.is_empty(),
            "the key file {shown} is empty; fill it with `head -c 32 /dev/urandom`"
        );
        Ok(secret)
    }

    /// A new recovery key, as it is shown.
    pub(super) fn recovery_key() -> anyhow::Result<Zeroizing<String>> {
        let bytes = Zeroizing::new(random::<RECOVERY_BYTES>()?);
        Ok(Zeroizing::new(Vec::from_iter(bytes.chunks(2).map(hex::encode)).join("-")))
    }

    /// A recovery key in any letter case, with or without its dashes.
    pub(super) fn as_recovery_key(&self) -> Self {
        let digits = self.0.iter().filter(|byte| byte.is_ascii_alphanumeric());
        Self::new(Vec::from_iter(digits.map(u8::to_ascii_lowercase)))
    }
}
