//! All that is not ours in a file stays, apart from white space.

use super::{everything, read, settings, without_space, write};
use crate::support::*;

const JSON: [&str; 14] = [
    "",
    "\n",
    "// only a comment",
    "{}",
    "{ }\n",
    "{\n}\n",
    "{ /* nothing */ }",
    "/* a */ {\"hooks\": {\"SessionStart\": [ /* b */ ]} /* c */ } // d",
    "{\"mcpServers\":{},\"hooks\":{\"SessionStart\":[ ]}}",
    "{\"mcpServers\":{\"other\":{\"command\":\"x\"}},\"a\":[1,],}",
    "{\n    \"a\": \"é\" // why  \n    // more\n}",
    "{\n\t// mine\n\t\"mcpServers\": {\n\t\t\"other\": {\"command\": \"x\"}, /* too */\n\t},\n\t\"a\": []\n}\n",
    "{\"mcpServers\": {\"a\": {}},\n \"mcpServers\": {\n  // none\n }}\n",
    "{\n  \"hooks\": {\n    \"SessionStart\": [\n      {\"hooks\": [{\"command\": \"date; memmount hook\"}]}\n    ]\n  }\n}\n",
];

const TOML: [&str; 10] = [
    "",
    "# only a comment",
    "model = 'x'",
    "model = 'x'\n\n\n",
    "[mcp_servers]\n",
    "# begin\n[mcp_servers.a]\ncommand = \"a\"\n# enabled = false\n# end\n",
    "[mcp_servers.a]\ncommand = 'a'  # mine\n\n[[other]]\nb = '''\n[c]\n'''",
    "mcp_servers.a.command = 'a'\n[other]\n",
    "mcp_servers = { a = { command = 'a' } } # mine\n",
    "mcp_servers = {}\n",
];

#[test]
fn connect_only_inserts_and_disconnect_gives_the_same_text_back() {
    let ws = Workspace::new(Backend::Disk);
    let json = JSON.map(|text| ("gemini", ".gemini/settings.json", text));
    let toml = TOML.map(|text| ("codex", ".codex/config.toml", text));
    for (client, name, clean) in json.into_iter().chain(toml) {
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        for old in [clean.to_owned(), windows, clean.replacen('\n', "\r\n", 1)] {
            write(&ws, name, &old);
            let before = everything(&ws);
            assert_mentions(&ws.run(&["connect", client]).ok(), "the server");
            let new = read(&ws, name);
            let mut rest = new.chars();
            let is_kept = without_space(&old).chars().all(|kept| rest.any(|it| it == kept));
            assert!(is_kept, "{old:?} became {new:?}");
            let has_bare_lf = |text: &str| text.replace("\r\n", "").contains('\n');
            if old.contains("\r\n") && !has_bare_lf(&old) {
                assert!(!has_bare_lf(&new), "{new:?}");
            }
            assert_mentions(&ws.run(&["connect", client]).ok(), "has memmount already");
            ws.run(&["disconnect", client]).ok();
            assert_eq!(without_space(&read(&ws, name)), without_space(&old), "by way of {new:?}");
            assert_eq!(without_space(&everything(&ws)), without_space(&before));
        }
    }
}

#[test]
fn a_mark_crlf_and_no_final_newline_give_the_same_result_as_a_clean_file() {
    let ws = Workspace::new(Backend::Disk);
    let windows = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    for (client, name, clean) in
        [("gemini", ".gemini/settings.json", JSON[11]), ("codex", ".codex/config.toml", TOML[5])]
    {
        let [from_clean, from_windows] = [clean.to_owned(), windows(clean)].map(|old| {
            write(&ws, name, &old);
            ws.run(&["connect", client]).ok();
            let new = read(&ws, name);
            ws.run(&["disconnect", client]).ok();
            assert_eq!(read(&ws, name), old);
            new
        });
        assert_eq!(from_windows, windows(&from_clean));
    }
}

