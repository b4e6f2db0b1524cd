//! Claude Code.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::data::Data;
use super::edit::{JsonExtension, setting};
use super::need::{Need, handoff_parts, keys};
use super::own_notes::OwnNotes;
use super::site::{NAME, same_file};
use super::switches::{Switch, When};
use super::{Agent, HookEvent, KnownAgent, Limit, Part, Purpose, Scope, Site, ToolKind};
use crate::git;
use crate::text::decode;

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const NO_AUTO_MEMORY_VARIABLE: &str = "CLAUDE_CODE_DISABLE_AUTO_MEMORY";
const SETTINGS: &str = ".claude/settings.json";
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const AUTO_MEMORY: &str = "autoMemoryDirectory";
/// Its instruction files, each with the path from there to the project. If one of them exists,
/// it does not load AGENTS.md.
const INSTRUCTIONS: [(&str, &str); 3] =
    [("CLAUDE.md", ""), (".claude/CLAUDE.md", "../"), ("CLAUDE.local.md", "")];
/// It skips a file that is too large. Files up to this size are known to load.
const MAX_LOADED_BYTES: u64 = 1 << 20;
const OVERVIEW_LIMIT: Limit = Limit { bytes: 25_000, lines: 200 };
const MAX_FOLDER_NAME: usize = 200;

pub struct Claude;

impl Agent for Claude {
    fn about(&self) -> &'static KnownAgent {
        &KnownAgent {
            title: "Claude Code",
            name: "claude-code",
            mcp_name: "claude-code",
            command: "claude",
            program: Some("claude"),
            installed_at: &["/@anthropic-ai/claude-code/cli.js", "/claude/versions/"],
            marker: "CLAUDECODE",
            id_variable: Some("CLAUDE_PID"),
        }
    }

    fn folder(&self, site: &Site) -> PathBuf {
        site.folder(FOLDER_VARIABLE, ".claude")
    }

    fn parts(&self, site: &Site) -> Vec<Part> {
        let servers = site.file(".mcp.json", state_file(site));
        let settings = site.file(SETTINGS, self.folder(site).join("settings.json"));
        let always = Need::Default(keys(&["mcpServers", NAME, "alwaysLoad"]), Data::True);
        let allow = Need::Item(keys(&["permissions", "allow"]), format!("mcp__{NAME}"));
        // Copilot CLI runs these hooks too.
        let for_tools = Data::unfailing_tool_hook_group(site, self.tools());
        let mut parts = vec![
            Purpose::Server
                .part(&servers, Need::entry("mcpServers", Data::stdio_server(site, &["mcp"]))),
            Purpose::Loading.part(&servers, always),
            Purpose::Approval.part(&settings, allow),
            Purpose::Hook
                .part(&settings, Need::hook(HookEvent::SessionStart, Data::hook_group(site))),
            Purpose::Hook
                .part(&settings, Need::hook(HookEvent::SubagentStart, Data::hook_group(site))),
            Purpose::ToolHook.part(&settings, Need::hook(HookEvent::PreToolUse, for_tools)),
        ];
        parts.extend(handoff_parts(
            site,
            &settings,
            HookEvent::FOR_HANDOFF,
            super::HOOKED_MEMORY_TOOL,
        ));
        parts.extend(import(site));
        parts
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("Read", ToolKind::Read),
            ("Edit", ToolKind::Edit),
            ("MultiEdit", ToolKind::Edit),
            ("Write", ToolKind::Edit),
            ("NotebookEdit", ToolKind::Edit),
            ("Bash", ToolKind::Shell),
        ]
    }

    fn switches(&self, site: &Site) -> Vec<Switch> {
        let (files, state) = (settings_files(site), [state_file(site)]);
        let project = site.project.to_string_lossy();
        let tool = || When::lists_prefixed_tool("mcp__memmount", "__");
        let server =
            |files, at: &[&str]| Purpose::Server.stopped_by(files, at, When::lists_server());
        vec![
            Purpose::Hook.stopped_by(&files, &["disableAllHooks"], When::TRUE),
            Purpose::Hook.stopped_by(&files[..1], &["allowManagedHooksOnly"], When::TRUE),
            Purpose::Server.stopped_by(&files, &["permissions", "deny"], tool()),
            Purpose::Approval.stopped_by(&files, &["permissions", "ask"], tool()),
            Purpose::Server.stopped_by(&files, &["allowedMcpServers"], When::lacks_server()),
            Purpose::Server.stopped_by(
                &files,
                &["allowedMcpServers"],
                When::Is(serde_json::json!([])),
            ),
            server(&files[..], &["deniedMcpServers"]),
            server(&files, &["disabledMcpjsonServers"]),
            server(&state, &["projects", &project, "disabledMcpjsonServers"]),
            server(&state, &["projects", &project, "disabledMcpServers"]),
        ]
    }

    fn left_to_do(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Project => {
                "Start it at the project's top, trust the folder, and approve the server."
            }
            Scope::User => "Restart it.",
        }
    }

    fn own_notes(&self, site: &Site) -> anyhow::Result<Vec<OwnNotes>> {
        Ok(vec![OwnNotes { path: auto_memory(site)?, scope: Scope::Project }])
    }

    fn rejects(&self) -> &'static [JsonExtension] {
        &[JsonExtension::Comment, JsonExtension::TrailingComma]
    }

    fn loads(&self, site: &Site, mirror: &Path) -> usize {
        let own = self.folder(site).join("CLAUDE.md");
        let mut files = site.project.ancestors().flat_map(instructions);
        let by_default = same_file(&site.project.join("AGENTS.md"), mirror)
            && files.all(|(file, _)| file == own);
        let sure = effective_setting(site, "claudeMdExcludes").is_none()
            && mirror.metadata().is_ok_and(|found| found.len() <= MAX_LOADED_BYTES);
        if sure && (by_default || is_imported(site, mirror)) { usize::MAX } else { 0 }
    }

    fn loads_overview(&self, site: &Site, folder: &Path) -> Option<Limit> {
        let is_off = effective_setting(site, "autoMemoryEnabled").is_some_and(|it| it == false)
            || std::env::var_os(NO_AUTO_MEMORY_VARIABLE).is_some_and(|it| it != "0");
        let is_ours = named_auto_memory(site).is_some_and(|named| same_file(&named, folder));
        (is_ours && !is_off).then_some(OVERVIEW_LIMIT)
    }
}

