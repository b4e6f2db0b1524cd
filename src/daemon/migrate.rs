//! Moving a store to another backend. The daemon is stopped, and this process holds its lock.
//!
//! The new store is made aside and verified. Writing the plan is the switch: without it the new
//! store is discarded, and with it the next start finishes whatever a crash left undone.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::backend::{self, Storage};
use super::{Tell, lock, mountpoint, process};
use crate::doors::folder::{self, Folder, Missing};
use crate::journal::postgres::{Address, Database};
use crate::keys::{Credentials, Secret};
use crate::store::{self, MemPath, REMOTE_NOTE, Store, View};
use crate::workspace::{Backend, Config, DATABASE, MIGRATION, NEW_DATABASE, Workspace};
use crate::{journal, text};

pub struct Migration {
    pub to: Backend,
    /// The new store's name on PostgreSQL.
    pub name: Option<String>,
    /// What opens the store as it is.
    pub passphrase: Option<Secret>,
    /// The new store's keys, where they are not the old one's.
    pub new_passphrase: Option<Secret>,
    pub new_key_file: Option<PathBuf>,
    pub allow_plaintext_mirror: bool,
}

#[derive(Serialize, Deserialize)]
struct Plan {
    config: Config,
    /// The plain files that the old backend leaves behind.
    plain_files: Option<PathBuf>,
}

fn plan(workspace: &Workspace) -> anyhow::Result<Option<Plan>> {
    match fs::read(workspace.path(MIGRATION)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(
            serde_json::from_slice(&bytes?).with_context(|| format!("cannot read {MIGRATION}"))?,
        )),
    }
}

/// The part of an unfinished migration that comes before the store is opened.
pub fn switch(workspace: &Workspace) -> anyhow::Result<()> {
    let Some(plan) = plan(workspace)? else { return Ok(backend::discard_new(workspace)?) };
    if workspace.path(NEW_DATABASE).exists() {
        backend::install_new(workspace)?;
    }
    plan.config.save(workspace)
}

/// The part that comes after. It says what it removed.
pub fn clean_up(workspace: &Workspace, store: &Store, tell: Tell<'_>) -> anyhow::Result<()> {
    let Some(plan) = plan(workspace)? else { return Ok(()) };
    if let Some(dir) = plan.plain_files.map(|dir| workspace.path(dir)).filter(|dir| dir.exists()) {
        let (removed, shown) = (folder::remove_copies(store, &dir)?, dir.display());
        tell(format!(
            "Removed the plaintext: {} in {shown}, and the old {DATABASE}.",
            text::count(removed, "file")
        ));
        if fs::read_dir(&dir)?.next().is_some() {
            tell(format!("What is left in {shown} is not in the store. Import or remove it."));
        }
    }
    if let Some(notice) = super::remotes::discard_repository(workspace, store)? {
        tell(notice.into());
    }
    let dir = workspace.path(&plan.config.mountpoint);
    match plan.config.backend {
        Backend::Encrypted => mountpoint::make_read_only(&dir),
        _ => mountpoint::make_writable(&dir),
    }
    Ok(fs::remove_file(workspace.path(MIGRATION))?)
}

impl Migration {
    fn target(&self, workspace: &Workspace, old: &Config) -> anyhow::Result<Config> {
        ensure!(
            self.to != Backend::Memory,
            "the memory backend keeps nothing; use `memmount export`"
        );
        ensure!(
            old.backend != Backend::Memory && workspace.path(DATABASE).exists(),
            "there is no store on disk to migrate; use `memmount export` and `memmount import`"
        );
        ensure!(
            self.to != old.backend || self.to.takes_keys(),
            "the store is on the {} backend already",
            self.to
        );
        let shared = self.to == Backend::Postgres;
        ensure!(shared || self.name.is_none(), "--store names a store on PostgreSQL; leave it out");
        let key_given = self.new_key_file.is_some() || self.new_passphrase.is_some();
        ensure!(
            !key_given || self.to.takes_keys(),
            "the {} backend has no keys; leave the key out",
            self.to
        );
        let store = self.name.clone().map(PathBuf::from);
        let mut new = Config { backend: self.to, store, ..old.clone() };
        let kept = old.key_file.clone().filter(|_| self.new_passphrase.is_none());
        new.key_file = self.new_key_file.clone().or(kept).filter(|_| self.to.takes_keys());
        new.remote = new.remote.filter(|_| !shared);
        new.allow_plaintext_mirror |= self.allow_plaintext_mirror;
        Ok(new)
    }

    /// Checks what can be checked while the daemon still runs.
    pub fn check(&self, workspace: &Workspace) -> anyhow::Result<()> {
        let new = self.target(workspace, &Config::load(workspace)?)?;
        if new.backend == Backend::Postgres {
            let database = Database::connect(&Address::from_environment()?)?;
            ensure!(!database.has(&new.store_name())?, name_taken(&new));
        }
        Ok(())
    }

