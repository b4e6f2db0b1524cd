//! What each agent needs in its settings to use memmount. A file per agent describes that once,
//! and adding, checking and removing all follow the description.

mod calls;
pub mod claude;
mod codex;
mod cursor;
mod data;
mod edit;
mod events;
mod gemini;
mod need;
mod opencode;
mod own_notes;
mod site;
mod status;
mod vscode;

use std::path::{Path, PathBuf};

pub use crate::process::AgentName;
use calls::ToolKind;
pub use calls::Touched;
pub use edit::Plan;
pub use events::{HookEvent, Moment};
pub use need::{Part, Purpose};
pub use own_notes::OwnNotes;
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

    /// Where it keeps notes of its own.
    fn own_notes(&self, _site: &Site) -> anyhow::Result<Vec<OwnNotes>> {
        Ok(Vec::new())
    }

    /// What makes it reject a JSON file.
    fn rejects(&self) -> &'static [edit::JsonExtension] {
        &[]
    }

    /// How many leading bytes of `mirror` it is sure to load by itself.
    fn loads(&self, _site: &Site, _mirror: &Path) -> usize {
        0
    }

    /// How much of `MEMORY.md` it loads by itself, if it keeps its own notes in `folder`.
    fn loads_overview(&self, _site: &Site, _folder: &Path) -> Option<Limit> {
        None
    }

    /// Its tools that the tool hooks are for.
    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[]
    }
}

pub struct Limit {
    pub bytes: usize,
    pub lines: usize,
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

/// The agent of this name. Without a name, all that run our hook at `site`.
fn meant(agent: Option<&str>, site: &Site) -> Vec<&'static dyn Agent> {
    let is_meant = |name: &AgentName| match agent {
        Some(agent) => name.about().name == agent,
        None => status::has_hook(name.agent(), site),
    };
    AgentName::all().filter(is_meant).map(AgentName::agent).collect()
}

/// How many leading bytes of `mirror` the agent is sure to load by itself in `project`.
pub fn loaded_bytes(agent: Option<&str>, project: &Path, mirror: &Path) -> usize {
    let (Ok(site), Ok(found)) = (Site::new(project, Scope::Project), mirror.metadata()) else {
        return 0;
    };
    let loads = meant(agent, &site).into_iter().map(|agent| agent.loads(&site, mirror));
    loads.min().unwrap_or(0).min(found.len() as usize)
}

/// How much of the `MEMORY.md` in `folder` it is sure to load, if any.
pub fn overview_limit(agent: Option<&str>, project: &Path, folder: &Path) -> Option<Limit> {
    let site = Site::new(project, Scope::Project).ok()?;
    match meant(agent, &site)[..] {
        [agent] => agent.loads_overview(&site, folder),
        _ => None,
    }
}
