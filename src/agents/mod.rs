//! What each agent needs in its settings to use memmount. A file per agent describes that once,
//! and adding, checking and removing all follow the description.

pub mod claude;
mod codex;
mod cursor;
mod data;
mod edit;
mod gemini;
mod need;
mod opencode;
mod site;
mod status;
mod vscode;

use std::path::{Path, PathBuf};

pub use crate::process::AgentName;
pub use edit::Plan;
pub use need::{Part, Purpose, SESSION, SUBAGENT};
pub use site::{Scope, Site};
pub use status::{ConnectionStatus, warnings};

impl AgentName {
    pub fn agent(self) -> &'static dyn Agent {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Opencode => &opencode::Opencode,
            Self::Vscode => &vscode::Vscode,
            Self::Cursor => &cursor::Cursor,
        }
    }

    /// As it is typed on the command line.
    pub fn word(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|it| it.get_name().into()).unwrap_or_default()
    }

    pub fn is_installed(self, site: &Site) -> bool {
        site::find_program(self.about().command).is_some() || self.agent().folder(site).is_dir()
    }
}

pub trait Agent {
    /// Where it keeps the user's own settings.
    fn folder(&self, site: &Site) -> PathBuf;

    /// All that it needs, the server first.
    fn parts(&self, site: &Site) -> Vec<Part>;

    /// What only the user can do, once the parts are there.
    fn left_to_do(&self, scope: Scope) -> &'static str;

    /// What makes it reject a JSON file.
    fn rejects(&self) -> &'static [edit::JsonExtension] {
        &[]
    }

    /// How many leading bytes of `mirror` it is sure to load by itself.
    fn loads(&self, _site: &Site, _mirror: &Path) -> usize {
        0
    }
}

/// Whether some agent has our server in the settings of the site's scope.
pub fn is_any_connected(site: &Site) -> bool {
    AgentName::all().any(|name| status::has_server(name.agent(), site))
}

/// Whether some agent has our server in the user's settings, and none in those of `folder`.
pub fn are_only_connected_for_user(folder: &Path) -> bool {
    let Ok(site) = Site::new(folder, Scope::Project) else { return false };
    let has = |scope| is_any_connected(&site.in_scope(scope));
    // In the home folder, some of the user's files are also the project's.
    has(Scope::User) && (folder == site.home || !has(Scope::Project))
}

/// How many leading bytes of `mirror` the agent of this name loads by itself in `project`. Without
/// a name, the least among the agents that run our hook there.
pub fn loaded_bytes(agent: Option<&str>, project: &Path, mirror: &Path) -> usize {
    let (Ok(site), Ok(found)) = (Site::new(project, Scope::Project), mirror.metadata()) else {
        return 0;
    };
    let meant = |name: &AgentName| match agent {
        Some(agent) => name.about().name == agent,
        None => status::has_hook(name.agent(), &site),
    };
    let loads = AgentName::all().filter(meant).map(|name| name.agent().loads(&site, mirror));
    loads.min().unwrap_or(0).min(found.len() as usize)
}
