//! Where the remote is. Its URL may hold a password, which reaches only git and `config.toml`.

use std::fmt;
use std::path::Path;

use anyhow::{Context, ensure};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::git;
use crate::os::places::absolute;

pub const DEFAULT_BRANCH: &str = "memmount";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    pub branch: String,
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown_url())
    }
}

/// git's rule: a colon before any slash makes it a host's.
fn is_path(url: &str) -> bool {
    url.split('/').next().is_none_or(|first| !first.contains(':'))
}

impl Address {
    /// `typed` is a URL, a path from the working directory, or the name of a remote of `project`.
    pub fn new(typed: &str, branch: &str, project: &Path) -> anyhow::Result<Self> {
        ensure!(
            !typed.is_empty() && !typed.starts_with('-') && !typed.contains(char::is_control),
            "that is no URL; give one such as git@host:me/memory.git"
        );
        ensure!(
            git::is_branch_name(branch),
            "git allows no branch named `{branch}`; choose another --branch"
        );
        let named = git::url_of_remote(project, typed);
        let top = named.as_ref().and_then(|_| git::top(project)).unwrap_or_default();
        let mut url = named.unwrap_or_else(|| typed.to_owned());
        if let Some(path) = url.strip_prefix("file://").or(is_path(&url).then_some(&url)) {
            let (place, own) = (absolute(&top.join(path))?, git::common_dir(project));
            ensure!(
                place.exists() || url.starts_with("file://"),
                "{typed} is neither a URL, a remote of this project nor a folder\n`git init --bare {typed}` makes a repository there."
            );
            ensure!(
                own.is_none() || git::common_dir(&place) != own,
                "that is this project's own repository, which memmount never changes\nName its remote, such as `origin`, or another repository."
            );
            if is_path(&url) {
                url =
                    place.into_os_string().into_string().ok().context("the path must be UTF-8")?;
            }
        }
        Ok(Self { url, branch: branch.to_owned() })
    }

    /// The part before the host, unless that is only a name for ssh. Over HTTP a name may be a token.
    fn login(&self) -> Option<&str> {
        let (scheme, rest) = self.url.split_once("://")?;
        let (login, _) = rest.rsplit_once('@').filter(|(it, _)| {
            it.split('/').next().is_some_and(|first| first == *it || first.contains(':'))
        })?;
        (login.contains(':') || !scheme.contains("ssh"))
            .then_some(login)
            .filter(|it| !it.is_empty())
    }

    pub fn shown_url(&self) -> String {
        self.login().map_or_else(
            || self.url.clone(),
            |login| self.url.replacen(&format!("{login}@"), "***@", 1),
        )
    }

    /// The URL for git, and the name and the password that were in it.
    pub fn for_git(&self) -> (String, Option<[String; 2]>) {
        let Some(login) = self.login().filter(|_| self.url.starts_with("http")) else {
            return (self.url.clone(), None);
        };
        let (name, password) = login.split_once(':').unwrap_or((login, ""));
        // A name alone may be a token, or may ask the user's own helper for a password.
        let url = self.url.replacen(&format!("{login}@"), "", 1);
        match password {
            "" => (self.url.clone(), None),
            _ => (
                url,
                Some([name, password].map(|it| percent_decode_str(it).decode_utf8_lossy().into())),
            ),
        }
    }

    /// Whether they differ at most in their login.
    pub fn is_same_place(&self, other: &Self) -> bool {
        (self.shown_url(), &self.branch) == (other.shown_url(), &other.branch)
    }

    /// For what git has said.
    pub fn without_password(&self, text: &str) -> String {
        let Some(login) = self.login() else { return text.to_owned() };
        let (name, password) = login.split_once(':').unwrap_or(("", login));
        // A short name is a person's, and would spoil other words.
        let parts = [login, password]
            .into_iter()
            .chain(password.split(['/', '@']).chain([name]).filter(|it| it.len() > 5));
        let forms = parts
            .filter(|it| !it.is_empty())
            .flat_map(|it| [it.into(), percent_decode_str(it).decode_utf8_lossy()]);
        forms.fold(text.to_owned(), |text, secret| text.replace(&*secret, "***"))
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn no_password_or_token_is_shown() {
        for (url, shown) in [
            ("https://me:p%40ss/w@rd@host/a.git", "https://***@host/a.git"),
            ("https://token123@host/a.git", "https://***@host/a.git"),
            ("https://host/@me/a.git", "https://host/@me/a.git"),
            ("ssh://git@host:22/a.git", "ssh://git@host:22/a.git"),
            ("git@host:me/a.git", "git@host:me/a.git"),
        ] {
            let address = Address { url: url.into(), branch: String::new() };
            assert_eq!(address.shown_url(), shown);
            assert_eq!(
                address.without_password(&format!("cannot reach {url}")),
                format!("cannot reach {shown}")
            );
        }
    }
}
