//! The agents that we know. A file per agent says how its processes are told, what it needs in its
//! settings, and how its hooks differ. Adding, checking and removing all follow that description.

mod calls;
pub mod claude;
mod codex;
mod copilot;
mod cursor;
mod data;
mod edit;
mod events;
mod gemini;
mod known;
mod need;
mod opencode;
mod own_notes;
mod qwen;
mod site;
mod status;
mod switches;
mod vscode;

use std::path::{Path, PathBuf};

use serde_json::Value;

use calls::ToolKind;
pub use calls::{Touched, written_memory};
pub use edit::Plan;
pub use events::{Dialect, HookEvent, Moment};
pub use known::{KnownAgent, is_agent_name, markers, usual_name};
pub use need::{Part, Purpose};
pub use own_notes::OwnNotes;
pub use site::{Scope, Site};
pub use status::{
    ConnectionStatus, has_several_hooks, is_hooked_at, leaves_trails, removable, warnings,
};
use switches::Switch;

/// The tools of our MCP server, for settings that name each.
const MEMORY_TOOLS: [&str; 3] = ["memory", "memory_search", "memory_view"];
/// The first of them, as most agents name it to a hook.
const HOOKED_MEMORY_TOOL: &str = "mcp__memmount__memory";
/// The server has it only where handoff is on.
pub const HANDOFF_TOOL: &str = "memory_handoff";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum AgentName {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
    /// Gemini CLI
    Gemini,
    /// opencode
    Opencode,
    /// VS Code
    Vscode,
    /// Cursor
    Cursor,
    /// Copilot CLI
    Copilot,
    /// Qwen Code
    Qwen,
}

impl AgentName {
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as clap::ValueEnum>::value_variants().iter().copied()
    }

    pub fn agent(self) -> &'static dyn Agent {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::Opencode => &opencode::Opencode,
            Self::Vscode => &vscode::Vscode,
            Self::Cursor => &cursor::Cursor,
            Self::Copilot => &copilot::Copilot,
            Self::Qwen => &qwen::Qwen,
        }
    }

    pub fn about(self) -> &'static KnownAgent {
        self.agent().about()
    }

    /// As it is typed on the command line.
    pub fn word(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|it| it.get_name().into()).unwrap_or_default()
    }

    pub fn is_installed(self, site: &Site) -> bool {
        site::find_program(self.about().command).is_some() || self.agent().has_settings(site)
    }
}

pub trait Agent {
    fn about(&self) -> &'static KnownAgent;

    /// Where it keeps the user's own settings.
    fn folder(&self, site: &Site) -> PathBuf;

    /// Whether the user's files show that it is in use.
    fn has_settings(&self, site: &Site) -> bool {
        self.folder(site).is_dir()
    }

    /// All that it needs, the server first.
    fn parts(&self, site: &Site) -> Vec<Part>;

    /// What only the user can do, once the parts are there.
    fn left_to_do(&self, scope: Scope) -> &'static str;

    /// The settings by which a user keeps the parts from working.
    fn switches(&self, site: &Site) -> Vec<Switch>;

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

    /// The user's own words in the prompt of `event`, if that is its own and it adds to them.
    fn own_words<'a>(&self, _event: HookEvent, _prompt: &'a str) -> Option<&'a str> {
        None
    }

    /// Its dialect, if it has one and `event` is in that.
    fn dialect(&self, _event: &Value) -> Option<&'static dyn Dialect> {
        None
    }

    /// How many compactions its `transcript` shows, if `event` is its own and no event tells of them.
    fn compactions(&self, _event: HookEvent, _transcript: &Path) -> Option<usize> {
        None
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