fn instructions(folder: &Path) -> impl Iterator<Item = (PathBuf, &'static str)> {
    let files = INSTRUCTIONS.map(|(name, back)| (folder.join(name), back));
    files.into_iter().filter(|(file, _)| file.is_file())
}

/// An import of the mirror, where a CLAUDE.md would keep it from being loaded.
fn import(site: &Site) -> Option<Part> {
    let mirror = site.project_mirror().filter(|it| !is_imported(site, &site.project.join(it)))?;
    let (file, back) = instructions(&site.project).next()?;
    Some(Purpose::Mirror.part(&file, Need::Line(format!("@{back}{}", mirror.replace(' ', "\\ ")))))
}

fn is_imported(site: &Site, mirror: &Path) -> bool {
    instructions(&site.project).any(|(file, _)| {
        let names = imports(decode(&fs::read(&file).unwrap_or_default()).unwrap_or_default());
        let mut imported = names.iter().map(|name| file.with_file_name("").join(name));
        same_file(&file, mirror) || imported.any(|path| path == mirror || same_file(&path, mirror))
    })
}

/// The paths after an `@`, outside code and comments.
fn imports(markdown: &str) -> Vec<String> {
    let (mut prose, mut in_code) = (String::new(), false);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => prose += &text,
            _ => prose.push('\n'),
        }
    }
    let prose = prose.replace("\\ ", "\0");
    let paths = prose.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    paths.map(|path| path.replace('\0', " ")).collect()
}

/// It holds the user's servers, and what the user has chosen in each project.
fn state_file(site: &Site) -> PathBuf {
    site.folder(FOLDER_VARIABLE, "").join(".claude.json")
}

/// The one with the highest precedence first.
fn settings_files(site: &Site) -> [PathBuf; 4] {
    let user = Claude.folder(site).join("settings.json");
    let system = crate::os::sys::system_settings(["claude-code", "ClaudeCode"]);
    [
        system.join("managed-settings.json"),
        site.project.join(LOCAL_SETTINGS),
        site.project.join(SETTINGS),
        user,
    ]
}

/// A setting, from the file with the highest precedence that has it.
fn effective_setting(site: &Site, key: &str) -> Option<serde_json::Value> {
    settings_files(site).iter().find_map(|file| setting(file, &[key]))
}

/// Points its auto-memory at `folder`, for this user alone.
pub fn native(site: &Site, folder: &Path) -> Part {
    let need = Need::Override(keys(&[AUTO_MEMORY]), folder.display().to_string());
    Purpose::Native.part(&site.project.join(LOCAL_SETTINGS), need)
}

fn named_auto_memory(site: &Site) -> Option<PathBuf> {
    let named = effective_setting(site, AUTO_MEMORY)?;
    let named = named.as_str()?;
    Some(named.strip_prefix("~/").map_or(site.project.join(named), |it| site.home.join(it)))
}

/// Where its auto-memory for this project is now. All work trees of a repository share one.
pub fn auto_memory(site: &Site) -> git::Result<PathBuf> {
    if let Some(named) = named_auto_memory(site) {
        return Ok(named);
    }
    let project = match git::Worktree::around(&site.project) {
        Some(worktree) if worktree.has_main_checkout()? => worktree.main,
        _ => site.project.clone(),
    };
    Ok(Claude.folder(site).join("projects").join(folder_name(&project)).join("memory"))
}

/// The name of its folder for a project. JavaScript computes that, so it goes by UTF-16 units.
fn folder_name(project: &Path) -> String {
    let units = Vec::from_iter(project.to_string_lossy().encode_utf16());
    let plain = |unit: &u16| u8::try_from(*unit).ok().filter(u8::is_ascii_alphanumeric);
    let name = String::from_iter(units.iter().map(|unit| plain(unit).map_or('-', char::from)));
    if name.len() <= MAX_FOLDER_NAME {
        return name;
    }
    let hash =
        units.iter().fold(0i32, |sum, unit| sum.wrapping_mul(31).wrapping_add((*unit).into()));
    let rests = std::iter::successors(Some(hash.unsigned_abs()), |n| (*n >= 36).then_some(n / 36));
    let digits = Vec::from_iter(rests.filter_map(|rest| char::from_digit(rest % 36, 36)));
    format!("{}-{}", &name[..MAX_FOLDER_NAME], String::from_iter(digits.iter().rev()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names are those that Claude Code gave these folders.
    #[test]
    fn a_project_is_named_as_claude_code_names_it() {
        assert_eq!(folder_name("/tmp/a-try/p_é.😀 x".as_ref()), "-tmp-a-try-p------x");
        let name = folder_name(format!("/tmp/a-try/{}", "long".repeat(55)).as_ref());
        assert_eq!(name, format!("-tmp-a-try-{}l-aeria3", "long".repeat(47)));
    }

    #[test]
    fn only_prose_imports() {
        let text =
            "See @a_b.md and `@no`\n\n```\n@no\n```\n<!-- @no -->\n\nme@no\n@my\\ notes.md\n";
        assert_eq!(imports(text), ["a_b.md", "my notes.md"]);
    }
}
