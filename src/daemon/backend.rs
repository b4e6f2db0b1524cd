//! Opening the store on the backend that the config names.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail};

use super::config::{Backend, Config};
use super::workspace::{DATABASE, NEW_DATABASE, STATE};
use super::{Tell, Workspace};
use crate::journal::{Checksum, Guarded, Journal, Sqlite};
use crate::keys::{Keys, Offer};
use crate::store::{Options, Store};

/// A journal that checks or seals its records.
pub struct Storage {
    pub journal: Arc<dyn Journal>,
    pub keys: Option<Keys>,
}

impl Storage {
    fn new(raw: Arc<dyn Journal>, keys: Option<Keys>) -> Self {
        let journal: Arc<dyn Journal> = match &keys {
            Some(keys) => Arc::new(Guarded::new(raw, keys.seal())),
            None => Arc::new(Guarded::new(raw, Checksum)),
        };
        Self { journal, keys }
    }

    pub fn store(&self, config: &Config) -> anyhow::Result<Arc<Store>> {
        let options = Options { history_budget: config.history_budget };
        Store::open(self.journal.clone(), options).context("cannot open the store")
    }

    /// Makes a store beside the workspace's own, for [`install_new`] to put in its place. Also
    /// returns the text that shows a recovery key.
    pub fn create_aside(backend: Backend, offer: &Offer) -> anyhow::Result<(Self, Option<String>)> {
        discard_new()?;
        let raw: Arc<dyn Journal> = Arc::new(Sqlite::open(NEW_DATABASE.as_ref())?);
        let made = (backend == Backend::Encrypted).then(|| Keys::create(raw.clone(), offer));
        let (keys, recovery) = made.transpose().inspect_err(|_| _ = discard_new())?.unzip();
        let storage = Self::new(raw, keys);
        storage.journal.initialise()?;
        Ok((storage, recovery))
    }

    pub fn open(config: &Config, offer: &Offer, tell: Tell<'_>) -> anyhow::Result<Self> {
        if !Path::new(DATABASE).try_exists()? {
            if config.backend == Backend::Memory {
                tell("These memories are in RAM only. They go when the daemon stops.".into());
                let storage = Self::new(Arc::new(Sqlite::in_memory()?), None);
                return Ok(storage.journal.initialise().map(|()| storage)?);
            }
            let (storage, recovery) = Self::create_aside(config.backend, offer)?;
            storage.journal.close()?;
            // First, so that no crash leaves a store that the config does not describe.
            config.save(&Workspace::here()?)?;
            install_new()?;
            recovery.into_iter().for_each(&mut *tell);
        }
        let raw =
            Sqlite::open(DATABASE.as_ref()).with_context(|| format!("cannot open {DATABASE}"))?;
        let raw: Arc<dyn Journal> = Arc::new(raw);
        let actual = if Keys::are_in(&*raw)? { Backend::Encrypted } else { Backend::Disk };
        if actual != config.backend {
            bail!(
                "this workspace's store is on the {actual} backend, not on {0}\nRun `memmount mount \
                 --backend {actual}` to use it, or `memmount migrate --to {0}` to move it.",
                config.backend
            );
        }
        let keys = (actual == Backend::Encrypted).then(|| Keys::unlock(raw.clone(), offer));
        Ok(Self::new(raw, keys.transpose()?))
    }
}

pub fn remove_if_there(path: impl AsRef<Path>) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub fn discard_new() -> io::Result<()> {
    remove_if_there(format!("{NEW_DATABASE}-wal"))?;
    remove_if_there(NEW_DATABASE)
}

/// Makes the closed store from [`Storage::create_aside`] the workspace's.
pub fn install_new() -> io::Result<()> {
    // SQLite would apply the old store's log to the new one.
    remove_if_there(format!("{DATABASE}-wal"))?;
    File::open(STATE)?.sync_all()?;
    fs::rename(NEW_DATABASE, DATABASE)?;
    File::open(STATE)?.sync_all()
}
