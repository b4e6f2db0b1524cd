//! opencode 2 and 1. It has no hooks, so a plugin runs ours.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::data::Data;
use super::edit::setting;
use super::need::{MARK, Need, keys};
use super::site::{NAME, same_file};
use super::switches::{Switch, When, rule_for};
use super::{Agent, HANDOFF_TOOL, KnownAgent, MEMORY_TOOLS, Part, Purpose, Scope, Site, ToolKind};

const PLUGIN: &str = include_str!("opencode.js");
/// Raise it when the plugin changes, so that `connect` replaces the old one.
const PLUGIN_VERSION: u32 = 4;
const PERMISSION: &str = "permission";
const ALLOW: &str = "allow";
/// Version 2's list, which overrides the rules of `permission`.
const PERMISSIONS: &str = "permissions";
/// Before version 1 loads a plugin, it has npm fetch a package. Offline, the retries take 85 s.
const NO_RETRIES: &str = "fetch-retries=0";

pub struct Opencode;

impl Agent for Opencode {
    fn about(&self) -> &'static KnownAgent {
        &KnownAgent {
            title: "opencode",
            name: "opencode",
            mcp_name: "opencode",
            command: "opencode",
            program: Some("opencode"),
            installed_at: &["/opencode2"],
            marker: "OPENCODE",
            id_variable: Some("OPENCODE_PID"),
        }
    }

    fn folder(&self, site: &Site) -> PathBuf {
        site.config_folder().join("opencode")
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let file = config(site);
        let folder = site.file(".opencode", self.folder(site));
        let command = Data::words(&[&site.program, "mcp"]);
        let entry = Data::map([("type", "local".into()), ("command", command)]);
        let mut parts = vec![
            Purpose::Server.part(&file, Need::Entry(keys(server_keys(&file)), entry)),
            Purpose::Hook.part(&folder.join("plugins/memmount.js"), Need::File(plugin(site))),
        ];
        let approvals = approvals(site, &file).into_iter().chain(listed_approvals(site));
        parts.extend(approvals.map(|it| Purpose::Approval.part(&file, it)));
        let npm = Need::File(format!("# {MARK}\n{NO_RETRIES}\n"));
        parts.push(Purpose::Offline.part(&folder.join(".npmrc"), npm));
        // npm reads that file only beside the nearest package.json.
        let package = folder.join("package.json");
        if !package.exists() {
            parts.push(
                Purpose::Boilerplate.part(&package, Need::Default(keys(&["private"]), Data::True)),
            );
        }
        parts
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("read", ToolKind::Read),
            ("edit", ToolKind::Edit),
            ("write", ToolKind::Edit),
            ("bash", ToolKind::Shell),
            ("shell", ToolKind::Shell),
            ("apply_patch", ToolKind::Patch),
            ("patch", ToolKind::Patch),
        ]
    }

    fn switches(&self, site: &Site) -> Vec<Switch> {
        let files = all_configs(site);
        let plugin = When::Lists(vec![format!("-{}", plugin_id(site))]);
        let server = |at: &[&str], when| Purpose::Server.stopped_by(&files, at, when);
        vec![
            Purpose::Hook.stopped_by(&files, &["plugins"], plugin),
            server(&["mcp", NAME, "enabled"], When::FALSE),
            server(&["mcp", "servers", NAME, "disabled"], When::TRUE),
            server(&["tools"], When::Refuses(memory_tools().into())),
            server(&[PERMISSION], When::Refuses(memory_tools().into())),
            server(&[PERMISSIONS], When::Refuses(memory_tools().into())),
        ]
    }

    fn left_to_do(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Project => {
                "Restart it. If version 1 has never been online here, also run `memmount connect \
                 opencode --user`, or it waits for npm at each start."
            }
            Scope::User => "Restart it.",
        }
    }

    fn loads(&self, site: &Site, mirror: &Path) -> usize {
        if same_file(&site.project.join("AGENTS.md"), mirror) { usize::MAX } else { 0 }
    }
}

/// Version 2 refuses a second plugin with the same id.
fn plugin_id(site: &Site) -> &'static str {
    if site.scope == Scope::Project { NAME } else { "memmount.user" }
}

