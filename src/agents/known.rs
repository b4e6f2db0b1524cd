//! The names of an agent, and the signs by which its processes are told.

use std::path::Path;

use super::AgentName;

#[derive(Debug, PartialEq, Eq)]
pub struct KnownAgent {
    pub title: &'static str,
    /// Its one name in the history.
    pub name: &'static str,
    /// What it calls itself over MCP. Older histories hold this name.
    pub(super) mcp_name: &'static str,
    /// What the user types to start it.
    pub command: &'static str,
    /// The program that works for the model alone. An editor's own processes work for a person too.
    pub(super) program: Option<&'static str>,
    /// Parts of the paths that this is installed at under other names.
    pub(super) installed_at: &'static [&'static str],
    /// The variable that it sets in its shells. It must never be set in a person's own terminal.
    pub marker: &'static str,
    /// The variable in which it tells them its process id.
    pub id_variable: Option<&'static str>,
}

impl KnownAgent {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        AgentName::all().map(AgentName::about)
    }

    /// The agent that a program or script is, by its name or path.
    pub fn at(program: &str) -> Option<&'static Self> {
        let file = Path::new(program).file_name()?.to_str()?.trim_start_matches('.');
        let command = file.strip_suffix(".exe").or(file.strip_suffix(".js")).unwrap_or(file);
        let path = format!("/{program}");
        Self::all().find(|agent| {
            agent.program == Some(command)
                || agent.installed_at.iter().any(|part| path.contains(part))
        })
    }
}

/// The one name of an agent that has several. Any other name stays as it is.
pub fn usual_name(name: &str) -> &str {
    KnownAgent::all().find(|agent| agent.mcp_name == name).map_or(name, |agent| agent.name)
}

/// Whether changes with this actor are a known agent's.
pub fn is_agent_name(actor: &str) -> bool {
    KnownAgent::all().any(|agent| agent.name == usual_name(actor))
}

/// The variables that make a process count as an agent's.
pub fn markers() -> impl Iterator<Item = &'static str> {
    KnownAgent::all().map(|agent| agent.marker)
}
