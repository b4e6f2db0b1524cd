//! A bare repository of our own, and its connection to the one branch of a remote that it follows.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, bail};

use super::command;
use crate::os::child::{Limit, run};
use crate::text;

/// git has hung if it prints nothing for this long.
const SILENCE: Duration = Duration::from_secs(30);
/// Work on the disk prints no progress.
const LOCAL_SILENCE: Duration = Duration::from_secs(600);
const FETCHED: &str = "refs/heads/fetched";
pub const WRITTEN: &str = "refs/heads/written";
const SETTINGS: [(&str, &str); 9] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsync", "committed"),
    ("credential.interactive", "false"),
    // What is wrong in a tree is skipped and named, and must not stop the rest.
    ("fetch.fsckObjects", "false"),
    ("fetch.recurseSubmodules", "no"),
    ("gc.autoDetach", "false"),
    ("maintenance.auto", "false"),
    ("push.gpgSign", "false"),
    ("push.followTags", "false"),
];
const LOGIN_HELPER: &str = r#"!f() { printf 'username=%s\npassword=%s\n' "$MEMMOUNT_GIT_NAME" "$MEMMOUNT_GIT_PASSWORD"; }; f"#;
/// Variables that would lead git to another repository, or to a window that asks.
const MISLEADING: [&str; 6] = [
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
    "SSH_ASKPASS",
];

/// The name of a commit or a blob, in hex.
pub type ObjectId = String;

/// Our own repository has failed, and not the remote. It can be made anew.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Broken(pub(super) String);

pub struct Bare<'a> {
    pub dir: PathBuf,
    /// Without its login, which git would pass on as an argument, for other users to read.
    pub url: String,
    /// A name and a password.
    pub login: Option<[String; 2]>,
    pub branch: &'a str,
    /// More settings, as names and values.
    pub settings: &'a [(String, String)],
    pub gives_up: &'a dyn Fn() -> bool,
}

impl Bare<'_> {
    pub(super) fn git(&self, args: &[&str]) -> Command {
        let mut git = command(".".as_ref());
        git.arg("--git-dir").arg(&self.dir).args(args);
        git.env("GIT_ASKPASS", "").env("SSH_ASKPASS_REQUIRE", "never").env("LC_ALL", "C");
        MISLEADING.iter().for_each(|name| _ = git.env_remove(name));
        let more = self.settings.iter().map(|(name, value)| (&**name, &**value));
        let helpers = self.login.as_ref().map(|[name, password]| {
            git.env("MEMMOUNT_GIT_NAME", name).env("MEMMOUNT_GIT_PASSWORD", password);
            [("credential.helper", ""), ("credential.helper", LOGIN_HELPER)]
        });
        let inherited = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse().ok());
        for (index, (name, value)) in (inherited.unwrap_or(0_u32)..).zip(
            more.chain(SETTINGS)
                .chain(helpers.into_iter().flatten())
                .chain([("remote.memories.url", &*self.url)]),
        ) {
            git.env(format!("GIT_CONFIG_KEY_{index}"), name)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
            git.env("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        git
    }

    /// What it printed, or else what it complained of.
    fn run(
        &self,
        args: &[&str],
        input: &[u8],
        silence: Duration,
    ) -> anyhow::Result<Result<Vec<u8>, String>> {
        let ended = run(self.git(args), input, Limit::Silence(silence), self.gives_up);
        let ended = ended.context("cannot run git; install it")?;
        match ended.status {
            None => bail!("git did not answer, and was ended"),
            Some(status) if status.success() => Ok(Ok(ended.output)),
            Some(_) => Ok(Err(complaint(&String::from_utf8_lossy(&ended.errors)))),
        }
    }

    pub(super) fn local(&self, args: &[&str], input: &[u8]) -> anyhow::Result<Vec<u8>> {
        Ok(self.run(args, input, LOCAL_SILENCE)?.map_err(Broken)?)
    }

    pub(super) fn local_text(&self, args: &[&str]) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.local(args, &[])?).into_owned())
    }

    fn remote(&self, args: &[&str]) -> anyhow::Result<Vec<u8>> {
        self.run(args, &[], SILENCE)?.map_err(anyhow::Error::msg)
    }

    /// Makes the repository if need be. Nobody else uses it, so a lock is left from a kill.
    pub fn prepare(&self) -> anyhow::Result<()> {
        [FETCHED, WRITTEN]
            .iter()
            .for_each(|name| _ = fs::remove_file(self.dir.join(format!("{name}.lock"))));
        if !self.dir.join("objects").exists() {
            self.discard()?;
            self.local(&["init", "--quiet", "--bare", "--template="], &[])?;
        }
        Ok(())
    }

    pub fn discard(&self) -> io::Result<()> {
        if self.dir.exists() { fs::remove_dir_all(&self.dir) } else { Ok(()) }
    }

    /// Where the remote's branch is, if it has one. That commit is then here too.
    pub fn fetch(&self) -> anyhow::Result<Option<ObjectId>> {
        let own = self.local_text(&["for-each-ref", "--format=%(objectname)"])?;
        let name = format!("refs/heads/{}", self.branch);
        let listed =
            String::from_utf8_lossy(&self.remote(&["ls-remote", "memories", &name])?).into_owned();
        let tip =
            listed.lines().filter_map(|line| line.split_once('\t')).find(|(_, it)| *it == name);
        match tip {
            Some((tip, _)) if !own.lines().any(|id| id == tip) => {
                let wanted = format!("+{name}:{FETCHED}");
                self.remote(&[
                    "fetch",
                    "--progress",
                    "--no-tags",
                    "--no-write-fetch-head",
                    "--update-head-ok",
                    "memories",
                    &wanted,
                ])?;
                Ok(Some(self.local_text(&["rev-parse", FETCHED])?.trim().to_owned()))
            }
            tip => Ok(tip.map(|(tip, _)| tip.to_owned())),
        }
    }

    /// It never forces.
    pub fn push(&self, commit: &str) -> anyhow::Result<()> {
        let update = format!("{commit}:refs/heads/{}", self.branch);
        self.remote(&["push", "--progress", "--no-verify", "memories", &update]).map(drop)
    }
}

/// The lines that say what went wrong, without progress and advice.
fn complaint(errors: &str) -> String {
    let is_noise = |line: &&str| {
        line.contains('%')
            || ["hint:", "Enumerating", "Total ", "Delta ", "remote: Total"]
                .iter()
                .any(|it| line.starts_with(it))
    };
    let lines = errors.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let lines =
        Vec::from_iter(lines.filter(|line| line.starts_with("fatal") || !is_noise(line)).take(4));
    format!("git: {:.500}", text::one_line(&lines.join(" ")))
}
