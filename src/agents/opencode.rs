//! opencode. It has no hooks, so a plugin runs ours.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::edit::setting;
use super::need::{Data, MARK, Need, keys};
use super::site::{NAME, same_file};
use super::{About, Agent, Part, Purpose, Scope, Site};

const PLUGIN: &str = include_str!("opencode.js");
const TOOLS: [&str; 2] = ["memmount_memory", "memmount_memory_search"];

pub struct Opencode;

impl Agent for Opencode {
    fn about(&self) -> About {
        About { title: "opencode", actor: "opencode", program: "opencode" }
    }

    fn folder(&self, site: &Site) -> PathBuf {
        site.config_folder().join("opencode")
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let file = config(site);
        let plugin = site.file(".opencode", self.folder(site)).join("plugins/memmount.js");
        let command = Data::words(&[&site.program, "mcp"]);
        let entry = Data::map([("type", "local".into()), ("command", command)]);
        let program = Value::from(site.program.as_str()).to_string();
        let code = format!("// {MARK}\n{}", PLUGIN.replacen("\"memmount\"", &program, 1));
        let mut parts = vec![
            Purpose::Server.part(&file, Need::entry("mcp", entry)),
            Purpose::Hook.part(&plugin, Need::File(code)),
        ];
        // It asks for nothing unless there are rules, and then the last one that matches counts.
        let files = [file.clone(), config(&site.in_scope(Scope::User))];
        if files.iter().find_map(|it| setting(it, &["permission"])).is_some_and(|it| it.is_object())
        {
            let needs =
                TOOLS.map(|tool| Need::Default(keys(&["permission", tool]), "allow".into()));
            parts.extend(needs.map(|need| Purpose::Approval.part(&file, need)));
        }
        parts
    }

    fn left_to_do(&self, _: Scope) -> &'static str {
        "Restart it. With a plugin it first fetches a package from npm; to start fast offline, set \
         npm_config_fetch_retries=0."
    }

    fn loads(&self, site: &Site, mirror: &Path) -> usize {
        if same_file(&site.project.join("AGENTS.md"), mirror) { usize::MAX } else { 0 }
    }
}

/// It reads both names. This is the one with our server, or else the one that has the last word.
fn config(site: &Site) -> PathBuf {
    let plain = site.file("opencode.json", Opencode.folder(site).join("opencode.json"));
    let commented = plain.with_extension("jsonc");
    if commented.exists() && setting(&plain, &["mcp", NAME]).is_none() { commented } else { plain }
}
