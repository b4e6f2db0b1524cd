//! The agents that we know, and the signs by which each is told.

use std::path::Path;

#[derive(Debug, PartialEq, Eq)]
pub struct KnownAgent {
    /// Its one name in the history.
    pub name: &'static str,
    /// What it calls itself over MCP. Older histories hold this name.
    mcp_name: &'static str,
    /// What the user types to start it.
    pub command: &'static str,
    /// Parts of the paths that it is installed at under other names than its command.
    installed_at: &'static [&'static str],
    /// The variable that it sets in its shells.
    pub marker: &'static str,
    /// The variable in which it tells them its process id.
    pub id_variable: Option<&'static str>,
}

pub const CLAUDE_CODE: KnownAgent = KnownAgent {
    name: "claude-code",
    mcp_name: "claude-code",
    command: "claude",
    installed_at: &["/@anthropic-ai/claude-code/cli.js", "/claude/versions/"],
    marker: "CLAUDECODE",
    id_variable: Some("CLAUDE_PID"),
};

pub const CODEX: KnownAgent = KnownAgent {
    name: "codex",
    mcp_name: "codex-mcp-client",
    command: "codex",
    installed_at: &["/codex-x86_64-", "/codex-aarch64-", "/codex-linux-sandbox"],
    marker: "CODEX_THREAD_ID",
    id_variable: None,
};

pub const GEMINI_CLI: KnownAgent = KnownAgent {
    name: "gemini-cli",
    mcp_name: "gemini-cli-mcp-client",
    command: "gemini",
    installed_at: &["/@google/gemini-cli/dist/"],
    marker: "GEMINI_CLI",
    id_variable: None,
};

pub const OPENCODE: KnownAgent = KnownAgent {
    name: "opencode",
    mcp_name: "opencode",
    command: "opencode",
    installed_at: &[],
    marker: "OPENCODE",
    id_variable: Some("OPENCODE_PID"),
};

pub static AGENTS: [KnownAgent; 4] = [CLAUDE_CODE, CODEX, GEMINI_CLI, OPENCODE];

impl KnownAgent {
    /// The agent that a program or script is, by its name or path.
    pub fn at(program: &str) -> Option<&'static Self> {
        let file = Path::new(program).file_name()?.to_str()?.trim_start_matches('.');
        let command = file.strip_suffix(".exe").or(file.strip_suffix(".js")).unwrap_or(file);
        let path = format!("/{program}");
        AGENTS.iter().find(|agent| {
            agent.command == command || agent.installed_at.iter().any(|part| path.contains(part))
        })
    }
}

/// The one name of an agent that has several. Any other name stays as it is.
pub fn usual_name(name: &str) -> &str {
    AGENTS.iter().find(|agent| agent.mcp_name == name).map_or(name, |agent| agent.name)
}

/// The variables that make a process count as an agent's.
pub fn markers() -> impl Iterator<Item = &'static str> {
    AGENTS.iter().map(|agent| agent.marker)
}
