//! The one list of the agents that we know, and the signs by which each is told.

use std::path::Path;

/// `connect` takes these, and each must have its signs below and its settings in `agents/`.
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
}

impl AgentName {
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as clap::ValueEnum>::value_variants().iter().copied()
    }

    pub fn about(self) -> &'static KnownAgent {
        match self {
            Self::Claude => &CLAUDE_CODE,
            Self::Codex => &CODEX,
            Self::Gemini => &GEMINI_CLI,
            Self::Opencode => &OPENCODE,
            Self::Vscode => &VSCODE,
            Self::Cursor => &CURSOR,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct KnownAgent {
    pub title: &'static str,
    /// Its one name in the history.
    pub name: &'static str,
    /// What it calls itself over MCP. Older histories hold this name.
    mcp_name: &'static str,
    /// What the user types to start it.
    pub command: &'static str,
    /// The program that works for the model alone. An editor's own processes work for a person too.
    program: Option<&'static str>,
    /// Parts of the paths that this is installed at under other names.
    installed_at: &'static [&'static str],
    /// The variable that it sets in its shells. It must never be set in a person's own terminal.
    pub marker: &'static str,
    /// The variable in which it tells them its process id.
    pub id_variable: Option<&'static str>,
}

const CLAUDE_CODE: KnownAgent = KnownAgent {
    title: "Claude Code",
    name: "claude-code",
    mcp_name: "claude-code",
    command: "claude",
    program: Some("claude"),
    installed_at: &["/@anthropic-ai/claude-code/cli.js", "/claude/versions/"],
    marker: "CLAUDECODE",
    id_variable: Some("CLAUDE_PID"),
};

const CODEX: KnownAgent = KnownAgent {
    title: "Codex",
    name: "codex",
    mcp_name: "codex-mcp-client",
    command: "codex",
    program: Some("codex"),
    installed_at: &["/codex-x86_64-", "/codex-aarch64-", "/codex-linux-sandbox"],
    marker: "CODEX_THREAD_ID",
    id_variable: None,
};

const GEMINI_CLI: KnownAgent = KnownAgent {
    title: "Gemini CLI",
    name: "gemini-cli",
    mcp_name: "gemini-cli-mcp-client",
    command: "gemini",
    program: Some("gemini"),
    installed_at: &["/@google/gemini-cli/dist/"],
    marker: "GEMINI_CLI",
    id_variable: None,
};

const OPENCODE: KnownAgent = KnownAgent {
    title: "opencode",
    name: "opencode",
    mcp_name: "opencode",
    command: "opencode",
    program: Some("opencode"),
    installed_at: &[],
    marker: "OPENCODE",
    id_variable: Some("OPENCODE_PID"),
};

const VSCODE: KnownAgent = KnownAgent {
    title: "VS Code",
    name: "vscode",
    mcp_name: "Visual Studio Code",
    command: "code",
    program: None,
    installed_at: &[],
    marker: "COPILOT_AGENT",
    id_variable: None,
};

const CURSOR: KnownAgent = KnownAgent {
    title: "Cursor",
    name: "cursor",
    mcp_name: "cursor-vscode",
    command: "cursor",
    program: Some("cursor-agent"),
    installed_at: &["/cursor-agent/versions/"],
    marker: "CURSOR_AGENT",
    id_variable: None,
};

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
