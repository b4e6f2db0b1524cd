//! `connect` gives each agent what it needs, and `disconnect` takes just that back.

mod files;
mod mirror;
mod native;
mod switches;

use std::fs;

use crate::support::*;

const CLIENTS: [&str; 8] =
    ["claude", "codex", "gemini", "opencode", "vscode", "cursor", "copilot", "qwen"];

/// A memmount command that finds none of this machine's agents, only programs in `../bin`.
pub fn alone(command: &str) -> String {
    format!(
        "mkdir -p ../bin; ln -sf $(which memmount git) ../bin; PATH=$PWD/../bin memmount {command}"
    )
}

/// All in the project and the home folder: names, owners, modes, links and contents.
fn everything(ws: &Workspace) -> String {
    ws.sh("find . ~ -printf '%p %y %m %U %l\\n' | sort; find . ~ -type f | sort | xargs -r tail -vn+1")
}

fn write(ws: &Workspace, name: &str, text: &str) {
    let path = ws.root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn read(ws: &Workspace, name: &str) -> String {
    fs::read_to_string(ws.root.join(name)).unwrap()
}

fn without_space(text: &str) -> String {
    text.split_whitespace().collect()
}

fn settings(ws: &Workspace, name: &str) -> Value {
    serde_json::from_str(&read(ws, name)).unwrap()
}

#[test]
fn reads_like_this() {
    let ws = Workspace::new(Backend::Disk);
    insta::assert_snapshot!(ws.transcript(&[
        "connect claude --print; ls -A",
        "connect claude; cat .mcp.json .claude/settings.json",
        "connect claude",
        "connect codex; cat .codex/config.toml .codex/hooks.json",
        "connect gemini; cat .gemini/settings.json",
        "connect opencode; cat opencode.json",
        "connect vscode; cat .vscode/mcp.json .github/hooks/memmount.json",
        "connect cursor; cat .cursor/mcp.json .cursor/hooks.json .cursor/rules/memmount.mdc",
        "connect copilot; cat .github/mcp.json .github/hooks/memmount-copilot.json",
        "connect qwen; cat .qwen/settings.json",
        "connect claude --user",
        "disconnect; ls -A",
        "disconnect --user; ls -A ~",
        "disconnect",
    ]));
}

#[test]
fn without_a_name_it_connects_what_is_installed() {
    let ws = Workspace::new(Backend::Disk);
    ws.try_sh(&alone("connect")).fails(1, "found no agent");
    ws.sh("mkdir ~/.gemini; install /dev/null ../bin/codex; touch ../bin/claude");
    ws.sh(&alone("connect"));
    assert_eq!(
        ws.sh("ls -A . ~/.gemini"),
        format!(".:\n.codex\n.gemini\n\n{}", ws.sh("echo ~/.gemini:"))
    );
}

#[test]
fn a_broken_file_leaves_its_agent_untouched_and_the_others_go_on() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("mkdir ~/.claude ~/.gemini .claude; echo '{' > .claude/settings.json");
    let output = ws.try_sh(&alone("connect"));
    output.fails(1, ".claude/settings.json was left alone");
    assert_mentions(&output.stderr, "nothing was changed for Claude Code");
    assert_eq!(ws.sh("ls -A"), ".claude\n.gemini\n");
}

#[test]
fn a_file_that_cannot_be_written_takes_the_others_back() {
    let ws = Workspace::new(Backend::Disk);
    let script = "mkdir .claude; mount -t tmpfs -o ro none .claude; memmount connect claude";
    ws.sh_in_namespace(script).fails(1, "cannot write");
    assert_eq!(ws.sh("ls -A"), ".claude\n");
}

#[test]
fn a_second_run_changes_nothing_and_disconnect_leaves_nothing() {
    for flag in ["", "--user"] {
        let ws = Workspace::new(Backend::Disk);
        // The personal store is no setting, and stays.
        ws.sh(
            "mkdir .claude .github ~/.config; memmount --personal serve; memmount --personal stop",
        );
        let (before, all) = (everything(&ws), CLIENTS.join(" "));
        let connect = format!(
            "for it in {all}; do memmount connect $it {flag} >&2; done; find . ~ -printf '%p %i %C@\\n'"
        );
        assert_eq!(ws.sh(&connect), ws.sh(&connect));
        ws.sh(&format!("memmount disconnect {flag}"));
        assert_eq!(everything(&ws), before);
    }
}

