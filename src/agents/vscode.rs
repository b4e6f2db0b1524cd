//! VS Code, as its manual describes it.

use std::path::PathBuf;

use super::data::Data;
use super::need::Need;
use super::{Agent, HookEvent, Part, Purpose, Scope, Site};

pub struct Vscode;

impl Agent for Vscode {
    fn folder(&self, site: &Site) -> PathBuf {
        site.config_folder().join("Code/User")
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let servers = site.file(".vscode/mcp.json", self.folder(site).join("mcp.json"));
        let hooks = site.file(".github", site.home.join(".copilot")).join("hooks/memmount.json");
        // Only a project's own server is sure to start in the project.
        let args: &[&str] = match site.scope {
            Scope::Project => &["mcp"],
            Scope::User => &["-C", "${workspaceFolder}", "mcp"],
        };
        vec![
            Purpose::Server.part(&servers, Need::entry("servers", Data::stdio_server(site, args))),
            Purpose::Hook
                .part(&hooks, Need::hook(HookEvent::SessionStart, Data::hook_handler(site))),
            Purpose::Hook
                .part(&hooks, Need::hook(HookEvent::SubagentStart, Data::hook_handler(site))),
        ]
    }

    fn left_to_do(&self, _: Scope) -> &'static str {
        "Reload its window, trust the server, and allow the two memory tools when it asks."
    }
}
