//! `connect` writes each client's config, and spoils nothing in it.

use std::fs;

use crate::support::*;

#[test]
fn reads_like_this() {
    let ws = Workspace::new(Backend::Disk);
    insta::assert_snapshot!(ws.transcript(&[
        "connect claude --print; ls -A",
        "connect claude; cat .mcp.json",
        "connect claude",
        "connect vscode; cat .vscode/mcp.json",
        "connect cursor; cat .cursor/mcp.json",
        "connect gemini; cat .gemini/settings.json",
        "connect codex; cat .codex/config.toml; ls -A",
    ]));
}

#[test]
fn other_entries_comments_and_style_stay() {
    let json = "{\n\t// mine\n\t\"servers\": {\n\t\t\"other\": {\"command\": \"x\"}, /* too */\n\t},\n\t\"inputs\": []\n}\n";
    let toml = "# mine\nmodel = 'x'  # too\n\n[mcp_servers.other]\ncommand = \"x\"\n";
    for (client, name, clean) in
        [("vscode", ".vscode/mcp.json", json), ("codex", ".codex/config.toml", toml)]
    {
        for old in [clean.to_owned(), format!("\u{feff}{}", clean.replace('\n', "\r\n"))] {
            let ws = Workspace::new(Backend::Disk);
            ws.sh(&format!("mkdir .{client}; touch real; chmod 600 real; ln -s ../real {name}"));
            fs::write(ws.root.join(name), &old).unwrap();
            let [once, twice] =
                [(); 2].map(|()| ws.sh(&format!("memmount connect {client} >&2; cat real")));
            let mut lines = once.split_inclusive('\n');
            assert!(old.split_inclusive('\n').all(|kept| lines.any(|line| line == kept)), "{once}");
            assert!(once.contains("memmount") && once == twice);
            assert_eq!(ws.sh("stat -c %a real"), "600\n");
        }
    }
}

#[test]
fn a_config_that_does_not_parse_is_left_alone() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("mkdir .codex");
    for (client, name, text) in [
        ("claude", ".mcp.json", "{\"mcpServers\": {"),
        ("claude", ".mcp.json", "{\"mcpServers\": []}"),
        ("claude", ".mcp.json", "[]"),
        ("codex", ".codex/config.toml", "[mcp_servers"),
    ] {
        fs::write(ws.root.join(name), text).unwrap();
        ws.run(&["connect", client]).fails(1, &format!("{name} was left alone"));
        assert_eq!(fs::read_to_string(ws.root.join(name)).unwrap(), text);
    }
}
