//! The OS keyring: one entry for each store, named by the store's id so that it can move.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use keyring::{Entry, Error};
use zeroize::Zeroizing;

use super::secret::Secret;
use crate::journal::{StoreId, random};

/// A locked keyring waits for its dialog, also where no dialog can appear.
fn timeout() -> Duration {
    Duration::from_secs(if crate::os::sys::has_desktop() { 60 } else { 8 })
}

fn with_entry<T: Send + 'static>(
    store: StoreId,
    work: impl FnOnce(Entry) -> keyring::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (sender, outcome) = mpsc::channel();
    thread::spawn(move || sender.send(Entry::new("memmount", &hex::encode(store)).and_then(work)));
    match outcome.recv_timeout(timeout()) {
        Ok(Ok(value)) => Ok(value),
        // Also the answer of a session bus that has no keyring.
        Ok(Err(Error::NoEntry)) => Err(anyhow!("the OS keyring has no key for this store")),
        Ok(Err(Error::NoDefaultStore)) => Err(anyhow!("no OS keyring is running")),
        Ok(Err(error)) => Err(anyhow!("the OS keyring is locked or unusable ({error})")),
        Err(_) => {
            Err(anyhow!("the OS keyring does not answer, and may be locked or be asking you"))
        }
    }
}

pub fn get(store: StoreId) -> anyhow::Result<Secret> {
    with_entry(store, |entry| entry.get_password().map(Secret::new))
}

/// The store's entry, made if there is none. An existing one is never replaced, since it may be
/// the only key of a copy of the store.
pub fn get_or_create(store: StoreId) -> anyhow::Result<Secret> {
    // Text, since some keyrings mangle anything else.
    let fresh = Zeroizing::new(hex::encode(Zeroizing::new(random::<32>()?)));
    let secret = with_entry(store, move |entry| match entry.get_password() {
        Err(Error::NoEntry) => entry.set_password(&fresh).map(|()| Secret::new(fresh.as_bytes())),
        found => found.map(Secret::new),
    })?;
    ensure!(get(store)? == secret, "the OS keyring did not keep the key");
    Ok(secret)
}

pub fn remove(store: StoreId) -> anyhow::Result<()> {
    with_entry(store, |entry| entry.delete_credential())
}
