//! The settings that `git push` would use in the project now, with all that they include.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::run::{Git, Result};
use super::url;

/// The settings that say how a host is reached, by the start of their keys.
const OF_CONNECTIONS: [&str; 7] = [
    "credential.",
    "http.",
    "protocol.",
    "ssh.",
    "core.sshcommand",
    "core.askpass",
    "core.gitproxy",
];
/// These add up instead of replacing each other, and an empty value starts them anew.
const LISTS: [&str; 2] = [".helper", ".extraheader"];

struct Setting {
    /// It is the repository's, and not the user's or the machine's.
    is_local: bool,
    key: String,
    value: String,
}

pub struct Config {
    project: PathBuf,
    settings: Vec<Setting>,
}

impl Config {
    pub fn read(project: &Path) -> Result<Self> {
        let listed = Git::new(project, &["config", "--list", "--show-scope", "-z"]).output()?;
        let listed = String::from_utf8_lossy(&listed);
        let (mut fields, mut settings) = (listed.split('\0'), Vec::new());
        while let Some((scope, setting)) = fields.next().zip(fields.next()) {
            let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
            let is_local = matches!(scope, "local" | "worktree");
            settings.push(Setting { is_local, key: key.into(), value: value.into() });
        }
        Ok(Self { project: project.to_owned(), settings })
    }

    /// The subsection and the value of each `SECTION.*.NAME`.
    fn in_section(&self, section: &str, name: &str) -> Vec<(&str, &str)> {
        let (start, end) = (format!("{section}."), format!(".{name}"));
        let found = self.settings.iter().filter_map(|it| {
            Some((it.key.strip_prefix(&start)?.strip_suffix(&end)?, it.value.as_str()))
        });
        found.collect()
    }

    /// The values of `remote.REMOTE.NAME`.
    pub fn of_remote(&self, remote: &str, name: &str) -> Vec<&str> {
        let all = self.in_section("remote", name).into_iter();
        let values = Vec::from_iter(all.filter(|it| it.0 == remote).map(|it| it.1));
        values.rsplit(|value| value.is_empty()).next().unwrap_or_default().to_vec()
    }

    /// `url` by the longest rule of that name that fits, if one does.
    fn rewritten(&self, url: &str, rule: &str) -> Option<String> {
        let rules = self.in_section("url", rule).into_iter().rev();
        let (new, old) = rules.filter(|it| url.starts_with(it.1)).max_by_key(|it| it.1.len())?;
        Some(format!("{new}{}", &url[old.len()..]))
    }

    /// Whether `insteadOf` or `pushInsteadOf` makes another URL of it.
    pub fn is_alias(&self, url: &str) -> bool {
        ["insteadof", "pushinsteadof"].iter().any(|rule| self.rewritten(url, rule).is_some())
    }

    /// git reads a relative path from the project's top.
    pub fn anchored(&self, url: &str) -> Result<String> {
        if !url::is_path(url) || url.starts_with(['/', '~']) || self.is_alias(url) {
            return Ok(url.to_owned());
        }
        let top = super::top(&self.project)?.unwrap_or_else(|| self.project.clone());
        Ok(top.join(url).to_string_lossy().into_owned())
    }

    fn fetch_url(&self, url: &str) -> Result<String> {
        self.anchored(&self.rewritten(url, "insteadof").unwrap_or_else(|| url.to_owned()))
    }

    /// Where `git push` sends, for a remote with these `url`s and `pushurl`s. If one of them is
    /// where `git fetch` reads, it comes first.
    pub fn push_urls(&self, urls: &[&str], push_urls: &[&str]) -> Result<Vec<String>> {
        let aliases = urls.iter().filter_map(|url| self.rewritten(url, "pushinsteadof"));
        let aliases = Vec::from_iter(aliases);
        let found: Result<Vec<_>> = if !push_urls.is_empty() {
            push_urls.iter().map(|url| self.fetch_url(url)).collect()
        } else if !aliases.is_empty() {
            aliases.iter().map(|url| self.anchored(url)).collect()
        } else {
            urls.iter().map(|url| self.fetch_url(url)).collect()
        };
        let mut found = found?;
        if let ([_, _, ..], [read, ..]) = (&*found, urls) {
            let read = url::repository(&self.fetch_url(read)?);
            found.sort_by_cached_key(|url| url::repository(url) != read);
        }
        Ok(found)
    }

    /// Whether `url` leads to a repository that one of the project's remotes leads to.
    pub fn is_own_remote(&self, url: &str) -> Result<bool> {
        let repositories = |url: &str| -> Result<Vec<String>> {
            let urls = [self.push_urls(&[url], &[])?, vec![self.fetch_url(url)?]].concat();
            Ok(urls.iter().map(|url| url::repository(url)).collect())
        };
        let wanted = repositories(url)?;
        for (_, own) in ["url", "pushurl"].iter().flat_map(|it| self.in_section("remote", it)) {
            if repositories(own)?.iter().any(|it| wanted.contains(it)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What another repository needs in order to reach a host as the project does. The user's own
    /// settings are among them, since an `includeIf` may apply to the project alone.
    pub fn of_connections(&self) -> Vec<(String, String)> {
        let is_wanted = |it: &&Setting| OF_CONNECTIONS.iter().any(|key| it.key.starts_with(key));
        let wanted = Vec::from_iter(self.settings.iter().filter(is_wanted));
        // That repository reads the user's lists too, and a host refuses a header that comes twice.
        let is_read_twice =
            |it: &&&Setting| !it.is_local && LISTS.iter().any(|end| it.key.ends_with(end));
        let lists = BTreeSet::from_iter(wanted.iter().filter(is_read_twice).map(|it| &it.key));
        let resets = lists.into_iter().map(|key| (key.clone(), String::new()));
        resets.chain(wanted.iter().map(|it| (it.key.clone(), it.value.clone()))).collect()
    }
}
