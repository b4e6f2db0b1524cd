//! `memmount connect`

mod formats;

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context as _, anyhow};

use super::{Context, output};
use crate::places;
use formats::Server;

/// Add memmount to an agent's MCP config in this project
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount connect claude")]
pub struct Connect {
    /// The agent
    client: Client,
    /// Only show the file as it would be
    #[arg(long)]
    print: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Client {
    /// Claude Code: .mcp.json
    Claude,
    /// VS Code: .vscode/mcp.json
    Vscode,
    /// Cursor: .cursor/mcp.json
    Cursor,
    /// Gemini CLI: .gemini/settings.json
    Gemini,
    /// Codex, in a project that it trusts: .codex/config.toml
    Codex,
}

impl Client {
    fn config(self, command: &str) -> (&'static str, Server<'_>) {
        let server = Server { key: "mcpServers", typed: true, command, args: &["mcp"] };
        match self {
            Self::Claude => (".mcp.json", server),
            Self::Vscode => (".vscode/mcp.json", Server { key: "servers", ..server }),
            // Cursor does not promise to start a server in the project.
            Self::Cursor => (
                ".cursor/mcp.json",
                Server { args: &["-C", "${workspaceFolder}", "mcp"], ..server },
            ),
            Self::Gemini => (".gemini/settings.json", Server { typed: false, ..server }),
            Self::Codex => (".codex/config.toml", Server { key: "mcp_servers", ..server }),
        }
    }
}

/// The bare name if that finds this program, since teammates share the config.
fn command() -> anyhow::Result<String> {
    let (own, path) = (std::env::current_exe()?, std::env::var_os("PATH").unwrap_or_default());
    let found =
        std::env::split_paths(&path).find_map(|dir| dir.join("memmount").canonicalize().ok());
    Ok(if found.as_ref() == Some(&own) { "memmount".into() } else { own.display().to_string() })
}

impl Connect {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let command = command()?;
        let (name, server) = self.client.config(&command);
        let path = places::resolved(&context.workspace.path(name))?;
        let old = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text.with_context(|| format!("cannot read {name} as UTF-8 text"))?,
        };
        let add =
            if self.client == Client::Codex { Server::add_to_toml } else { Server::add_to_json };
        let body = old.trim_start_matches('\u{feff}');
        let added = add(&server, &body.replace("\r\n", "\n")).map_err(|error| {
            anyhow!("{name} was left alone, because it cannot be read: {error}\nMend it, and run this again.")
        })?;
        let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let new = added
            .map(|text| [&old[..old.len() - body.len()], &text.replace('\n', newline)].concat());
        match (new, self.print) {
            (new, true) => output::bytes(new.unwrap_or(old).as_bytes()),
            (None, false) => output::line(format_args!("{name} has memmount already.")),
            (Some(new), false) => {
                let mode = path.metadata().map_or(0o644, |found| found.mode());
                places::replace(&path, new.as_bytes(), mode)?;
                output::line(format_args!(
                    "Added memmount to {name}. Restart the agent, and approve the server if it asks."
                ))
            }
        }
    }
}