#[test]
fn comments_beside_what_is_removed_stay() {
    let ws = Workspace::new(Backend::Disk);
    for (old, left) in [
        ("/* a */ \"memmount\": {}, // b\n\"x\": 1", "/*a*///b\"x\":1"),
        ("\"x\": 1, /* a */ /* b */ \"memmount\": {} /* c */ // d\n", "\"x\":1/*a*//*b*//*c*///d"),
        ("\"memmount\": {} /* a */\n// b\n, \"x\": 1", "/*a*///b\"x\":1"),
        ("\"memmount\": {} // a\n", "//a"),
    ] {
        write(&ws, ".mcp.json", &format!("{{\"mcpServers\": {{{old}}}}}"));
        ws.run(&["disconnect"]).ok();
        assert_eq!(
            without_space(&read(&ws, ".mcp.json")),
            format!("{{\"mcpServers\":{{{left}}}}}")
        );
    }
    write(&ws, ".codex/config.toml", "# a\n[mcp_servers.memmount]\n# b\ncommand = 'x'\n# c\n[d]\n");
    ws.run(&["disconnect"]).ok();
    assert_eq!(read(&ws, ".codex/config.toml"), "# a\n# b\n# c\n[d]\n");
}

#[test]
fn the_receipts_of_an_older_version_still_count() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("memmount connect claude --mcp-only; memmount connect codex --mcp-only");
    let path = |name| ws.root.join(name).display().to_string();
    let receipts = json!({"added": [], "before": {
        path(".mcp.json"): [{"hollow": [["mcpServers"], " "]}],
        path(".codex/config.toml"): ["empty", "unfinished"],
    }});
    write(&ws, "../home/.local/state/memmount/connect.json", &receipts.to_string());
    ws.run(&["disconnect"]).ok();
    assert_eq!(settings(&ws, ".mcp.json"), json!({"mcpServers": {}}));
    assert_eq!(read(&ws, ".codex/config.toml"), "");
}

#[test]
fn a_new_table_does_not_part_another_from_its_comments() {
    let ws = Workspace::new(Backend::Disk);
    for old in
        [TOML[5], "[mcp_servers.a]\n\n# end\n\n[b]\n", "# begin\n[mcp_servers.a]\n[b]\n# end\n"]
    {
        write(&ws, ".codex/config.toml", old);
        assert!(ws.sh("memmount connect codex >&2; cat .codex/config.toml").starts_with(old));
    }
}

#[test]
fn an_entry_in_any_form_of_toml_is_completed() {
    let ws = Workspace::new(Backend::Disk);
    for old in [
        "[mcp_servers.memmount]\ncommand = 'x'\nenv_vars = [\n  'A', # mine\n]\n[mcp_servers.memmount.env]\nB = 'c'\n",
        "[mcp_servers]\nmemmount = { command = 'x', env_vars = ['A'] }\n",
        "[mcp_servers]\nmemmount.command = 'x'\n\"memmount\".env_vars = ['A']",
    ] {
        write(&ws, ".codex/config.toml", old);
        ws.run(&["connect", "codex"]).ok();
        let new: Value = toml_edit::de::from_str(&read(&ws, ".codex/config.toml")).unwrap();
        let entry = &new["mcp_servers"]["memmount"];
        assert_eq!([&entry["command"], &entry["default_tools_approval_mode"]], ["x", "approve"]);
        assert_eq!([&entry["env_vars"][0], &entry["env_vars"][1]], ["A", "MEMMOUNT_POSTGRES_URL"]);
        assert_eq!(ws.sh("memmount disconnect >&2; grep -r memmount . || true"), "");
    }
}

#[test]
fn edits_between_connect_and_disconnect_stay() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(r#"memmount connect claude; memmount connect codex
        sed -i 's/"mcp__memmount"/&, "Read"/; 0,/^          }/s//&, {"command": "date"}/' .claude/settings.json
        sed -i 's/^    }$/&,\n    "other": {}/' .mcp.json
        printf '# mine\n[mcp_servers.other]\n' >> .codex/config.toml
        memmount disconnect"#);
    assert_eq!(read(&ws, ".mcp.json"), "{\n  \"mcpServers\": {\n    \"other\": {}\n  }\n}\n");
    assert_eq!(
        settings(&ws, ".claude/settings.json"),
        json!({"permissions": {"allow": ["Read"]}, "hooks": {"SessionStart": [{"hooks": [{"command": "date"}]}]}})
    );
    assert_eq!(ws.sh("cat .codex/*"), "# mine\n[mcp_servers.other]\n");
}

#[test]
fn links_owner_and_mode_stay() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("mkdir .claude .gemini dots; echo '{\"a\": 1}' | tee dots/a dots/b
           chmod 666 dots/a; [ $UID != 0 ] || chown 1234:1234 dots/a
           ln -s dots/a .mcp.json; ln dots/b .claude/settings.json; ln -s ../dots/c .gemini/settings.json");
    let (before, facts) =
        (everything(&ws), "stat -c '%n %F %a %u %g' dots/[ab] .mcp.json .gemini/*");
    let old = ws.sh(facts);
    let connected =
        ws.sh("{ memmount connect claude; memmount connect gemini; } >&2; grep -l memmount dots/*");
    assert_eq!((&*connected, ws.sh(facts)), ("dots/a\ndots/b\ndots/c\n", old));
    ws.run(&["disconnect"]).ok();
    assert_eq!(without_space(&everything(&ws)), without_space(&before));
}

