//! A workspace: the folder that holds `.memmount/`, the paths in there, and its settings.

mod address;
mod config;
pub mod disk;
mod lookup;
pub mod personal;
pub mod registry;

use std::fs::{self, DirBuilder};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::os::places::{absolute, temporary};
pub use address::{Address, DEFAULT_BRANCH};
pub use config::{Backend, Config, OnCreate, PlaintextMirror, SearchMode, Secrets};
pub use lookup::{Lookup, Place};

/// These are relative to the workspace; see [`Workspace::path`].
pub const STATE: &str = ".memmount";
pub const CONFIG: &str = ".memmount/config.toml";
pub const DATABASE: &str = ".memmount/store.db";
pub const NEW_DATABASE: &str = ".memmount/store.db.new";
pub const MIGRATION: &str = ".memmount/migration.json";
pub const GIT_STATE: &str = ".memmount/git.json";
pub const TOOL_SOCKET: &str = ".memmount/tool.sock";
pub const CONTROL_SOCKET: &str = ".memmount/control.sock";
pub const REMOTE_REPOSITORY: &str = ".memmount/remote.git";
pub const LOG: &str = ".memmount/daemon.log";
/// The daemon has stopped by itself, and nobody has asked it to.
pub const IDLE_MARK: &str = ".memmount/idle";
pub const LOCK: &str = ".memmount/lock";
pub const MOUNT_LOCK: &str = ".memmount/mount.lock";

#[derive(Clone)]
pub struct Workspace {
    pub root: PathBuf,
}

impl Workspace {
    /// Returns one that stays right when the folder is moved or renamed, as it may be under a daemon.
    /// For that the process enters the folder, and the paths are relative.
    pub fn hold(&self) -> anyhow::Result<Self> {
        std::env::set_current_dir(self.dir())
            .with_context(|| format!("cannot enter {}", self.root.display()))?;
        Ok(Self { root: PathBuf::new() })
    }

    /// The same workspace by its absolute path, as of now.
    pub fn located(&self) -> anyhow::Result<Self> {
        let root = absolute(self.dir()).context("the workspace's folder is gone")?;
        Ok(Self { root })
    }

    /// The folder itself, to open it or to run git in it.
    pub fn dir(&self) -> &Path {
        if self.root.as_os_str().is_empty() { Path::new(".") } else { &self.root }
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn exists(&self) -> bool {
        self.path(STATE).symlink_metadata().is_ok()
    }

    pub fn has_idle_mark(&self) -> bool {
        self.path(IDLE_MARK).exists()
    }

    pub fn clear_idle_mark(&self) {
        _ = fs::remove_file(self.path(IDLE_MARK));
    }

    /// Refuses state that someone else made: a clone could point the store at `~/.ssh`.
    pub fn check_private(&self) -> anyhow::Result<()> {
        let state = self.path(STATE);
        let Ok(found) = state.symlink_metadata() else { return Ok(()) };
        let (state, own) = (state.display(), found.uid() == rustix::process::geteuid().as_raw());
        ensure!(
            found.is_dir() && own,
            "{state} is not a folder of your own\nIf it came with a clone, remove it."
        );
        ensure!(
            found.mode() & 0o777 != 0o777,
            "{state} has mode 777, and must have 700\n\
             If it came with a clone, remove it. If you made it, run `chmod 700 {state}`.\n\
             If that changes nothing, this file system keeps no modes. {}",
            disk::remedy(self)
        );
        ensure!(
            found.mode() & 0o777 == 0o700,
            "{state} has mode {:o}, and must have 700\n\
             If you made it, run `chmod 700 {state}`. If it came with a clone, remove it.",
            found.mode() & 0o777
        );
        Ok(())
    }

    pub fn create(&self) -> anyhow::Result<()> {
        let state = self.path(STATE);
        // Only the personal workspace's folder can be missing.
        _ = DirBuilder::new().recursive(true).mode(0o700).create(&self.root);
        match DirBuilder::new().mode(0o700).create(&state) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => self.check_private()?,
            result => {
                result.with_context(|| format!("cannot create {}", state.display()))?;
                self.check_new().inspect_err(|_| _ = fs::remove_dir(&state))?;
            }
        }
        // A full disk must not keep the memories from being read.
        _ = fs::File::create_new(state.join(".gitignore")).map(|mut file| file.write_all(b"*\n"));
        Ok(())
    }

    /// Whether the file system can hold the folder that was just made on it.
    fn check_new(&self) -> anyhow::Result<()> {
        ensure!(
            self.check_private().is_ok(),
            "no folder in {} can be private, as on a Windows drive or a shared folder\n{}",
            self.root.display(),
            disk::remedy(self)
        );
        disk::check_sockets(self)
    }

    /// Replaces a file in `.memmount/` in one step that survives a power loss.
    pub fn write_state(&self, relative: &str, bytes: &[u8]) -> std::io::Result<()> {
        let mut file = temporary(&self.path(STATE), 0o600)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(self.path(relative))?;
        fs::File::open(self.path(STATE))?.sync_all()
    }

    /// A path from the command line as the config keeps it: relative if it is in the workspace.
    pub fn saved_form(&self, path: &Path) -> anyhow::Result<PathBuf> {
        let path = absolute(path)?;
        Ok(match path.strip_prefix(self.located()?.root) {
            Ok(inside) if inside != Path::new("") => inside.to_owned(),
            _ => path,
        })
    }
}
