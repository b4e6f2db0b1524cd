//! Where the remote is. Its URL may hold a password, which reaches only git and `config.toml`.

use std::fmt;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::git::{self, Config, url};
use crate::os::places::absolute;

pub const DEFAULT_BRANCH: &str = "memmount";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    pub branch: String,
    /// The project's own remote that it was added by.
    pub name: Option<String>,
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown_url())
    }
}

impl Address {
    /// `typed` is a URL, a path from the working directory, or the name of a remote of `project`.
    pub fn new(typed: &str, branch: &str, project: &Path) -> anyhow::Result<Self> {
        ensure!(
            !typed.is_empty() && !typed.starts_with('-') && !typed.contains(char::is_control),
            "that is no URL; give one such as git@host:me/memory.git"
        );
        git::check_version()?;
        ensure!(
            git::is_branch_name(branch)?,
            "git allows no branch named `{branch}`; choose another --branch"
        );
        let config = Config::read(project)?;
        let named = config.of_remote(typed, "url").first().map(|it| config.anchored(it));
        let name = named.is_some().then(|| typed.to_owned());
        let mut url = named.transpose()?.unwrap_or_else(|| typed.to_owned());
        // An alias is kept as it is, so that each sync follows the rule of that moment.
        if let Some(path) = url::folder(&url).filter(|_| !config.is_alias(&url)) {
            let (place, own) = (absolute(path)?, git::common_dir(project)?);
            ensure!(
                place.exists() || url.starts_with("file://"),
                "{typed} is neither a URL, a remote of this project nor a folder\n`git init --bare {typed}` makes a repository there."
            );
            // git has just answered about the project's repository, so one that it refuses is another.
            ensure!(
                own.is_none() || git::common_dir(&place).ok().flatten() != own,
                "that is this project's own repository, which memmount never changes\nName its remote, such as `origin`, or another repository."
            );
            if url::is_path(&url) {
                url =
                    place.into_os_string().into_string().ok().context("the path must be UTF-8")?;
            }
        }
        Ok(Self { url, branch: branch.to_owned(), name })
    }

    /// The project's remote that it was added by, while that leads to the same repository. Nobody
    /// has agreed to publish the memories wherever that name may point later.
    pub fn name_in(&self, config: &Config) -> anyhow::Result<Option<&str>> {
        let Some(name) = &self.name else { return Ok(None) };
        let now =
            config.of_remote(name, "url").first().map(|it| config.anchored(it)).transpose()?;
        let is_same = now.is_some_and(|now| url::repository(&now) == url::repository(&self.url));
        Ok(is_same.then_some(name))
    }

    /// Whether the repository around `dir` has it as a remote, under any name or spelling.
    pub fn is_remote_of(&self, dir: &Path) -> anyhow::Result<bool> {
        // Unlike `git config`, this fails in a repository that git does not trust.
        Ok(git::git_dir(dir)?.is_some() && Config::read(dir)?.is_own_remote(&self.url)?)
    }

    pub fn shown_url(&self) -> String {
        url::shown(&self.url)
    }

    /// Whether they differ at most in their login.
    pub fn is_same_place(&self, other: &Self) -> bool {
        (self.shown_url(), &self.branch) == (other.shown_url(), &other.branch)
    }

    /// For what git has said.
    pub fn without_password(&self, text: &str) -> String {
        url::hide_login(&self.url, text)
    }
}