#[test]
fn the_users_settings_are_where_the_agents_variables_say() {
    let ws = Workspace::new(Backend::Disk);
    let written = ws.sh(
        "export CLAUDE_CONFIG_DIR=~/a CODEX_HOME=~/b GEMINI_CLI_HOME=~/c XDG_CONFIG_HOME=~/d
         mkdir -p ~/d/opencode; echo '{\"permission\": {\"*\": \"ask\"}}' > ~/d/opencode/opencode.jsonc
         for it in claude codex gemini opencode; do memmount connect $it --user >&2; done
         ls -A; cd; grep -rl memmount | LC_ALL=C sort; cat d/opencode/opencode.jsonc >&2",
    );
    assert_eq!(
        written,
        ".local/state/memmount/connect.json\n\
         a/.claude.json\na/settings.json\nb/config.toml\nb/hooks.json\nc/.gemini/settings.json\n\
         d/opencode/.npmrc\nd/opencode/opencode.jsonc\nd/opencode/plugins/memmount.js\n"
    );
    assert_eq!(
        settings(&ws, "../home/d/opencode/opencode.jsonc")["permission"],
        json!({"*": "ask", "memmount_memory": "allow", "memmount_memory_search": "allow", "memmount_memory_view": "allow"})
    );
}

#[test]
fn a_bare_server_is_upgraded_and_the_users_changes_to_it_stay() {
    let (fresh, ws) = (Workspace::new(Backend::Disk), Workspace::new(Backend::Disk));
    for (client, name) in [
        ("claude", ".mcp.json"),
        ("codex", ".codex/config.toml"),
        ("gemini", ".gemini/settings.json"),
    ] {
        let printed = ws.run(&["connect", client, "--print"]).ok();
        ws.run(&["connect", client, "--mcp-only"]).ok();
        assert_eq!(read(&ws, name), printed);
        assert_eq!(
            ws.sh("grep -rE 'hook|trust|approve|allow' . || true; memmount disconnect >&2"),
            ""
        );
        write(&ws, name, &printed);
        ws.run(&["connect", client]).ok();
        fresh.run(&["connect", client]).ok();
        assert_eq!(read(&ws, name), read(&fresh, name));
        ws.run(&["disconnect"]).ok();
    }
    let entry = json!({"command": "wrap", "args": ["-x"], "env": {"A": "b"}, "trust": false});
    let hooks = json!([{"hooks": [{"type": "command", "command": "A=b /opt/memmount -C x hook"}]}]);
    let mine = json!({"mcpServers": {"memmount": entry}, "hooks": {"SessionStart": hooks}});
    write(&ws, ".gemini/settings.json", &mine.to_string());
    assert_mentions(&ws.run(&["connect", "gemini"]).stderr, "your own `mcpServers.memmount.trust`");
    let now = settings(&ws, ".gemini/settings.json");
    assert_eq!((&now["mcpServers"], &now["hooks"]["SessionStart"]), (&mine["mcpServers"], &hooks));
}

#[test]
fn an_older_plugin_of_ours_is_replaced_and_a_users_own_stays() {
    let ws = Workspace::new(Backend::Disk);
    let plugin = ".opencode/plugins/memmount.js";
    ws.run(&["connect", "opencode"]).ok();
    let current = read(&ws, plugin);
    let older = "// Written by `memmount connect`, and removed by `memmount disconnect`.\nold();\n";
    for (found, left) in [(older, &*current), ("mine();\n", "mine();\n")] {
        write(&ws, plugin, found);
        ws.run(&["connect", "opencode"]).ok();
        assert_eq!(read(&ws, plugin), left);
    }
}

