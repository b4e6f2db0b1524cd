//! Qwen Code.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::data::Data;
use super::edit::{JsonExtension, setting};
use super::need::{Need, handoff_parts, keys};
use super::site::{NAME, same_file};
use super::switches::{Switch, When};
use super::{Agent, Dialect, HookEvent, KnownAgent, Part, Purpose, Scope, Site, ToolKind};

const SETTINGS: &str = ".qwen/settings.json";
const SHELL: &str = "run_shell_command";

pub struct Qwen;

impl Agent for Qwen {
    fn about(&self) -> &'static KnownAgent {
        &KnownAgent {
            title: "Qwen Code",
            name: "qwen-code",
            mcp_name: "qwen-cli-mcp-client-memmount",
            command: "qwen",
            program: Some("qwen"),
            installed_at: &["/@qwen-code/qwen-code/cli"],
            marker: "QWEN_CODE",
            id_variable: None,
        }
    }

    fn folder(&self, site: &Site) -> PathBuf {
        site.folder("QWEN_HOME", ".qwen")
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let settings = site.file(SETTINGS, self.folder(site).join("settings.json"));
        let option = |name| Need::Default(keys(&["mcpServers", NAME, name]), Data::True);
        let hook = |event| Purpose::Hook.part(&settings, Need::hook(event, Data::hook_group(site)));
        let tool_hook = |event, group| Purpose::ToolHook.part(&settings, Need::hook(event, group));
        let mut parts = vec![
            Purpose::Server.part(&settings, Need::entry("mcpServers", Data::untyped_server(site))),
            Purpose::Loading.part(&settings, option("alwaysLoadTools")),
            Purpose::Approval.part(&settings, option("trust")),
            hook(HookEvent::SessionStart),
            hook(HookEvent::SubagentStart),
            tool_hook(HookEvent::PreToolUse, Data::matched_hook_group(site, SHELL)),
            tool_hook(HookEvent::PostToolUse, Data::tool_hook_group(site, self.tools())),
        ];
        parts.extend(handoff_parts(
            site,
            &settings,
            HookEvent::FOR_HANDOFF,
            super::HOOKED_MEMORY_TOOL,
        ));
        parts
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("read_file", ToolKind::Read),
            ("write_file", ToolKind::Edit),
            ("edit", ToolKind::Edit),
            (SHELL, ToolKind::Shell),
        ]
    }

    fn dialect(&self, event: &Value) -> Option<&'static dyn Dialect> {
        let is_before_tool = event["hook_event_name"] == json!(HookEvent::PreToolUse);
        (is_before_tool && event.get("tool_call_id").is_some()).then_some(&Self)
    }

    fn switches(&self, site: &Site) -> Vec<Switch> {
        let files = settings_files(site);
        let tool = || When::lists_prefixed_tool("mcp__memmount", "__");
        let server = |at: &[&str], when| Purpose::Server.stopped_by(&files, at, when);
        vec![
            Purpose::Hook.stopped_by(&files, &["disableAllHooks"], When::TRUE),
            Purpose::Approval.stopped_by(&files, &["permissions", "ask"], tool()),
            server(&["permissions", "deny"], tool()),
            server(&["tools", "exclude"], tool()),
            server(&["tools", "disabled"], tool()),
            server(&["mcp", "allowed"], When::lacks_server()),
            server(&["mcp", "excluded"], When::lists_server()),
            server(&["mcpServers", NAME, "includeTools"], When::lacks_bare_tool()),
            server(&["mcpServers", NAME, "excludeTools"], When::lists_bare_tool()),
        ]
    }

    fn left_to_do(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Project => "Run `qwen mcp approve memmount`, and start it at the project's top.",
            Scope::User => "Restart it.",
        }
    }

    fn rejects(&self) -> &'static [JsonExtension] {
        &[JsonExtension::TrailingComma]
    }

    fn loads(&self, site: &Site, mirror: &Path) -> usize {
        let names_others = |file: &PathBuf| setting(file, &["context", "fileName"]).is_some();
        let loads = same_file(&site.project.join("AGENTS.md"), mirror)
            && !settings_files(site).iter().any(names_others);
        if loads { usize::MAX } else { 0 }
    }
}

/// It drops a text that comes before a tool, so there the hook may only decline.
impl Dialect for Qwen {
    fn to_common(&self, event: &mut Value) {
        event["hook_event_name"] = json!(HookEvent::BeforeTool);
        // It tells of its compactions, so none need be looked for.
        event["transcript_path"] = Value::Null;
    }

    fn to_own(&self, reply: Value) -> Value {
        HookEvent::PreToolUse.decline(reply["reason"].as_str().unwrap_or_default())
    }
}

/// The one with the highest precedence first.
fn settings_files(site: &Site) -> [PathBuf; 3] {
    let user = Qwen.folder(site).join("settings.json");
    let system = crate::os::sys::system_settings(["qwen-code", "QwenCode"]);
    [system.join("settings.json"), site.project.join(SETTINGS), user]
}