    /// `progress` gets how many changes are done, and of how many.
    pub fn run(
        &self,
        workspace: &Workspace,
        tell: Tell<'_>,
        progress: impl Fn(u64, u64),
    ) -> anyhow::Result<()> {
        process::keep_secrets();
        let workspace = &workspace.hold()?;
        let _locks = (lock::take_store(workspace)?, lock::take_mount(workspace)?);
        switch(workspace)?;
        let old = Config::load(workspace)?;
        let mut new = self.target(workspace, &old)?;
        crate::doors::mount::clear_dead(&old.mountpoint)?;
        let credentials = Credentials {
            key_file: old.key_file.clone(),
            passphrase: self.passphrase.clone(),
            ..Credentials::default()
        };
        let storage = Storage::open(workspace, &old, &credentials, tell)?;
        let source = storage.store(&old)?;
        source.stop_following();
        // A store that is encrypted stays so wherever it can.
        let new_credentials = self.credentials(&new);
        let encrypted = self.to.encrypts(
            storage.keys.is_some() || new.key_file.is_some() || self.new_passphrase.is_some(),
        );
        if encrypted && !new.allow_plaintext_mirror {
            new.mirror = None;
        }
        // Nobody has agreed to plain memories on the project's own remote.
        let would_publish = old.remote_address().filter(|_| storage.keys.is_some() && !encrypted);
        if would_publish.map(|it| it.is_remote_of(workspace.dir())).transpose()? == Some(true) {
            (new.remote, new.remote_branch, new.remote_name) = Default::default();
        }
        let copied = copy(
            workspace,
            &source,
            (&old, &new),
            encrypted.then_some(&new_credentials),
            tell,
            progress,
        );
        source.close()?;
        let (store, recovery) = copied.inspect_err(|_| _ = backend::discard_new(workspace))?;

        // Shown first: after the switch, a crash must not take it along.
        if let Some(recovery) = recovery {
            tell(recovery);
        }
        let plain_files = old.plain_files().map(Path::to_owned);
        workspace.write_state(
            MIGRATION,
            &serde_json::to_vec(&Plan { config: new.clone(), plain_files })?,
        )?;
        switch(workspace)?;
        tell(format!("The store is now on the {} backend, with its history.", new.backend));
        clean_up(workspace, &store, tell)?;
        if old.backend == Backend::Postgres {
            tell(format!(
                "The store `{}` stays on the server, for its other hosts.",
                old.store_name()
            ));
        } else if old.backend == Backend::Disk && encrypted {
            let mirror = old.mirror.as_ref().map(|path| format!("the mirror {}, ", path.display()));
            tell(format!(
                "Plaintext may remain in {}the project's git history, backups, and the disk's free blocks.",
                mirror.unwrap_or_default()
            ));
        }
        if old.remote != new.remote {
            tell("The remote is removed, since it would now get plaintext. `memmount remote add` adds it again.".into());
        }
        if old.mirror != new.mirror {
            tell("The mirror is turned off.".into());
        }
        Ok(())
    }

    fn credentials(&self, new: &Config) -> Credentials {
        let kept = self.passphrase.clone().filter(|_| new.key_file.is_none());
        let passphrase = self.new_passphrase.clone().or(kept);
        Credentials { key_file: new.key_file.clone(), passphrase, ..Credentials::default() }
    }
}

fn name_taken(new: &Config) -> String {
    format!(
        "nothing was migrated: the server has a store `{}` already\nChoose another name with \
         --store, or mount that one in another folder and `memmount import` these memories.",
        new.store_name()
    )
}

/// Returns the new store, verified and closed, and the text that shows its recovery key.
fn copy(
    workspace: &Workspace,
    source: &Arc<Store>,
    (old, new): (&Config, &Config),
    keys: Option<&Credentials>,
    tell: Tell<'_>,
    progress: impl Fn(u64, u64),
) -> anyhow::Result<(Arc<Store>, Option<String>)> {
    // The cache may lack other hosts' changes. One that has diverged is all that is left.
    if let Err(away @ store::Error::Journal(journal::Error::Away { .. })) = source.check_writable()
    {
        return Err(away).context("nothing was migrated");
    }
    clean_up(workspace, source, tell)?;
    // Takes in what was done to the plain files while the daemon was down.
    if let Some(dir) = old.plain_files() {
        Folder::open(source, &workspace.path(dir), true, Missing::Refuse)?.stop()?;
    }
    let (target, recovery) = Storage::create_aside(workspace, keys)?;
    source.copy_to(&target.journal, progress).context("nothing was migrated")?;
    let store = target.store(new)?;
    folder::forget(&store)?;
    crate::doors::remote::retire_keys(&store)?;
    if new.remote.is_none() {
        store.remove_note(REMOTE_NOTE)?;
    }
    let (faults, root) = (store.check()?.faults, MemPath::root());
    let same = store.tree().walk(&root) == source.tree().walk(&root);
    store.close()?;
    ensure!(
        same && faults.is_empty(),
        "nothing was migrated: the copy does not verify. {}",
        text::some(faults)
    );
    if new.backend == Backend::Postgres {
        let database = Database::connect(&Address::from_environment()?)?;
        ensure!(backend::publish_aside(workspace, &database, &new.store_name())?, name_taken(new));
    }
    Ok((store, recovery))
}
