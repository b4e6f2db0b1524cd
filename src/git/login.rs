//! The variables by which git logs in. A daemon outlives the session that started it, so commands
//! hand it theirs.

use std::collections::BTreeMap;
use std::fmt;
use std::process::Command;
use std::sync::LazyLock;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// These only prove who the user is, so an agent may hand them over too.
pub const CREDENTIALS: [&str; 7] = [
    "SSH_AUTH_SOCK",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "GIT_USERNAME",
    "GIT_PASSWORD",
    "VSCODE_GIT_IPC_HANDLE",
];
/// These name a program, or decide which host is reached or trusted. Only a person's count.
pub const ROUTES: [&str; 18] = [
    "GIT_ASKPASS",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_SSH_VARIANT",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CERT",
    "GIT_SSL_KEY",
    "KRB5CCNAME",
    "VSCODE_GIT_ASKPASS_MAIN",
    "VSCODE_GIT_ASKPASS_NODE",
    "VSCODE_GIT_ASKPASS_EXTRA_ARGS",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
];
const MAX_KEPT: usize = 3;
const MAX_VALUE: usize = 16 << 10;

/// In the order in which they are tried, each with whether it has ever worked. Older ones stay, so
/// that a command from a shell with no login does not end the syncing.
static KNOWN: LazyLock<Mutex<Vec<(Login, bool)>>> =
    LazyLock::new(|| Mutex::new(vec![(Login::of_this_process(), true)]));

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Login(BTreeMap<String, String>);

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

pub fn variables() -> impl Iterator<Item = &'static str> {
    CREDENTIALS.into_iter().chain(ROUTES)
}

impl Login {
    pub fn of_this_process() -> Self {
        let read = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?));
        // For a variable that is not set, Gemini CLI passes on nothing, or its name.
        let is_set = |(name, value): &(String, String)| {
            !value.is_empty() && value.strip_prefix('$') != Some(name)
        };
        Self(variables().filter_map(read).filter(is_set).collect())
    }

    /// Has this process try it first from now on.
    pub fn adopt(mut self, is_from_agent: bool) {
        self.0.retain(|name, value| {
            let is_allowed = CREDENTIALS.contains(&name.as_str())
                || (!is_from_agent && ROUTES.contains(&name.as_str()));
            is_allowed && value.len() <= MAX_VALUE && !value.contains('\0')
        });
        let mut known = KNOWN.lock();
        if let Some((current, _)) = known.first().filter(|_| is_from_agent) {
            self.0 = current.0.clone().into_iter().chain(self.0).collect();
        }
        let has_worked = known.iter().any(|(login, has_worked)| *has_worked && *login == self);
        known.retain(|(login, has_worked)| *has_worked && *login != self);
        known.insert(0, (self, has_worked));
        known.truncate(MAX_KEPT);
    }

    pub(super) fn known() -> Vec<Self> {
        KNOWN.lock().iter().map(|(login, _)| login.clone()).collect()
    }

    /// It takes the place before those that have `failed`, but not before one that came meanwhile.
    pub(super) fn note_success(&self, failed: &[Self]) {
        let mut known = KNOWN.lock();
        for (login, has_worked) in known.iter_mut() {
            *has_worked |= login == self;
        }
        known.sort_by_key(|(login, _)| failed.contains(login));
    }

    pub(super) fn apply(&self, command: &mut Command) {
        for name in variables() {
            command.env_remove(name);
        }
        command.envs(&self.0);
    }
}
