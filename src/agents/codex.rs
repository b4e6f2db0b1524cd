//! Codex.

use std::path::{Path, PathBuf};

use super::data::Data;
use super::edit::{JsonExtension, setting};
use super::need::{Need, handoff_parts, keys};
use super::own_notes::OwnNotes;
use super::site::{NAME, same_file};
use super::switches::{Switch, When};
use super::{Agent, HookEvent, KnownAgent, Part, Purpose, Scope, Site, ToolKind};
use crate::git::login;
use crate::journal::postgres::URL_VARIABLE;
use crate::keys::PASSPHRASE_VARIABLE;

const CONFIG: &str = ".codex/config.toml";
const SERVERS: &str = "mcp_servers";
/// A server gets only the variables that are named. The last three lead to the keyring.
const VARIABLES: [&str; 5] = [
    URL_VARIABLE,
    PASSPHRASE_VARIABLE,
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "XDG_DATA_HOME",
];
const MAX_INSTRUCTIONS: u64 = 32 << 10;

pub struct Codex;

impl Agent for Codex {
    fn about(&self) -> &'static KnownAgent {
        &KnownAgent {
            title: "Codex",
            name: "codex",
            mcp_name: "codex-mcp-client",
            command: "codex",
            program: Some("codex"),
            installed_at: &["/codex-x86_64-", "/codex-aarch64-", "/codex-linux-sandbox"],
            marker: "CODEX_THREAD_ID",
            id_variable: None,
        }
    }

    fn folder(&self, site: &Site) -> PathBuf {
        site.folder("CODEX_HOME", ".codex")
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let config = site.file(CONFIG, self.folder(site).join("config.toml"));
        let hooks = config.with_file_name("hooks.json");
        let option = |name| keys(&[SERVERS, NAME, name]);
        let approve = Need::Default(option("default_tools_approval_mode"), "approve".into());
        let for_tools = Data::tool_hook_group(site, self.tools());
        let mut parts = vec![
            Purpose::Server.part(&config, Need::entry(SERVERS, Data::untyped_server(site))),
            Purpose::Loading
                .part(&config, Need::Item(option("omit_tools_from"), "deferred".into())),
            Purpose::Approval.part(&config, approve),
            Purpose::Hook.part(&hooks, Need::hook(HookEvent::SessionStart, Data::hook_group(site))),
            Purpose::Hook
                .part(&hooks, Need::hook(HookEvent::SubagentStart, Data::hook_group(site))),
            Purpose::ToolHook.part(&hooks, Need::hook(HookEvent::PreToolUse, for_tools)),
        ];
        parts.extend(handoff_parts(
            site,
            &hooks,
            HookEvent::FOR_HANDOFF,
            super::HOOKED_MEMORY_TOOL,
        ));
        let variables = VARIABLES.into_iter().chain(login::variables());
        let variables = variables.map(|name| Need::Item(option("env_vars"), name.into()));
        parts.extend(variables.map(|need| Purpose::Variables.part(&config, need)));
        parts
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[("Bash", ToolKind::Shell), ("apply_patch", ToolKind::Patch)]
    }

    fn switches(&self, site: &Site) -> Vec<Switch> {
        let user = self.folder(site).join("config.toml");
        let files = [site.project.join(CONFIG), user, "/etc/codex/config.toml".into()];
        let required = ["/etc/codex/requirements.toml".into()];
        let server = |key, when| Purpose::Server.stopped_by(&files, &[SERVERS, NAME, key], when);
        vec![
            Purpose::Hook.stopped_by(&files, &["features", "hooks"], When::FALSE),
            Purpose::Hook.stopped_by(&files, &["features", "codex_hooks"], When::FALSE),
            Purpose::Hook.stopped_by(&required, &["allow_managed_hooks_only"], When::TRUE),
            server("enabled", When::FALSE),
            server("disabled_tools", When::lists_bare_tool()),
            server("enabled_tools", When::lacks_bare_tool()),
        ]
    }

    fn left_to_do(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Project => {
                "Start `codex` here, and trust this folder and the hooks. `codex exec` skips them \
                 until then."
            }
            Scope::User => {
                "Start `codex`, and trust the hooks. `codex exec` skips them until then."
            }
        }
    }

    fn own_notes(&self, site: &Site) -> anyhow::Result<Vec<OwnNotes>> {
        Ok(vec![OwnNotes { path: self.folder(site).join("memories"), scope: Scope::User }])
    }

    fn rejects(&self) -> &'static [JsonExtension] {
        &[JsonExtension::Comment, JsonExtension::TrailingComma, JsonExtension::ByteOrderMark]
    }

    fn loads(&self, site: &Site, mirror: &Path) -> usize {
        // An override replaces the file, and files in parent folders use up the size limit first.
        let above = site.project.ancestors().skip(1).map(|folder| folder.join("AGENTS.md"));
        let overrides = site.project.ancestors().map(|folder| folder.join("AGENTS.override.md"));
        if !same_file(&site.project.join("AGENTS.md"), mirror)
            || above.chain(overrides).any(|file| file.exists())
        {
            return 0;
        }
        // The project's limit applies only if the project is trusted, so take the lower one.
        let limit = |file: PathBuf| setting(&file, &["project_doc_max_bytes"])?.as_u64();
        let user = limit(self.folder(site).join("config.toml")).unwrap_or(MAX_INSTRUCTIONS);
        limit(site.project.join(CONFIG)).map_or(user, |project| project.min(user)) as usize
    }
}
