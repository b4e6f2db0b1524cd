//! The store's remote, which can be added and removed while the daemon runs.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;

use crate::doors::mirror::OtherMachines;
use crate::doors::remote::{Options, Remote};
use crate::keys::{Credentials, Keys};
use crate::store::{MemPath, Store};
use crate::workspace::{Address, Backend, Config, REMOTE_REPOSITORY, Workspace};

const ON_POSTGRES: &str = "a store on PostgreSQL takes no git remote: the server shares it already, \
    and each of its machines would push the same changes\nMount that store on the other machine, or \
    run `memmount migrate --to disk` first.";

/// How long a commit's hand edits wait for what the other machines have made of them.
const CATCH_UP: Duration = Duration::from_secs(10);

pub struct Remotes {
    workspace: Workspace,
    store: Arc<Store>,
    keys: Option<Arc<Keys>>,
    /// Held while one is added or removed.
    changing: Mutex<()>,
    current: Mutex<Option<Arc<Remote>>>,
}

impl Remotes {
    pub fn new(workspace: &Workspace, store: &Arc<Store>, keys: Option<Arc<Keys>>) -> Arc<Self> {
        let (changing, current) = Default::default();
        Arc::new(Self {
            workspace: workspace.clone(),
            store: store.clone(),
            keys,
            changing,
            current,
        })
    }

    /// Starts the remote of the settings, unless it runs already.
    pub fn resume(&self, config: &Config) -> anyhow::Result<()> {
        let is_due = config.backend != Backend::Postgres && self.get().is_none();
        if let Some(address) = config.remote_address().filter(|_| is_due) {
            self.make(address, config)?.start();
        }
        Ok(())
    }

    fn make(&self, address: Address, config: &Config) -> anyhow::Result<Arc<Remote>> {
        let (host, is_personal) = (config.host_name(), self.workspace.is_personal());
        let options = Options {
            address,
            workspace: self.workspace.clone(),
            memories: config.mountpoint.clone(),
            host,
            is_personal,
            key_file: config.key_file.clone(),
        };
        let remote = Remote::open(&self.store, self.keys.clone(), options)?;
        Ok(self.current.lock().insert(remote).clone())
    }

    pub fn get(&self) -> Option<Arc<Remote>> {
        self.current.lock().clone()
    }

    /// It is kept only if the first sync works, so that a slip in the URL leaves nothing behind.
    pub fn add(
        &self,
        address: Address,
        credentials: Credentials,
        config: &Config,
    ) -> anyhow::Result<()> {
        ensure!(config.backend != Backend::Postgres, ON_POSTGRES);
        let _changing = self.changing.lock();
        let old = self.get().map(|remote| remote.options.address.clone());
        if let Some(old) = old.as_ref().filter(|old| !old.is_same_place(&address)) {
            bail!(
                "this store has the remote {}\nRun `memmount remote remove` first.",
                old.shown_url()
            );
        }
        // It may come again with a key, or with a new password.
        if let Some(remote) = self.get() {
            remote.halt();
        }
        let remote = self.make(address.clone(), config)?;
        let added =
            remote.sync(Some(credentials)).and_then(|()| save(&self.workspace, Some(address)));
        match (&added, old) {
            (Ok(()), _) => remote.start(),
            (Err(_), Some(old)) => {
                remote.halt();
                self.make(old, config)?.start();
            }
            (Err(_), None) => self.current.lock().take().map_or(Ok(()), |it| it.forget())?,
        }
        added
    }

    pub fn remove(&self) -> anyhow::Result<()> {
        let _changing = self.changing.lock();
        let remote =
            self.get().context("there is no remote\n`memmount remote add URL` adds one.")?;
        save(&self.workspace, None)?;
        *self.current.lock() = None;
        remote.forget()
    }
}

fn save(workspace: &Workspace, address: Option<Address>) -> anyhow::Result<()> {
    let remote_name = address.as_ref().and_then(|it| it.name.clone());
    let (remote, remote_branch) = address.map(|it| (it.url, it.branch)).unzip();
    Config { remote, remote_branch, remote_name, ..Config::load(workspace)? }.save(workspace)
}

/// After a migration, since our repository may have plaintext. Returns what to tell the user.
pub fn discard_repository(
    workspace: &Workspace,
    store: &Store,
) -> anyhow::Result<Option<&'static str>> {
    let repository = workspace.path(REMOTE_REPOSITORY);
    if !repository.exists() {
        return Ok(None);
    }
    std::fs::remove_dir_all(repository)?;
    Ok(Some(match store.is_shared() {
        true => "The git remote is no longer synced. Its branch keeps what it has.",
        false => {
            "The remote's branch keeps its old key, or its plaintext. Delete that branch, unless another machine has just made it anew. The next sync fills it."
        }
    }))
}

impl OtherMachines for Remotes {
    fn catch_up(&self) {
        if let Some(remote) = self.get() {
            remote.fetch_soon(CATCH_UP);
        }
    }

    fn once_named(&self, names: &[&MemPath]) -> crate::store::Result<Vec<Vec<MemPath>>> {
        self.get().map_or(Ok(Vec::new()), |remote| remote.once_named(names))
    }
}
