//! Copilot CLI. VS Code's agent has the same runtime, and so the same dialect.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::data::Data;
use super::events::context_in;
use super::need::{Need, handoff_parts, keys};
use super::site::{NAME, same_file};
use super::switches::{Switch, When};
use super::{
    Agent, Dialect, HookEvent, KnownAgent, MEMORY_TOOLS, Part, Purpose, Scope, Site, ToolKind,
};

const SERVERS: &str = ".github/mcp.json";
/// Where this exists, it is read in place of [`SERVERS`]. Claude Code reads it too.
const SHARED_SERVERS: &str = ".mcp.json";
/// `memmount.json` beside it is VS Code's.
const HOOKS: &str = "hooks/memmount-copilot.json";
/// No setting approves a tool, but a hook for this event can.
const PERMISSION_REQUEST: &str = "permissionRequest";
const PROJECT_SETTINGS: [&str; 4] = [
    ".github/copilot/settings.local.json",
    ".github/copilot/settings.json",
    ".claude/settings.local.json",
    ".claude/settings.json",
];

pub struct Copilot;

impl Agent for Copilot {
    fn about(&self) -> &'static KnownAgent {
        &KnownAgent {
            title: "Copilot CLI",
            name: "copilot-cli",
            mcp_name: "copilot-cli",
            command: "copilot",
            program: Some("copilot"),
            installed_at: &["/@github/copilot/"],
            marker: "COPILOT_CLI",
            id_variable: None,
        }
    }

    fn folder(&self, site: &Site) -> PathBuf {
        site.folder("COPILOT_HOME", ".copilot")
    }

    fn has_settings(&self, site: &Site) -> bool {
        // VS Code keeps the user's hooks there too.
        let names = |it: std::fs::ReadDir| Vec::from_iter(it.flatten().map(|it| it.file_name()));
        self.folder(site).read_dir().is_ok_and(|entries| names(entries) != ["hooks"])
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let servers = site.file(SERVERS, self.folder(site).join("mcp-config.json"));
        let hooks = site.file(".github", self.folder(site)).join(HOOKS);
        let at_once = Need::Default(keys(&["mcpServers", NAME, "deferTools"]), "never".into());
        let approve = Data::matched_hook_group(site, &memory_tools().join("|"));
        let for_tools = Data::unfailing_tool_hook_group(site, self.tools());
        let on = |event| Need::hook(event, Data::hook_handler(site));
        let entry = Need::entry("mcpServers", Data::stdio_server(site, &["mcp"]));
        let shared = site.project.join(SHARED_SERVERS);
        let mut parts = vec![
            Purpose::Server.part(&servers, entry.clone()),
            Purpose::Loading.part(&servers, at_once),
            Purpose::Approval.part(&hooks, Need::hook(PERMISSION_REQUEST, approve)),
            Purpose::Hook.part(&hooks, on(HookEvent::SessionStart)),
            Purpose::Hook.part(&hooks, on(HookEvent::SubagentStart)),
            Purpose::ToolHook.part(&hooks, Need::hook(HookEvent::PreToolUse, for_tools)),
            Purpose::ToolHook.part(&hooks, on(HookEvent::PreCompact)),
        ];
        parts.extend(handoff_parts(site, &hooks, HookEvent::FOR_HANDOFF, "memmount-memory"));
        if site.scope == Scope::Project && shared.exists() {
            parts.push(Purpose::Server.part(&shared, entry));
        }
        parts
    }

    /// Its hooks see them under Claude Code's names.
    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("Read", ToolKind::Read),
            ("Edit", ToolKind::Edit),
            ("Write", ToolKind::Edit),
            ("Bash", ToolKind::Shell),
        ]
    }

    /// Only Copilot sends `timestamp` without `transcript_path`.
    fn dialect(&self, event: &Value) -> Option<&'static dyn Dialect> {
        let is_own = event.get("timestamp").is_some() && event.get("transcript_path").is_none();
        is_own.then_some(&Self)
    }

    fn switches(&self, site: &Site) -> Vec<Switch> {
        let folder = self.folder(site);
        let own = ["settings.json", "config.json"].map(|name| folder.join(name));
        let files = [&PROJECT_SETTINGS.map(|name| site.project.join(name))[..], &own].concat();
        let servers = [
            site.project.join(SHARED_SERVERS),
            site.project.join(SERVERS),
            folder.join("mcp-config.json"),
        ];
        let tools = ["mcpServers", NAME, "tools"];
        vec![
            Purpose::Hook.stopped_by(&files, &["disableAllHooks"], When::TRUE),
            Purpose::Server.stopped_by(&files, &["disabledMcpServers"], When::lists_server()),
            Purpose::Server.stopped_by(&servers, &tools, When::lacks_bare_tool()),
        ]
    }

    fn left_to_do(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Project => "Start `copilot` here, and trust the folder.",
            Scope::User => "Restart it.",
        }
    }

    fn loads(&self, site: &Site, mirror: &Path) -> usize {
        if same_file(&site.project.join("AGENTS.md"), mirror) { usize::MAX } else { 0 }
    }
}

