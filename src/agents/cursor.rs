//! Cursor, as its manual describes it.

use std::path::PathBuf;

use super::data::Data;
use super::need::{MARK, Need};
use super::{Agent, Part, Purpose, Scope, Site};

const RULE: &str = "\
You have a memory that lasts between conversations, in the `memory` tool of the memmount server.
Before you start a task, view /memories with it and read what bears on the task; `memory_search`
finds notes by their words. As you work, write down decisions, preferences and facts that took
effort to find, and correct what is no longer true. Never store secrets. If the tool is not there,
go on without it.
";

pub struct Cursor;

impl Agent for Cursor {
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
        let mut parts = vec![Purpose::Server.part(&folder.join("mcp.json"), entry)];
        if site.scope == Scope::Project {
            let rule = format!("---\nalwaysApply: true\n---\n<!-- {MARK} -->\n{RULE}");
            parts.push(Purpose::Rule.part(&folder.join("rules/memmount.mdc"), Need::File(rule)));
        }
        parts
    }

    fn left_to_do(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Project => "Enable the server in its settings, and allow the two memory tools.",
            Scope::User => {
                "Enable the server in its settings, and allow the two memory tools. No file holds \
                 its user rules, so run `memmount connect cursor` in a project for the rule."
            }
        }
    }
}
