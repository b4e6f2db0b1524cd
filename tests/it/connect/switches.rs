//! Settings that keep the hooks or the tools from an agent.

use super::write;
use crate::support::*;

/// The agent, a file, its text, and how the setting is named.
#[rustfmt::skip]
const IN_THE_WAY: &[[&str; 4]] = &[
    ["claude", ".claude/settings.local.json", r#"{"disableAllHooks": true}"#, "disableAllHooks"],
    ["claude", "~/.claude/settings.json", r#"{"permissions": {"deny": ["mcp__*"]}}"#, "permissions.deny"],
    ["claude", ".claude/settings.json", r#"{"permissions": {"ask": ["mcp__memmount__memory"]}}"#, "permissions.ask"],
    ["claude", ".claude/settings.json", r#"{"disabledMcpjsonServers": ["memmount"]}"#, "disabledMcpjsonServers"],
    ["claude", "~/.claude/settings.json", r#"{"deniedMcpServers": [{"serverName": "memmount"}]}"#, "deniedMcpServers"],
    ["codex", "~/.codex/config.toml", "[features]\nhooks = false\n", "features.hooks"],
    ["codex", ".codex/config.toml", "[mcp_servers.memmount]\ncommand = 'memmount'\nenabled = false\n", "mcp_servers.memmount.enabled"],
    ["gemini", ".gemini/settings.json", r#"{"mcp": {"allowed": ["recipes"]}}"#, "mcp.allowed"],
    ["gemini", "~/.gemini/settings.json", r#"{"hooksConfig": {"disabled": ["memmount hook"]}}"#, "hooksConfig.disabled"],
    ["gemini", "~/.gemini/mcp-server-enablement.json", r#"{"memmount": {"enabled": false}}"#, "memmount.enabled"],
    ["opencode", "~/.config/opencode/opencode.json", r#"{"tools": {"memmount*": false}}"#, "tools"],
    ["opencode", "opencode.json", r#"{"plugins": ["-*"]}"#, "plugins"],
    ["vscode", ".vscode/settings.json", r#"{"chat.mcp.access": "none"}"#, "chat.mcp.access"],
    ["cursor", ".cursor/cli.json", r#"{"permissions": {"deny": ["Mcp(*:*)"]}}"#, "permissions.deny"],
    ["copilot", ".github/copilot/settings.json", r#"{"disableAllHooks": true}"#, "disableAllHooks"],
    ["copilot", "~/.copilot/settings.json", r#"{"disabledMcpServers": ["memmount"]}"#, "disabledMcpServers"],
    ["qwen", "~/.qwen/settings.json", r#"{"mcp": {"excluded": ["mem*"]}}"#, "mcp.excluded"],
];

#[test]
fn connect_and_doctor_name_each() {
    for [agent, file, text, key] in IN_THE_WAY {
        let ws = Workspace::new(Backend::Disk);
        write(&ws, &file.replace('~', "../home"), text);
        let named = format!("`{key}` in {file} ");
        assert_mentions(&ws.run(&["connect", agent]).stderr, &named);
        assert_mentions(&ws.run(&["doctor"]).stdout, &named);
    }
}

#[test]
fn one_that_is_overridden_or_about_something_else_is_not_named() {
    let ws = Workspace::new(Backend::Disk);
    let user = json!({"disableAllHooks": true, "permissions": {"deny": ["mcp__other", "Read(*)"]}});
    write(&ws, "../home/.claude/settings.json", &user.to_string());
    assert_eq!(ws.run(&["connect", "claude", "--mcp-only"]).stderr, "");
    write(&ws, ".claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    write(&ws, ".qwen/settings.json", r#"{"mcp": {"allowed": ["mem*"], "excluded": ["other"]}}"#);
    write(
        &ws,
        ".claude/settings.json",
        r#"{"allowedMcpServers": [{"serverCommand": ["memmount", "mcp"]}]}"#,
    );
    write(&ws, ".gemini/settings.json", r#"{"mcp": {"allowed": []}}"#);
    write(&ws, "../home/.config/opencode/opencode.json", r#"{"tools": {"memmount_*": false}}"#);
    write(
        &ws,
        "opencode.json",
        r#"{"tools": {"*": false, "memmount_*": true}, "permission": {"*": "ask"}}"#,
    );
    for agent in ["claude", "qwen", "gemini", "opencode"] {
        assert_eq!(ws.run(&["connect", agent]).stderr, "");
    }
}
