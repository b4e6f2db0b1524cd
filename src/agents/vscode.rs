//! VS Code, as its manual describes it.

use std::path::PathBuf;

use super::data::Data;
use super::need::Need;
use super::switches::{Switch, When};
use super::{Agent, HookEvent, KnownAgent, Part, Purpose, Scope, Site};

/// In the home folder of a machine that remote windows open.
const REMOTE_FOLDER: &str = ".vscode-server";

pub struct Vscode;

impl Agent for Vscode {
    fn about(&self) -> &'static KnownAgent {
        &KnownAgent {
            title: "VS Code",
            name: "vscode",
            mcp_name: "Visual Studio Code",
            command: "code",
            program: None,
            installed_at: &[],
            marker: "COPILOT_AGENT",
            id_variable: None,
        }
    }

    fn folder(&self, site: &Site) -> PathBuf {
        crate::os::sys::desktop_settings(&site.home, site.config_folder()).join("Code/User")
    }

    fn has_settings(&self, site: &Site) -> bool {
        self.folder(site).is_dir() || remote_folder(site).is_some()
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let hooks = site.file(".github", site.home.join(".copilot")).join("hooks/memmount.json");
        // Only a project's own server is sure to start in the project. `${workspaceFolder}` cannot
        // help the user's, since it fails in a window with no folder or several.
        let (files, args): (_, &[&str]) = match site.scope {
            Scope::Project => (vec![site.project.join(".vscode/mcp.json")], &["mcp"]),
            Scope::User => (user_servers(site), &["mcp", "--roots"]),
        };
        let entry = Need::entry("servers", Data::stdio_server(site, args));
        let older = Data::stdio_server(site, &["-C", "${workspaceFolder}", "mcp"]);
        let renewal = Need::Renewal(entry.keys().to_vec(), older, Data::stdio_server(site, args));
        let servers = files.iter().flat_map(|file| {
            let renewal = (site.scope == Scope::User).then(|| renewal.clone());
            [entry.clone()].into_iter().chain(renewal).map(|it| Purpose::Server.part(file, it))
        });
        let events = [HookEvent::SessionStart, HookEvent::SubagentStart];
        let hook = |event| Purpose::Hook.part(&hooks, Need::hook(event, Data::hook_handler(site)));
        servers.chain(events.map(hook)).collect()
    }

    fn switches(&self, site: &Site) -> Vec<Switch> {
        let remote = remote_folder(site).map(|it| it.join("Machine/settings.json"));
        let files = [site.project.join(".vscode/settings.json")].into_iter().chain(remote);
        let files = Vec::from_iter(files.chain([self.folder(site).join("settings.json")]));
        let access = |to: &str| {
            Purpose::Server.stopped_by(&files, &["chat.mcp.access"], When::Is(to.into()))
        };
        vec![
            Purpose::Hook.stopped_by(&files, &["chat.useHooks"], When::FALSE),
            Purpose::Server.stopped_by(&files, &["chat.mcp.enabled"], When::FALSE),
            access("none"),
            access("registry"),
        ]
    }

    fn left_to_do(&self, _: Scope) -> &'static str {
        "Reload its window, trust the server, and allow the memory tools when it asks."
    }
}

fn remote_folder(site: &Site) -> Option<PathBuf> {
    let folder = site.home.join(REMOTE_FOLDER);
    folder.is_dir().then(|| folder.join("data"))
}

/// The user's servers for local windows, and for remote ones if those come here.
fn user_servers(site: &Site) -> Vec<PathBuf> {
    let remote = remote_folder(site).map(|folder| folder.join("User"));
    [Vscode.folder(site)].into_iter().chain(remote).map(|folder| folder.join("mcp.json")).collect()
}