fn plugin(site: &Site) -> String {
    let [memory, ..] = memory_tools();
    let tools = Value::from_iter(Opencode.tools().iter().map(|(name, _)| *name).chain([&*memory]));
    let values = [
        ("ID", plugin_id(site).into()),
        ("TOOLS", tools),
        ("PROGRAM", site.program.as_str().into()),
    ];
    let fill = |code: String, (name, value): (&str, Value)| {
        code.replacen(&format!("{name} = null"), &format!("{name} = {value}"), 1)
    };
    values.into_iter().fold(format!("// {MARK} Version {PLUGIN_VERSION}.\n{PLUGIN}"), fill)
}

/// Version 2 reads both places, and version 1 only the shorter one.
fn server_keys(file: &Path) -> &'static [&'static str] {
    let is_newer = setting(file, &["mcp", NAME]).is_none()
        && setting(file, &["mcp", "servers"]).is_some_and(|it| it.get("type").is_none());
    if is_newer { &["mcp", "servers", NAME] } else { &["mcp", NAME] }
}

fn memory_tools() -> [String; MEMORY_TOOLS.len()] {
    MEMORY_TOOLS.map(|tool| format!("{NAME}_{tool}"))
}

/// Without permission rules it allows every tool. With rules, the last one that matches applies.
fn approvals(site: &Site, file: &Path) -> Vec<Need> {
    let rules = |file: &Path| setting(file, &[PERMISSION]).filter(|rules| rules != ALLOW);
    match setting(file, &[PERMISSION]) {
        Some(Value::String(word)) if word == ALLOW => Vec::new(),
        // A single word for all tools cannot hold a rule for ours. It stays, with a warning.
        Some(Value::String(_)) => vec![Need::Default(keys(&[PERMISSION]), ALLOW.into())],
        _ if configs_in_force(site).any(|it| rules(&it).is_some()) => approvable(site)
            .map(|tool| Need::Default(keys(&[PERMISSION, &tool]), ALLOW.into()))
            .collect(),
        _ => Vec::new(),
    }
}

/// The same for version 2's list.
fn listed_approvals(site: &Site) -> Vec<Need> {
    if !configs_in_force(site).any(|it| setting(&it, &[PERMISSIONS]).is_some()) {
        return Vec::new();
    }
    let approval = |tool| {
        let rule =
            [("action", Data::Text(tool)), ("resource", "*".into()), ("effect", ALLOW.into())];
        Need::Member(keys(&[PERMISSIONS]), Data::map(rule))
    };
    approvable(site).map(approval).collect()
}

/// Our tools, without those that the user has refused by name. A later rule would override that.
fn approvable(site: &Site) -> impl Iterator<Item = String> {
    let lists = |file: PathBuf| [PERMISSION, PERMISSIONS].map(|key| setting(&file, &[key]));
    let lists = Vec::from_iter(configs_in_force(site).flat_map(lists).flatten());
    let handoff = site.handoff.then(|| format!("{NAME}_{HANDOFF_TOOL}"));
    memory_tools().into_iter().chain(handoff).filter(move |tool| {
        let mut rules = lists.iter().filter_map(|rules| rule_for(tool, rules));
        !rules.any(|rule| !rule.is_allowing && rule.pattern != "*")
    })
}

/// The files whose rules apply wherever those of the site's scope do.
fn configs_in_force(site: &Site) -> impl Iterator<Item = PathBuf> {
    configs(site).into_iter().chain(configs(&site.in_scope(Scope::User)))
}

/// The one with the highest precedence first.
fn all_configs(site: &Site) -> Vec<PathBuf> {
    let project = site.in_scope(Scope::Project);
    let inner = Site { project: site.project.join(".opencode"), ..project.clone() };
    [site.in_scope(Scope::User), project, inner].iter().flat_map(configs).rev().collect()
}

/// It reads both, and the second overrides the first.
fn configs(site: &Site) -> [PathBuf; 2] {
    ["opencode.json", "opencode.jsonc"]
        .map(|name| site.file(name, Opencode.folder(site).join(name)))
}

/// The file with our server, or else the one that overrides the other.
fn config(site: &Site) -> PathBuf {
    let [plain, commented] = configs(site);
    if commented.exists() && setting(&plain, server_keys(&plain)).is_none() {
        commented
    } else {
        plain
    }
}