#[test]
fn files_go_to_the_top_of_the_repository_or_a_nearer_workspace() {
    let ws = Workspace::new(Backend::Disk);
    let written =
        ws.sh("cd; mkdir -p app/a/b app/c/d app/e loose; mkdir -m700 .memmount app/c/.memmount
         git init -q; git init -q app
         for it in app/a/b app/c/d loose; do (cd $it; memmount connect claude >&2); done
         memmount -C app/e connect claude >&2; find -name .mcp.json -o -name .memmount | sort");
    assert_eq!(
        written,
        "./.memmount\n./app/.mcp.json\n./app/c/.mcp.json\n./app/c/.memmount\n./app/e/.mcp.json\n\
         ./loose/.mcp.json\n"
    );
}

#[test]
fn a_program_off_the_path_is_quoted_and_warned_of() {
    let ws = Workspace::new(Backend::Disk);
    let output = ws.try_sh(
        "mkdir \"../it's here\"; cp $(which memmount) ../it*; ../it*/memmount connect gemini",
    );
    assert_mentions(&output.stderr, "which teammates will not have");
    let hook = &settings(&ws, ".gemini/settings.json")["hooks"]["SessionStart"][0]["hooks"][0];
    let command = hook["command"].as_str().unwrap();
    let answer =
        ws.sh(&format!("PATH=; {command} <<< '{{\"hook_event_name\": \"SessionStart\"}}'"));
    assert_mentions(&answer, "additionalContext");
    assert_eq!(ws.sh("memmount disconnect >&2; ls -A"), "");
}

#[test]
fn behind_a_wrapper_of_this_program_the_settings_get_the_bare_name() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("cp $(which memmount) ../another");
    for (folder, script, is_bare) in [
        ("shims", "echo Loading; $OWN \"$@\"", true),
        ("node_modules/.bin", "exec $OWN \"$@\"", false),
        ("others", "exec ../another \"$@\"", false),
        ("broken", "exit 1", false),
    ] {
        write(&ws, &format!("../{folder}/memmount"), &format!("#!/bin/sh\n{script}\n"));
        ws.sh(&format!(
            "memmount disconnect; export OWN=$(which memmount); chmod +x ../{folder}/memmount
             PATH=$PWD/../{folder}:$PATH $OWN connect claude"
        ));
        let command = &settings(&ws, ".mcp.json")["mcpServers"]["memmount"]["command"];
        assert_eq!(command == "memmount", is_bare, "{folder}: {command}");
    }
    let hook = r#"echo '{"hook_event_name": "SessionStart", "session_id": "1"}' | $OWN hook"#;
    write(&ws, "../shims/memmount", "#!/bin/sh\ntouch ran\n");
    ws.sh(&format!("OWN=$(which memmount); PATH=$PWD/../shims:$PATH; {hook}; test ! -e ran"));
}

#[test]
fn a_file_in_place_of_a_folder_is_named() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("touch .codex; echo text > .github");
    ws.run(&["connect", "codex"]).fails(1, ".codex is an empty file, but must be a folder");
    ws.run(&["connect", "vscode"]).fails(1, ".github is a file, but must be a folder");
    assert_mentions(&ws.run(&["doctor"]).stdout, ".codex is an empty file");
    assert_eq!(ws.sh("memmount disconnect >&2; ls -A"), ".codex\n.github\n");
}

#[test]
fn the_version_of_cursors_hooks_stays_with_the_users_own() {
    for own in [json!({"version": 1}), json!({"version": 1, "hooks": {"stop": [{"command": "x"}]}})]
    {
        let ws = Workspace::new(Backend::Disk);
        write(&ws, ".cursor/hooks.json", &own.to_string());
        if own.get("hooks").is_some() {
            ws.run(&["connect", "cursor"]).ok();
        }
        ws.run(&["disconnect"]).ok();
        assert_eq!(settings(&ws, ".cursor/hooks.json"), own);
    }
}

