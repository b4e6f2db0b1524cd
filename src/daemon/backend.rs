//! Opening the store on the backend that the config names.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};

use super::{Tell, process};
use crate::journal::postgres::{Address, Database, Postgres};
use crate::journal::{self, Checksum, Guarded, Journal, RESCUED, Ram, Sqlite};
use crate::keys::{Credentials, Keys};
use crate::store::{self, Store};
use crate::workspace::{Backend, Config, DATABASE, NEW_DATABASE, STATE, Workspace};

/// A journal that checks or encrypts its records.
pub struct Storage {
    pub journal: Arc<dyn Journal>,
    pub keys: Option<Keys>,
}

impl Storage {
    fn new(raw: Arc<dyn Journal>, keys: Option<Keys>) -> Self {
        let journal: Arc<dyn Journal> = match &keys {
            Some(keys) => Arc::new(Guarded::new(raw, keys.cipher())),
            None => Arc::new(Guarded::new(raw, Checksum)),
        };
        Self { journal, keys }
    }

    pub fn store(&self, config: &Config) -> anyhow::Result<Arc<Store>> {
        Store::open(self.journal.clone(), config.store_options()).context("cannot open the store")
    }

    /// Makes a store beside the workspace's own, for [`install_new`] to put in its place. With
    /// credentials it is encrypted, and the text that shows its recovery key is returned too.
    pub fn create_aside(
        workspace: &Workspace,
        credentials: Option<&Credentials>,
    ) -> anyhow::Result<(Self, Option<String>)> {
        let raw: Arc<dyn Journal> = Arc::new(new_aside(workspace)?);
        if credentials.is_some() {
            process::keep_secrets();
        }
        let made = credentials.map(|credentials| Keys::create(raw.clone(), credentials));
        let (keys, recovery) = made.transpose()?.unzip();
        let storage = Self::new(raw, keys);
        storage.journal.initialise()?;
        Ok((storage, recovery))
    }

    pub fn open(
        workspace: &Workspace,
        config: &Config,
        credentials: &Credentials,
        tell: Tell<'_>,
    ) -> anyhow::Result<Self> {
        if !workspace.path(DATABASE).try_exists()? {
            if config.backend == Backend::Memory {
                tell("These memories are in RAM only. They go when the daemon stops.".into());
                let storage = Self::new(Arc::new(Ram::default()), None);
                return Ok(storage.journal.initialise().map(|()| storage)?);
            }
            let notices = first_aside(workspace, config, credentials)
                .inspect_err(|_| _ = discard_new(workspace))?;
            // First, so that no crash leaves a store that the config does not describe.
            config.save(workspace)?;
            install_new(workspace)?;
            notices.into_iter().for_each(&mut *tell);
        }
        let raw = open_raw(workspace, config)?;
        let encrypted = Keys::are_in(&*raw)?;
        ensure!(encrypted || !credentials.insist_on_file, not_encrypted(config));
        config.check_mirror(encrypted)?;
        if !encrypted {
            return Ok(Self::new(raw, None));
        }
        process::keep_secrets();
        let keys = Keys::unlock(raw.clone(), credentials)?;
        Ok(Self::new(raw, Some(keys)))
    }
}

/// Names the copies that a daemon saved when its store was deleted or replaced.
pub fn rescued_notice(workspace: &Workspace) -> Option<String> {
    let names = fs::read_dir(workspace.path(STATE))
        .ok()?
        .filter_map(|it| it.ok()?.file_name().into_string().ok());
    let copies = names.filter(|name| name.starts_with(RESCUED));
    let copies = crate::text::some(copies.map(|name| format!("{STATE}/{name}")));
    (!copies.is_empty()).then(|| {
        format!(
            "A store that was deleted or replaced is saved as {copies}. To use it, stop memmount \
             and move it to {DATABASE}. Otherwise remove it."
        )
    })
}

fn not_encrypted(config: &Config) -> String {
    format!(
        "the store `{}` is not sealed, so it takes no key\nLeave the key out, or make an encrypted \
         store with `memmount migrate --to postgres --store NEW --key-file FILE`.",
        config.store_name()
    )
}

