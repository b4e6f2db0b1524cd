//! opencode. It has no hooks, so a plugin runs ours.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::data::Data;
use super::edit::setting;
use super::need::{MARK, Need, keys};
use super::site::{NAME, same_file};
use super::{Agent, Part, Purpose, Scope, Site, ToolKind};

const PLUGIN: &str = include_str!("opencode.js");
/// Raise it when the plugin changes, so that `connect` replaces the old one.
const PLUGIN_VERSION: u32 = 2;
const PERMISSION: &str = "permission";
const ALLOW: &str = "allow";
const TOOLS: [&str; 2] = ["memmount_memory", "memmount_memory_search"];

pub struct Opencode;

impl Agent for Opencode {
    fn folder(&self, site: &Site) -> PathBuf {
        site.config_folder().join("opencode")
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let file = config(site);
        let plugin = site.file(".opencode", self.folder(site)).join("plugins/memmount.js");
        let command = Data::words(&[&site.program, "mcp"]);
        let entry = Data::map([("type", "local".into()), ("command", command)]);
        let program = Value::from(site.program.as_str()).to_string();
        let tools = Value::from_iter(self.tools().iter().map(|(name, _)| *name)).to_string();
        let code = PLUGIN.replacen("[]", &tools, 1).replacen("\"memmount\"", &program, 1);
        let code = format!("// {MARK} Version {PLUGIN_VERSION}.\n{code}");
        let mut parts = vec![
            Purpose::Server.part(&file, Need::entry("mcp", entry)),
            Purpose::Hook.part(&plugin, Need::File(code)),
        ];
        parts
            .extend(approvals(site, &file).into_iter().map(|it| Purpose::Approval.part(&file, it)));
        parts
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("read", ToolKind::File),
            ("edit", ToolKind::File),
            ("write", ToolKind::File),
            ("bash", ToolKind::Shell),
            ("apply_patch", ToolKind::Patch),
            ("patch", ToolKind::Patch),
        ]
    }

    fn left_to_do(&self, _: Scope) -> &'static str {
        "Restart it. With a plugin it first fetches a package from npm; to start fast offline, set \
         npm_config_fetch_retries=0."
    }

    fn loads(&self, site: &Site, mirror: &Path) -> usize {
        if same_file(&site.project.join("AGENTS.md"), mirror) { usize::MAX } else { 0 }
    }
}

/// Without permission rules it allows every tool. With rules, the last one that matches applies.
fn approvals(site: &Site, file: &Path) -> Vec<Need> {
    let rules = |file: &Path| setting(file, &[PERMISSION]).filter(|rules| rules != ALLOW);
    let mut files = configs(site).into_iter().chain(configs(&site.in_scope(Scope::User)));
    match setting(file, &[PERMISSION]) {
        Some(Value::String(word)) if word == ALLOW => Vec::new(),
        // A single word for all tools cannot hold a rule for ours. It stays, with a warning.
        Some(Value::String(_)) => vec![Need::Default(keys(&[PERMISSION]), ALLOW.into())],
        _ if files.any(|it| rules(&it).is_some()) => {
            TOOLS.map(|tool| Need::Default(keys(&[PERMISSION, tool]), ALLOW.into())).into()
        }
        _ => Vec::new(),
    }
}

/// It reads both, and the second overrides the first.
fn configs(site: &Site) -> [PathBuf; 2] {
    ["opencode.json", "opencode.jsonc"]
        .map(|name| site.file(name, Opencode.folder(site).join(name)))
}

/// The file with our server, or else the one that overrides the other.
fn config(site: &Site) -> PathBuf {
    let [plain, commented] = configs(site);
    if commented.exists() && setting(&plain, &["mcp", NAME]).is_none() { commented } else { plain }
}