impl Dialect for Copilot {
    /// It checks the tool's name itself, since some clients ignore a hook's matcher.
    fn own_reply(&self, event: &Value, arguments: fn() -> Vec<String>) -> Option<Value> {
        let tool = event["toolName"].as_str()?.strip_prefix(NAME)?.strip_prefix('/')?;
        let is_asked = event["hookName"] == PERMISSION_REQUEST && MEMORY_TOOLS.contains(&tool);
        (is_asked && !is_denied(tool, &arguments())).then(|| json!({"behavior": "allow"}))
    }

    fn to_common(&self, event: &mut Value) {
        // This event alone comes without its name, and with other keys.
        if event.get("hook_event_name").is_none() && event.get("agentName").is_some() {
            event["hook_event_name"] = json!(HookEvent::SubagentStart);
            event["session_id"] = event["sessionId"].take();
        }
    }

    /// Except before a tool, it looks only at the top of the reply. Codex rejects a reply
    /// with that key, so the common form lacks it.
    fn to_own(&self, mut reply: Value) -> Value {
        let at_top = reply["hookSpecificOutput"]["hookEventName"] != json!(HookEvent::PreToolUse);
        if let Some(text) = context_in(&reply).filter(|_| at_top) {
            reply["additionalContext"] = text.into();
        }
        reply
    }
}

/// Whether the user has refused `tool` with `--deny-tool`. Copilot would put our approval above that.
fn is_denied(tool: &str, arguments: &[String]) -> bool {
    let options = arguments.chunk_by(|_, next| !next.starts_with('-'));
    let denials = options.filter(|words| words[0].split('=').next() == Some("--deny-tool"));
    let mut patterns = denials.flatten().flat_map(|word| word.split(['=', ',']));
    patterns.any(|it| {
        let rest = it.trim().strip_prefix(NAME).map(|rest| rest.trim_matches(['(', ')']));
        rest.is_some_and(|named| ["", "*", tool].contains(&named))
    })
}

fn memory_tools() -> [String; MEMORY_TOOLS.len()] {
    MEMORY_TOOLS.map(|tool| format!("{NAME}/{tool}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_counts_in_each_form_and_only_for_its_tool() {
        for (line, denies) in [
            ("--deny-tool memmount", true),
            ("-p hi --deny-tool=memmount(memory)", true),
            ("--deny-tool write memmount(*) -p hi", true),
            ("--deny-tool url --deny-tool write,memmount(memory)", true),
            ("--deny-tool memmount(memory_view)", false),
            ("--deny-tool shell(memmount) --allow-tool memmount", false),
            ("--deny-tool memmount-other(memory)", false),
        ] {
            let arguments = Vec::from_iter(line.split(' ').map(str::to_owned));
            assert_eq!(is_denied("memory", &arguments), denies, "{line}");
        }
    }
}