/// Makes a workspace's first store, or its cache of a shared one. Returns what to tell the user.
fn first_aside(
    workspace: &Workspace,
    config: &Config,
    credentials: &Credentials,
) -> anyhow::Result<Vec<String>> {
    let create = || {
        let encrypted = config.backend.encrypts(credentials.has_key());
        config.check_mirror(encrypted)?;
        let (storage, recovery) =
            Storage::create_aside(workspace, encrypted.then_some(credentials))?;
        storage.journal.close()?;
        anyhow::Ok(Vec::from_iter(recovery))
    };
    if config.backend != Backend::Postgres {
        return create();
    }
    let (database, name) = (Database::connect(&Address::from_environment()?)?, config.store_name());
    if !database.has(&name)? {
        let mut notices = create()?;
        // Of two hosts that start at once, the later joins.
        if publish_aside(workspace, &database, &name)? {
            notices.insert(0, format!("Made the store `{name}` on PostgreSQL."));
            return Ok(notices);
        }
    }
    let cache = new_aside(workspace)?;
    database.join(&name, &cache)?;
    ensure!(Keys::are_in(&cache)? || !credentials.has_key(), not_encrypted(config));
    cache.close()?;
    Ok(Vec::new())
}

/// Puts the closed store from [`Storage::create_aside`] on the server, and makes it a cache of
/// that. Returns false if the name is taken.
pub fn publish_aside(
    workspace: &Workspace,
    database: &Database,
    name: &str,
) -> anyhow::Result<bool> {
    let journal = Sqlite::open(&workspace.path(NEW_DATABASE))?;
    let created = database.create_store(name, &journal)?;
    journal.close()?;
    Ok(created)
}

fn new_aside(workspace: &Workspace) -> anyhow::Result<Sqlite> {
    discard_new(workspace)?;
    Ok(Sqlite::open(&workspace.path(NEW_DATABASE))?)
}

/// The workspace's journal beneath its envelope, if that is what the config describes.
fn open_raw(workspace: &Workspace, config: &Config) -> anyhow::Result<Arc<dyn Journal>> {
    let local = Sqlite::open(&workspace.path(DATABASE))
        .with_context(|| format!("cannot open {DATABASE}"))?;
    let shared = Postgres::store_of(&local)?;
    let actual = match shared {
        Some(_) => Backend::Postgres,
        None if Keys::are_in(&local)? => Backend::Encrypted,
        None => Backend::Disk,
    };
    ensure!(
        actual == config.backend,
        "this workspace's store is on the {actual} backend, not on {0}\nRun `memmount mount \
         --backend {actual}` to use it, or `memmount migrate --to {0}` to move it.",
        config.backend
    );
    let Some(name) = shared else { return Ok(Arc::new(local)) };
    ensure!(
        name == config.store_name(),
        "this workspace has the store `{name}`, not `{}`\nTo switch to that one, move {DATABASE} \
         away. To copy this one there, run `memmount migrate --to postgres --store NAME`.",
        config.store_name()
    );
    let poll = Duration::from_secs(config.poll_seconds.get().into());
    Ok(Arc::new(Postgres::open(Address::from_environment()?, local, poll)?))
}

fn remove_if_there(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub fn discard_new(workspace: &Workspace) -> io::Result<()> {
    remove_if_there(&workspace.path(format!("{NEW_DATABASE}-wal")))?;
    remove_if_there(&workspace.path(NEW_DATABASE))
}

/// Makes the closed store from [`Storage::create_aside`] the workspace's.
pub fn install_new(workspace: &Workspace) -> io::Result<()> {
    // SQLite would apply the old store's log to the new one.
    remove_if_there(&workspace.path(format!("{DATABASE}-wal")))?;
    File::open(workspace.path(STATE))?.sync_all()?;
    fs::rename(workspace.path(NEW_DATABASE), workspace.path(DATABASE))?;
    File::open(workspace.path(STATE))?.sync_all()
}

/// Brings a store of an older format up to date. What cannot be written now waits for a later start.
pub fn upgrade(store: &Store, tell: Tell<'_>) -> anyhow::Result<()> {
    let mut told = 0;
    let repacked = store.repack(|done, all| {
        let quarter = 1 + 4 * done / all;
        if std::mem::replace(&mut told, quarter) < quarter {
            tell(format!("Upgrading the store: {done} of {all} large versions are repacked."));
        }
    });
    match repacked {
        Err(store::Error::Journal(error)) if !matches!(error, journal::Error::Newer(_)) => {
            log::warn!("the store's upgrade goes on at the next start: {error}");
            Ok(())
        }
        repacked => Ok(repacked?),
    }
}
