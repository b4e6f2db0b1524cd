//! A bare repository of our own. `transport` connects it to the one branch that it follows.

use std::cell::OnceCell;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use parking_lot::Mutex;

use super::run::{Error, Git, check_version, succeeded};
use super::transport::Route;
use crate::os::child::Limit;

/// Work on the disk prints no progress.
pub(super) const LOCAL_SILENCE: Duration = Duration::from_secs(600);
pub(super) const FETCHED: &str = "refs/heads/fetched";
pub const WRITTEN: &str = "refs/heads/written";
const SETTINGS: [(&str, &str); 13] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsync", "committed"),
    // Or `fast-import` takes two names that differ in case for one.
    ("core.ignoreCase", "false"),
    // One pack takes fewer syncs of the disk than its objects would.
    ("fastimport.unpackLimit", "0"),
    ("fetch.unpackLimit", "1"),
    // What is wrong in a tree is skipped and named, and must not stop the rest.
    ("fetch.fsckObjects", "false"),
    ("fetch.recurseSubmodules", "no"),
    ("gc.autoDetach", "false"),
    ("maintenance.auto", "false"),
    ("push.gpgSign", "false"),
    ("push.followTags", "false"),
    ("push.negotiate", "false"),
    ("push.recurseSubmodules", "no"),
];
/// Variables that would lead git to another repository.
const MISLEADING: [&str; 5] = [
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
];

/// The name of a commit or a blob, in hex.
pub type ObjectId = String;

/// Our own repository has failed, and not the remote. It can be made anew.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Broken(pub(super) String);

/// The hash that names objects. git exchanges none between repositories that differ in it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ObjectFormat {
    #[default]
    Sha1,
    Sha256,
}

/// It is made for one sync, and reads the project's settings once.
pub struct Bare<'a> {
    /// Where git runs. A relative `dir` must start there too.
    pub project: &'a Path,
    pub dir: PathBuf,
    pub branch: &'a str,
    /// The remote's, as far as it is known. It outlasts a repository that is discarded.
    pub format: &'a Mutex<ObjectFormat>,
    pub find_route: Box<dyn Fn() -> anyhow::Result<Route> + 'a>,
    pub route: OnceCell<Route>,
    pub gives_up: &'a dyn Fn() -> bool,
}

impl Bare<'_> {
    /// `more` are settings. They go through the environment, since they may hold a token.
    pub(super) fn git_with(&self, args: &[&str], more: &[(String, String)]) -> Git<'_> {
        let mut git = Git::new(self.project, &["--git-dir"]).arg(&self.dir);
        git.command.args(args);
        for name in MISLEADING {
            git.command.env_remove(name);
        }
        let inherited = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse().ok());
        let settings = more.iter().map(|(key, value)| (&**key, &**value)).chain(SETTINGS);
        for (index, (key, value)) in (inherited.unwrap_or(0_u32)..).zip(settings) {
            git = git
                .env(&format!("GIT_CONFIG_KEY_{index}"), key)
                .env(&format!("GIT_CONFIG_VALUE_{index}"), value)
                .env("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        git
    }

    /// For a process that stays, and answers one question after another.
    pub(super) fn git(&self, args: &[&str]) -> Command {
        self.git_with(args, &[]).command
    }

    pub(super) fn local(&self, args: &[&str], input: &[u8]) -> anyhow::Result<Vec<u8>> {
        self.run_locally(self.git_with(args, &[]).input(input))
    }

    fn run_locally<'a>(&'a self, git: Git<'a>) -> anyhow::Result<Vec<u8>> {
        match succeeded(git.finish_detached(Limit::Silence(LOCAL_SILENCE), self.gives_up)?) {
            Ok(ended) => Ok(ended.output),
            Err(Error::TimedOut) => Err(Error::TimedOut.into()),
            Err(error) => Err(Broken(error.to_string()).into()),
        }
    }

    pub(super) fn local_text(&self, args: &[&str]) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.local(args, &[])?).into_owned())
    }

    /// Makes the repository if need be. Nobody else uses it, so a lock is left from a kill.
    pub fn prepare(&self) -> anyhow::Result<()> {
        check_version()?;
        for name in [FETCHED, WRITTEN, "shallow", "packed-refs"] {
            _ = fs::remove_file(self.dir.join(format!("{name}.lock")));
        }
        if self.dir.join("objects").exists() {
            return Ok(());
        }
        self.discard()?;
        let format = *self.format.lock();
        self.init(format)
    }

    fn init(&self, format: ObjectFormat) -> anyhow::Result<()> {
        *self.format.lock() = format;
        let hash = if format == ObjectFormat::Sha256 { "sha256" } else { "sha1" };
        let init = self.git_with(&["init", "--quiet", "--bare", "--template="], &[]);
        let init = init.env("GIT_DEFAULT_HASH", hash).env("GIT_DEFAULT_REF_FORMAT", "files");
        self.run_locally(init).map(drop)
    }

    /// Makes the repository anew if it has another format.
    pub(super) fn ensure_format(&self, format: ObjectFormat) -> anyhow::Result<()> {
        if self.own_format() == Some(format) {
            return Ok(());
        }
        self.discard()?;
        self.init(format)
    }

    fn own_format(&self) -> Option<ObjectFormat> {
        let config = fs::read_to_string(self.dir.join("config")).ok()?;
        Some(if config.contains("= sha256") { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 })
    }

    pub fn discard(&self) -> io::Result<()> {
        if let Some(format) = self.own_format() {
            *self.format.lock() = format;
        }
        if self.dir.exists() { fs::remove_dir_all(&self.dir) } else { Ok(()) }
    }
}
