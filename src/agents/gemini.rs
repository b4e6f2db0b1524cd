//! Gemini CLI.

use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::data::Data;
use super::edit::{JsonExtension, setting};
use super::need::{Need, handoff_parts, keys};
use super::own_notes::OwnNotes;
use super::site::{NAME, same_file};
use super::switches::{Switch, When};
use super::{Agent, HookEvent, KnownAgent, Part, Purpose, Scope, Site, ToolKind};
use crate::git::login::CREDENTIALS;

const SETTINGS: &str = ".gemini/settings.json";
const FILE_NAMES: [&str; 2] = ["context", "fileName"];
/// It always hides git's credentials from a server. In GitHub Actions it hides these variables too.
const LOGIN_PROGRAMS: [&str; 2] = ["GIT_ASKPASS", "GIT_SSH_COMMAND"];
/// What it makes the model say after the summary of a compaction.
const AFTER_SUMMARY: &str = r#""Got it. Thanks for the additional context!""#;

pub struct Gemini;

impl Agent for Gemini {
    fn about(&self) -> &'static KnownAgent {
        &KnownAgent {
            title: "Gemini CLI",
            name: "gemini-cli",
            mcp_name: "gemini-cli-mcp-client",
            command: "gemini",
            program: Some("gemini"),
            installed_at: &["/@google/gemini-cli/dist/"],
            marker: "GEMINI_CLI",
            id_variable: None,
        }
    }

    fn folder(&self, site: &Site) -> PathBuf {
        site.folder("GEMINI_CLI_HOME", "").join(".gemini")
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let settings = site.file(SETTINGS, self.folder(site).join("settings.json"));
        let trust = Need::Default(keys(&["mcpServers", NAME, "trust"]), Data::True);
        let variables = CREDENTIALS.into_iter().chain(LOGIN_PROGRAMS);
        let variables = variables.map(|name| (name.to_owned(), Data::Text(format!("${name}"))));
        let env = Need::Default(keys(&["mcpServers", NAME, "env"]), Data::Map(variables.collect()));
        let tool_hook = |event, group| Purpose::ToolHook.part(&settings, Need::hook(event, group));
        let mut parts = vec![
            Purpose::Server.part(&settings, Need::entry("mcpServers", Data::untyped_server(site))),
            Purpose::Approval.part(&settings, trust),
            Purpose::Variables.part(&settings, env),
            Purpose::Hook
                .part(&settings, Need::hook(HookEvent::SessionStart, Data::hook_group(site))),
            tool_hook(HookEvent::BeforeTool, Data::tool_hook_group(site, self.tools())),
            tool_hook(HookEvent::AfterTool, Data::tool_hook_group(site, self.tools())),
            // With `auto` it comes before every turn, whether a compaction follows or not.
            tool_hook(HookEvent::PreCompress, Data::matched_hook_group(site, "manual")),
        ];
        let events = [HookEvent::BeforeAgent, HookEvent::AfterAgent, HookEvent::AfterTool];
        parts.extend(handoff_parts(site, &settings, events, "mcp_memmount_memory"));
        let names = file_names(site);
        if let Some(mirror) =
            site.project_mirror().filter(|it| !names.iter().any(|name| name == it))
        {
            // The project's list takes the place of the user's, so it must repeat that.
            let items = names.into_iter().chain([mirror.to_owned()]);
            let needs = items.map(|name| Need::Item(keys(&FILE_NAMES), name));
            parts.extend(needs.map(|need| Purpose::Mirror.part(&settings, need)));
        }
        parts
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("read_file", ToolKind::Read),
            ("write_file", ToolKind::Edit),
            ("replace", ToolKind::Edit),
            ("run_shell_command", ToolKind::Shell),
        ]
    }

    fn compactions(&self, event: HookEvent, transcript: &Path) -> Option<usize> {
        use HookEvent::{AfterTool, BeforeAgent, BeforeTool, PreCompress};
        let own = [BeforeAgent, BeforeTool, AfterTool, PreCompress];
        let text = own.contains(&event).then(|| std::fs::read_to_string(transcript))?;
        Some(text.ok()?.matches(AFTER_SUMMARY).count())
    }

    /// Without a terminal, it puts the text of the start's hooks before the prompt.
    fn own_words<'a>(&self, event: HookEvent, prompt: &'a str) -> Option<&'a str> {
        let rest =
            prompt.strip_prefix("<hook_context>").filter(|_| event == HookEvent::BeforeAgent)?;
        Some(rest.split_once("</hook_context>")?.1)
    }

    fn switches(&self, site: &Site) -> Vec<Switch> {
        let user = self.folder(site).join("settings.json");
        let system = crate::os::sys::system_settings(["gemini-cli", "GeminiCli"]);
        let files = [system.join("settings.json"), site.project.join(SETTINGS), user];
        let enablement = [self.folder(site).join("mcp-server-enablement.json")];
        let hook = When::Lists(vec![site.command("hook")]);
        let server = |at: &[&str], when| Purpose::Server.stopped_by(&files, at, when);
        vec![
            Purpose::Hook.stopped_by(&files, &["hooksConfig", "enabled"], When::FALSE),
            Purpose::Hook.stopped_by(&files, &["hooksConfig", "disabled"], hook),
            Purpose::Server.stopped_by(&enablement, &[NAME, "enabled"], When::FALSE),
            server(&["admin", "mcp", "enabled"], When::FALSE),
            server(&["mcp", "allowed"], When::lacks_server()),
            server(&["mcp", "excluded"], When::lists_server()),
            server(&["tools", "exclude"], When::lists_prefixed_tool("mcp_memmount", "_")),
            server(&["mcpServers", NAME, "includeTools"], When::lacks_bare_tool()),
            server(&["mcpServers", NAME, "excludeTools"], When::lists_bare_tool()),
        ]
    }

    fn left_to_do(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Project => "Start it at the project's top, and trust the folder.",
            Scope::User => "Restart it. It starts servers only in folders that you trust.",
        }
    }

    fn own_notes(&self, site: &Site) -> anyhow::Result<Vec<OwnNotes>> {
        let folder = self.folder(site);
        let project = site.project.to_string_lossy();
        let name = setting(&folder.join("projects.json"), &["projects", &project]);
        // Each project's folder also names its project. Older versions named it by a hash.
        let is_marked = |dir: &PathBuf| {
            std::fs::read_to_string(dir.join(".project_root"))
                .is_ok_and(|it| it.trim_end() == project)
        };
        let all = folder.join("tmp");
        let marked = || all.read_dir().ok()?.flatten().map(|it| it.path()).find(is_marked);
        let own = name.and_then(|name| Some(all.join(name.as_str()?))).or_else(marked);
        let own = own.unwrap_or_else(|| all.join(hex::encode(Sha256::digest(&*project))));
        Ok(vec![
            OwnNotes { path: own.join("memory"), scope: Scope::Project },
            OwnNotes { path: folder.join("GEMINI.md"), scope: Scope::User },
        ])
    }

    fn rejects(&self) -> &'static [JsonExtension] {
        &[JsonExtension::TrailingComma, JsonExtension::ByteOrderMark]
    }

    fn loads(&self, site: &Site, mirror: &Path) -> usize {
        let named = file_names(site).iter().any(|name| same_file(&site.project.join(name), mirror));
        if named { usize::MAX } else { 0 }
    }
}

/// The instruction files that it loads now.
fn file_names(site: &Site) -> Vec<String> {
    let files = [site.project.join(SETTINGS), Gemini.folder(site).join("settings.json")];
    match files.iter().find_map(|file| setting(file, &FILE_NAMES)) {
        Some(Value::String(name)) => vec![name],
        Some(Value::Array(names)) => names.iter().flat_map(Value::as_str).map(Into::into).collect(),
        _ => vec!["GEMINI.md".into()],
    }
}