#[test]
fn json_that_the_agent_rejects_is_warned_of() {
    let ws = Workspace::new(Backend::Disk);
    let warning = |client, name, text| {
        write(&ws, name, text);
        ws.run(&["connect", client]).stderr
    };
    assert_mentions(&warning("claude", ".mcp.json", "{} // a"), "because it has a comment");
    assert_mentions(&warning("gemini", ".gemini/settings.json", "{\"a\": 1,}"), "a trailing comma");
    assert_eq!(warning("gemini", ".gemini/settings.json", "{\"a\": \",}\"} // a"), "");
    assert_eq!(warning("claude", ".mcp.json", "{\"a\": \"http://b\"}"), "");
}

#[test]
fn a_config_that_does_not_parse_is_left_alone() {
    for (client, name, text) in [
        ("claude", ".mcp.json", "{\"mcpServers\": {"),
        ("claude", ".mcp.json", "{\"mcpServers\": []}"),
        ("claude", ".mcp.json", "{\"mcpServers\": {\"memmount\": 1}}"),
        ("claude", ".mcp.json", "[]"),
        ("claude", ".claude/settings.json", "{\"hooks\": {\"SessionStart\": {}}}"),
        ("claude", ".claude/settings.json", "{\"permissions\": {\"allow\": 1}}"),
        ("codex", ".codex/config.toml", "[mcp_servers"),
        ("codex", ".codex/config.toml", "mcp_servers = 1"),
        ("codex", ".codex/config.toml", "[mcp_servers.memmount]\nenv_vars = 1"),
    ] {
        let ws = Workspace::new(Backend::Disk);
        write(&ws, name, text);
        let before = everything(&ws);
        ws.run(&["connect", client]).fails(1, &format!("{name} was left alone"));
        assert_eq!(everything(&ws), before);
    }
}

#[test]
fn print_spreads_a_file_of_one_line() {
    let ws = Workspace::new(Backend::Disk);
    write(&ws, ".mcp.json", "{\"a\":1}");
    let printed = ws.run(&["connect", "claude", "--print"]).ok();
    assert!(printed.starts_with("{\n  \"a\":1,\n  \"mcpServers\": {\n"), "{printed}");
    assert_eq!(ws.sh("ls -A; cat .mcp.json"), ".mcp.json\n{\"a\":1}");
}

#[test]
fn disconnect_minds_only_broken_files_that_name_memmount() {
    let ws = Workspace::new(Backend::Disk);
    write(&ws, ".codex", "");
    write(&ws, ".vscode/mcp.json", "{\"servers\": {");
    let before = everything(&ws);
    ws.sh("memmount connect claude; memmount disconnect");
    assert_eq!(everything(&ws), before);
    write(&ws, ".vscode/mcp.json", "{\"servers\": {\"memmount\": {");
    ws.run(&["disconnect"]).fails(1, ".vscode/mcp.json was left alone");
}

#[test]
fn opencodes_rules_count_in_any_file_and_form() {
    for (name, rules) in [
        ("opencode.json", json!({"*": "ask"})),
        ("../home/.config/opencode/opencode.json", json!("ask")),
    ] {
        let ws = Workspace::new(Backend::Disk);
        write(&ws, name, &json!({"permission": rules}).to_string());
        write(&ws, "opencode.jsonc", "{}");
        let before = everything(&ws);
        ws.run(&["connect", "opencode"]).ok();
        assert_eq!(settings(&ws, "opencode.jsonc")["permission"]["memmount_memory"], "allow");
        ws.run(&["disconnect"]).ok();
        assert_eq!(everything(&ws), before);
    }
    let ws = Workspace::new(Backend::Disk);
    for (word, warns) in [("ask", true), ("allow", false)] {
        let old = json!({"permission": word}).to_string();
        write(&ws, "opencode.json", &old);
        let warning = ws.run(&["connect", "opencode"]).stderr;
        assert_eq!(warning.contains("keeps your own `permission`"), warns, "{warning}");
        ws.run(&["disconnect"]).ok();
        assert_eq!(without_space(&read(&ws, "opencode.json")), old);
    }
}
