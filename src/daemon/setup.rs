//! From the flags of `mount` and `serve` to a set-up that is safe to start.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use crate::doors::mirror::{self, MIN_BUDGET};
use crate::keys::{Credentials, Secret};
use crate::os::places::resolved;
use crate::workspace::{Backend, Config, STATE, Workspace};

/// What `mount` and `serve` change in the saved set-up.
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
pub struct Flags {
    /// Where the memories appear [default: memories]
    #[arg(value_name = "DIR")]
    pub mountpoint: Option<PathBuf>,
    /// Where the memories are kept [default: disk]
    #[arg(long)]
    pub backend: Option<Backend>,
    /// The folder for the disk backend's plain files [default: the mount point], or the store's
    /// name on PostgreSQL [default: default]
    #[arg(long, value_name = "DIR|NAME")]
    pub store: Option<PathBuf>,
    /// Let the project's git add the memories, which then follow the branch
    #[arg(long)]
    pub tracked: bool,
    /// Keep the memories out of the project's git again
    #[arg(long, conflicts_with = "tracked")]
    pub no_tracked: bool,
    /// Keep a section of FILE equal to the memories, and take edits to it back
    #[arg(long, value_name = "FILE")]
    pub mirror: Option<PathBuf>,
    /// Keep that section within this size; 0 lifts the limit
    #[arg(long, value_name = "BYTES")]
    pub mirror_budget: Option<u64>,
    /// Turn a saved mirror off. Its file stays as it is
    #[arg(long, conflicts_with_all = ["mirror", "mirror_budget"])]
    pub no_mirror: bool,
    /// Allow a mirror of an encrypted store, though the mirror is not encrypted
    #[arg(long)]
    pub allow_plaintext_mirror: bool,
    /// Encrypt or open the store with this file of secret bytes, not the OS keyring
    #[arg(long, value_name = "FILE")]
    pub key_file: Option<PathBuf>,
    /// The socket for agents [default: .memmount/tool.sock]
    #[arg(long, value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// True for `mount`, and false for `serve`. Any other start goes by the saved set-up.
    #[arg(skip)]
    pub fuse: Option<bool>,
    /// A person, and no agent, has typed `mount` or `serve`.
    #[arg(skip)]
    pub is_typed: bool,
    /// The daemon does not stop when it is idle, since someone has asked for it.
    #[arg(skip)]
    pub stays: bool,
    /// Why FUSE does not work here. This start only serves, and the next one tries again.
    #[arg(skip)]
    pub no_mount_cause: Option<String>,
    /// A passphrase or a recovery key.
    #[arg(skip)]
    pub secret: Option<Secret>,
}

impl Flags {
    /// Makes the paths independent of the folder that the command was run in.
    pub fn anchor(&mut self, workspace: &Workspace, backend: Backend) -> anyhow::Result<()> {
        let paths = [&mut self.mountpoint, &mut self.mirror, &mut self.key_file, &mut self.socket];
        let folder = self.store.as_mut().filter(|_| backend == Backend::Disk);
        for path in paths.into_iter().flatten().chain(folder) {
            *path = workspace.saved_form(path)?;
        }
        Ok(())
    }

    pub fn apply(&self, saved: &Config) -> anyhow::Result<Config> {
        let (flags, mut config) = (self.clone(), saved.clone());
        config.backend = flags.backend.unwrap_or(saved.backend);
        config.mountpoint = flags.mountpoint.unwrap_or(config.mountpoint);
        config.store = flags.store.or(config.store);
        config.tracked = (flags.tracked || config.tracked) && !flags.no_tracked;
        config.socket = flags.socket.unwrap_or(config.socket);
        config.mirror = flags.mirror.or(config.mirror).filter(|_| !flags.no_mirror);
        config.mirror_budget =
            flags.mirror_budget.or(config.mirror_budget).filter(|bytes| *bytes > 0);
        config.allow_plaintext_mirror |= flags.allow_plaintext_mirror;
        config.key_file = flags.key_file.or(config.key_file);
        config.fuse = flags.fuse.unwrap_or(saved.fuse);

        ensure!(
            self.store.is_none() || matches!(config.backend, Backend::Disk | Backend::Postgres),
            "the {} backend has no plain files; leave out --store",
            config.backend
        );
        ensure!(
            self.mirror_budget.is_none() || config.mirror.is_some(),
            "--mirror-budget needs a mirror; add --mirror AGENTS.md"
        );
        ensure!(
            config.mirror_budget.is_none_or(|bytes| bytes >= MIN_BUDGET),
            "a mirror's own lines need a budget of at least {MIN_BUDGET} bytes; raise --mirror-budget"
        );
        ensure!(
            self.key_file.is_none() || config.backend.takes_keys(),
            "the {} backend has no keys; add --backend encrypted, or run `memmount migrate --to encrypted`",
            config.backend
        );
        Ok(config)
    }

    pub fn credentials(&self, config: &Config) -> Credentials {
        let (key_file, passphrase) = (config.key_file.clone(), self.secret.clone());
        Credentials { key_file, insist_on_file: self.key_file.is_some(), passphrase }
    }
}

/// Refuses a layout in which the daemon would hide, store or wait for its own files.
pub fn check_places(workspace: &Workspace, config: &Config) -> anyhow::Result<()> {
    let resolved = |path: &Path| resolved(&workspace.path(path));
    let (state, socket) = (resolved(STATE.as_ref())?, resolved(&config.socket)?);
    let mountpoint = resolved(&config.mountpoint)?;
    let plain = config.plain_files().map(resolved).transpose()?;
    for dir in plain.iter().chain([&mountpoint]) {
        let shown = dir.display();
        ensure!(
            !state.starts_with(dir) && !dir.starts_with(&state),
            "{shown} overlaps {STATE}; give the memories a folder of their own, such as `memories`"
        );
        ensure!(
            !socket.starts_with(dir),
            "the socket cannot be in {shown}; choose another --socket"
        );
    }
    if let Some(plain) = plain.filter(|plain| *plain != mountpoint) {
        ensure!(
            !plain.starts_with(&mountpoint) && !mountpoint.starts_with(&plain),
            "--store and the mount point cannot be inside each other; choose separate folders"
        );
    }
    mirror::Options::of(workspace, config).map_or(Ok(()), |mirror| mirror.check())
}
