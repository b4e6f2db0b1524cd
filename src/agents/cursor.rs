//! Cursor, as its manual describes it.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::data::Data;
use super::events::context_in;
use super::need::{MARK, Need, keys};
use super::site::NAME;
use super::switches::{Switch, When};
use super::{Agent, Dialect, HookEvent, KnownAgent, MEMORY_TOOLS, Part, Purpose, Scope, Site};

const SESSION_START: &str = "sessionStart";
const RULE: &str = "\
You have a memory that lasts between conversations, in the `memory` tool of the memmount server.
Before you start a task, view /memories with it and read what bears on the task; `memory_search`
finds notes by their words. As you work, write down decisions, preferences and facts that took
effort to find, and correct what is no longer true. Never store secrets. If the tool is not there,
go on without it.
";

pub struct Cursor;

impl Agent for Cursor {
    fn about(&self) -> &'static KnownAgent {
        &KnownAgent {
            title: "Cursor",
            name: "cursor",
            mcp_name: "cursor-vscode",
            command: "cursor",
            program: Some("cursor-agent"),
            installed_at: &["/cursor-agent/versions/"],
            marker: "CURSOR_AGENT",
            id_variable: None,
        }
    }

    fn folder(&self, site: &Site) -> PathBuf {
        site.home.join(".cursor")
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let folder = site.file(".cursor", self.folder(site));
        // Cursor does not promise to start a server in the project.
        let entry = Need::entry(
            "mcpServers",
            Data::stdio_server(site, &["-C", "${workspaceFolder}", "mcp"]),
        );
        let hooks = folder.join("hooks.json");
        let mut parts = vec![
            Purpose::Server.part(&folder.join("mcp.json"), entry),
            Purpose::Hook.part(&hooks, Need::hook(SESSION_START, Data::hook_handler(site))),
            Purpose::Boilerplate.part(&hooks, Need::Default(keys(&["version"]), Data::Number(1))),
        ];
        if site.scope == Scope::Project {
            let rule = format!("---\nalwaysApply: true\n---\n<!-- {MARK} -->\n{RULE}");
            parts.push(Purpose::Rule.part(&folder.join("rules/memmount.mdc"), Need::File(rule)));
        }
        parts
    }

    fn dialect(&self, event: &Value) -> Option<&'static dyn Dialect> {
        (event["hook_event_name"] == SESSION_START).then_some(&Self)
    }

    fn switches(&self, site: &Site) -> Vec<Switch> {
        let (project, user) = (site.project.join(".cursor"), self.folder(site));
        let servers = [project.join("mcp.json"), user.join("mcp.json")];
        let settings = [project.join("cli.json"), user.join("cli-config.json")];
        let tools = When::Lists(MEMORY_TOOLS.map(|tool| format!("Mcp({NAME}:{tool})")).into());
        vec![
            Purpose::Server.stopped_by(&servers, &["mcpServers", NAME, "disabled"], When::TRUE),
            Purpose::Server.stopped_by(&settings, &["permissions", "deny"], tools),
        ]
    }

    fn left_to_do(&self, _: Scope) -> &'static str {
        "Enable the server in its settings, and allow the memory tools."
    }
}

impl Dialect for Cursor {
    fn to_common(&self, event: &mut Value) {
        event["hook_event_name"] = json!(HookEvent::SessionStart);
        // It runs the user's hooks in ~/.cursor.
        if let Some(root) = event["workspace_roots"].get(0).cloned() {
            event["cwd"] = root;
        }
    }

    fn to_own(&self, reply: Value) -> Value {
        json!({"additional_context": context_in(&reply)})
    }
}