#[test]
fn copilot_leaves_the_server_that_claude_needs() {
    let ws = Workspace::new(Backend::Disk);
    write(&ws, ".mcp.json", r#"{"mcpServers": {"other": {"command": "x"}}}"#);
    for (script, stays) in [
        ("connect copilot; memmount disconnect copilot", false),
        ("connect claude --mcp-only; memmount disconnect copilot", true),
        ("connect copilot; memmount connect claude; memmount disconnect copilot", true),
        ("connect copilot; memmount disconnect", false),
    ] {
        ws.sh(&format!("memmount {script}"));
        assert_eq!(read(&ws, ".mcp.json").contains("memmount"), stays, "{script}");
    }
}

#[test]
fn the_users_server_in_vscode_needs_no_folder_and_serves_remote_windows() {
    let ws = Workspace::new(Backend::Disk);
    let args = ["-C", "${workspaceFolder}", "mcp"];
    let older = json!({"type": "stdio", "command": "memmount", "args": args});
    let files = ["../home/.config/Code/User/mcp.json", "../home/.vscode-server/data/User/mcp.json"];
    write(&ws, files[0], &json!({"servers": {"memmount": older}}).to_string());
    ws.sh("mkdir ~/.vscode-server");
    ws.sh(&alone("connect --user"));
    for file in files {
        assert_eq!(settings(&ws, file)["servers"]["memmount"]["args"], json!(["mcp", "--roots"]));
    }
    assert_eq!(ws.sh(&alone("connect --user")), "VS Code has memmount already.\n");
    ws.run(&["disconnect", "--user"]).ok();
    assert_eq!(ws.sh("find ~ -name mcp.json"), "");
}

#[test]
fn opencode_2_gets_its_own_forms_and_the_users_rule_for_a_tool_stays() {
    let ws = Workspace::new(Backend::Disk);
    let rule = |action, effect| json!({"action": action, "resource": "*", "effect": effect});
    let rules = [rule("*", "ask"), rule("memmount_memory", "deny")];
    let own = json!({"mcp": {"servers": {"other": {"type": "local"}}}, "permissions": rules});
    write(&ws, "opencode.json", &own.to_string());
    assert_mentions(&ws.run(&["connect", "opencode"]).stderr, "has a rule for `memmount_memory`");
    let now = settings(&ws, "opencode.json");
    assert_eq!(now["mcp"]["servers"]["memmount"]["command"], json!(["memmount", "mcp"]));
    let added = ["memmount_memory_search", "memmount_memory_view"].map(|it| rule(it, "allow"));
    assert_eq!(now["permissions"], json!([rules, added].concat()));
    ws.run(&["disconnect"]).ok();
    assert_eq!(settings(&ws, "opencode.json"), own);
}

#[test]
fn a_rule_that_refuses_our_tools_in_opencode_is_never_overridden() {
    let list =
        json!({"permissions": [{"action": "memmount_*", "resource": "*", "effect": "deny"}]});
    let map = json!({"permission": {"memmount*": "deny"}});
    for (file, rules) in [("opencode.json", list), ("../home/.config/opencode/opencode.json", map)]
    {
        let ws = Workspace::new(Backend::Disk);
        write(&ws, file, &rules.to_string());
        assert_mentions(&ws.run(&["connect", "opencode"]).stderr, "has a rule for `memmount");
        assert!(!read(&ws, "opencode.json").contains("allow"));
    }
}

#[test]
fn disconnect_leaves_required_keys_and_a_server_that_are_not_its_own() {
    let ws = Workspace::new(Backend::Disk);
    let own = [
        (".cursor/hooks.json", r#"{"version": 1}"#),
        (".opencode/package.json", r#"{"private": true}"#),
        (".mcp.json", r#"{"mcpServers": {"o": {}}}"#),
    ];
    own.iter().for_each(|(file, text)| write(&ws, file, text));
    ws.sh("for it in cursor opencode copilot claude; do memmount connect $it; done; memmount disconnect claude");
    assert_mentions(&read(&ws, ".mcp.json"), "memmount");
    ws.run(&["disconnect"]).ok();
    for (file, text) in own {
        assert_eq!(settings(&ws, file), serde_json::from_str::<Value>(text).unwrap());
    }
}
