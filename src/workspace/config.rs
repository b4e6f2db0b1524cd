//! `config.toml`: the set-up that a bare `memmount mount` resumes, and the settings.

use std::fmt;
use std::fs;
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use serde::{Deserialize, Serialize};
use toml_edit::DocumentMut;

use super::{CONFIG, TOOL_SOCKET, Workspace};
use crate::os::places::rewrite;
use crate::store;
use crate::workspace::{Address, DEFAULT_BRANCH};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// A journal with history, and the memories as plain files
    #[default]
    Disk,
    /// In RAM only: gone when the daemon stops
    Memory,
    /// A journal with history, and nothing readable on disk
    #[serde(alias = "secret")]
    Encrypted,
    /// Shared with other machines, on the server in MEMMOUNT_POSTGRES_URL
    Postgres,
}

impl Backend {
    pub fn takes_keys(self) -> bool {
        matches!(self, Self::Encrypted | Self::Postgres)
    }

    /// Whether a new store is encrypted.
    pub fn encrypts(self, key_given: bool) -> bool {
        self == Self::Encrypted || (self.takes_keys() && key_given)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What `create` does to a file that exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnCreate {
    #[default]
    Overwrite,
    Refuse,
}

/// What becomes of a write that brings a credential into a memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Secrets {
    #[default]
    Warn,
    Refuse,
    Allow,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchMode {
    Words,
    /// By words and meaning together.
    #[default]
    Hybrid,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "a mirror would put the encrypted memories on disk as plaintext\n\
     Pass --allow-plaintext-mirror if you want that, or else --no-mirror."
)]
pub struct PlaintextMirror;

/// Relative paths are relative to the workspace.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub backend: Backend,
    pub mountpoint: PathBuf,
    /// Whether a command that starts the daemon mounts, or only serves.
    pub fuse: bool,
    /// A folder, or on PostgreSQL a name.
    pub store: Option<PathBuf>,
    /// Whether the project's git may add the memories.
    pub tracked: bool,
    pub socket: PathBuf,
    pub mirror: Option<PathBuf>,
    pub mirror_budget: Option<u64>,
    pub mirror_credentials: bool,
    pub allow_plaintext_mirror: bool,
    pub key_file: Option<PathBuf>,
    pub create: OnCreate,
    pub protect: Vec<String>,
    pub history_budget: u64,
    pub host: Option<String>,
    /// How often an idle daemon asks PostgreSQL for changes that it was not told of.
    pub poll_seconds: NonZeroU32,
    /// 0 is never.
    pub idle_seconds: u32,
    /// Whether the personal memories are shown.
    pub personal: bool,
    /// Whether conversations leave a trail. The personal store's holds for every project.
    pub handoff: bool,
    pub search: SearchMode,
    pub review: store::Review,
    pub secrets: Secrets,
    /// A git URL, which may hold a password.
    pub remote: Option<String>,
    pub remote_branch: Option<String>,
    /// The project's own remote that it was added by.
    pub remote_name: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            backend: Backend::default(),
            mountpoint: "memories".into(),
            fuse: true,
            store: None,
            tracked: false,
            socket: TOOL_SOCKET.into(),
            mirror: None,
            mirror_budget: None,
            mirror_credentials: false,
            allow_plaintext_mirror: false,
            key_file: None,
            create: OnCreate::default(),
            protect: Vec::new(),
            history_budget: store::Options::default().history_budget,
            host: None,
            poll_seconds: const { NonZeroU32::new(2).unwrap() },
            idle_seconds: 1800,
            personal: true,
            handoff: false,
            search: SearchMode::default(),
            review: store::Review::default(),
            secrets: Secrets::default(),
            remote: None,
            remote_branch: None,
            remote_name: None,
        }
    }
}

fn read(workspace: &Workspace) -> anyhow::Result<String> {
    let path = workspace.path(CONFIG);
    match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        text => text.with_context(|| format!("cannot read {} as UTF-8 text", path.display())),
    }
}

impl Config {
    /// How long the daemon and its model stay while they are not used. None is for ever.
    pub fn idle_time(&self) -> Option<Duration> {
        (self.idle_seconds > 0).then(|| Duration::from_secs(self.idle_seconds.into()))
    }

    pub fn load(workspace: &Workspace) -> anyhow::Result<Self> {
        workspace.check_private()?;
        let saved: Self = toml_edit::de::from_str(&read(workspace)?).map_err(|error| {
            anyhow!("{}: {error}Correct that line, or remove it.", workspace.path(CONFIG).display())
        })?;
        Ok(Self { fuse: saved.fuse && crate::os::HAS_MOUNT, ..saved })
    }

    /// Writes the values that differ from the file's, and keeps its comments.
    pub fn save(&self, workspace: &Workspace) -> anyhow::Result<()> {
        let text = read(workspace)?;
        let mut document: DocumentMut = text.parse()?;
        let old = toml_edit::ser::to_document(&Self::load(workspace)?)?;
        let new = toml_edit::ser::to_document(self)?;
        document.retain(|key, _| new.contains_key(key));
        for (key, value) in new.iter() {
            let changed = old.get(key).map(ToString::to_string) != Some(value.to_string());
            if changed || (text.is_empty() && key == "backend") {
                document[key] = value.clone();
            }
        }
        let (path, new_text) = (workspace.path(CONFIG), document.to_string());
        if new_text == text {
            Ok(())
        } else if path.exists() {
            rewrite(&path, new_text.as_bytes(), 0o600)
        } else {
            Ok(workspace.write_state(CONFIG, new_text.as_bytes())?)
        }
    }

    pub fn host_name(&self) -> String {
        let machine = || rustix::system::uname().nodename().to_string_lossy().into_owned();
        self.host.clone().unwrap_or_else(machine)
    }

    pub fn remote_address(&self) -> Option<Address> {
        let branch = self.remote_branch.clone().unwrap_or(DEFAULT_BRANCH.into());
        Some(Address { url: self.remote.clone()?, branch, name: self.remote_name.clone() })
    }

    pub fn store_options(&self) -> store::Options {
        let host = (self.backend == Backend::Postgres).then(|| self.host_name());
        let is_volatile = self.backend == Backend::Memory;
        store::Options {
            history_budget: self.history_budget,
            host,
            review: self.review,
            is_volatile,
        }
    }

    /// Which of a database's stores this is.
    pub fn store_name(&self) -> String {
        self.store.as_ref().map_or("default".into(), |name| name.to_string_lossy().into_owned())
    }

    pub fn check_mirror(&self, encrypted: bool) -> anyhow::Result<()> {
        ensure!(
            self.mirror.is_none() || !encrypted || self.allow_plaintext_mirror,
            PlaintextMirror
        );
        Ok(())
    }

    /// Where the disk backend keeps the memories as plain files.
    pub fn plain_files(&self) -> Option<&Path> {
        (self.backend == Backend::Disk).then(|| self.store.as_deref().unwrap_or(&self.mountpoint))
    }
}
