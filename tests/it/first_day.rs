//! What a new user meets: the memories that they have already, and no store yet.

use crate::support::*;

const OWN_NOTES: &str = r#"git init -q; note() { mkdir -p "$(dirname "$1")"; echo "$2" > "$1"; touch -d 2024-03-01 "$1"; }
    claude=~/.claude/projects/$(printf %s "$PWD" | tr -c 'a-zA-Z0-9' -)/memory
    note $claude/MEMORY.md 'By Claude'; note ~/deploy.md 'Through Argo'; ln -s ~/deploy.md $claude
    note ~/.codex/memories/style.md 'Be short'; note ~/.codex/memories/.git/HEAD ref
    note ~/.gemini/tmp/app/memory/MEMORY.md 'By Gemini'; note ~/.gemini/tmp/other/memory/no.md 'Not ours'
    note ~/.gemini/tmp/app/.project_root "$PWD"; note ~/.gemini/GEMINI.md 'Use tabs'"#;

fn with_own_notes() -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(OWN_NOTES);
    ws
}

fn paths(ws: &Workspace) -> Vec<String> {
    let path = |it: &Value| it["path"].as_str().unwrap().replace("/memories/", "");
    ws.rows(&["ls"]).iter().map(path).collect()
}

fn stores(ws: &Workspace) -> String {
    ws.sh("find . ~ -name .memmount")
}

/// The texts of the results of these calls over MCP, one after the other.
fn over_mcp(ws: &Workspace, calls: &[(&str, Value)]) -> String {
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    let calls = calls
        .iter()
        .map(|(name, arguments)| ("tools/call", json!({"name": name, "arguments": arguments})));
    let messages = [("initialize", hello)].into_iter().chain(calls).enumerate();
    let lines = messages.map(|(id, (method, params))| {
        format!("'{}' ", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    });
    ws.sh(&format!(
        "printf '%s\\n' {} | memmount mcp | jq -r '.result.content[]?.text'",
        String::from_iter(lines)
    ))
}

#[test]
fn import_from_copies_each_agents_notes_with_their_dates_and_only_once() {
    let ws = with_own_notes();
    let import = || ws.sh("for it in claude codex gemini; do memmount import --from $it; done");
    import();
    let all = ["@user/GEMINI.md", "@user/style.md", "MEMORY.gemini.md", "MEMORY.md", "deploy.md"];
    assert_eq!(paths(&ws), all);
    assert!(
        ws.rows(&["ls"]).iter().all(|it| it["modified"].as_str().unwrap().starts_with("2024-0"))
    );
    assert_eq!(ws.history("/memories").len(), 2);

    ws.sh("for n in 1 2; do echo $n | memmount write MEMORY.md; done; memmount undo; memmount rm deploy.md");
    assert_eq!(import().matches("Nothing changed").count(), 4);
    ws.sh("memmount --personal undo");
    assert_eq!(import().matches("Imported 1 file").count(), 1);
    ws.run(&["import", "--from", "cursor"]).fails(1, "no notes that Cursor keeps");
}

#[test]
fn import_takes_any_single_note() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh(r"printf '\xef\xbb\xbfSee the `<memories>` tag\r\n' > a.md; printf '\xe9\0' > b.bin; touch -d 2024-03-01 a.md
        memmount import a.md --into notes; memmount import b.bin; cmp a.md memories/notes/a.md; cmp b.bin memories/b.bin");
    assert_eq!(ws.sh("date -r memories/notes/a.md +%F"), "2024-03-01\n");
}

#[test]
fn connect_says_what_it_found_and_takes_nothing_unasked() {
    let ws = with_own_notes();
    let said = ws.sh("memmount connect codex <<< y");
    for part in [
        "Claude Code has 2 notes of its own for this project",
        "`memmount connect claude --native`",
        "Codex has 1 note of its own for all projects, in ~/.codex/memories",
        "`memmount import --from gemini`",
    ] {
        assert_mentions(&said, part);
    }
    assert_eq!(stores(&ws), "");
    ws.on_terminal("memmount connect codex", "y\ny\nn\n\n");
    assert_eq!(paths(&ws), ["@user/style.md", "MEMORY.md", "deploy.md"]);
    assert_mentions(&ws.sh("cat .claude/settings.local.json"), "autoMemoryDirectory");
    assert!(!ws.sh("memmount connect codex").contains("Claude Code has"));
}

#[test]
fn a_clone_is_told_of_the_memories_on_its_remote() {
    let mut ws = Workspace::mounted(Backend::Disk);
    ws.create("deploy.md", "Through Argo");
    ws.sh("git init -q; git commit -q --allow-empty -m one; git init -q --bare ../host.git
        git remote add origin ../host.git; git push -q origin main; memmount remote add origin --yes
        git clone -q -o team ../host.git ../clone; git fetch -q");
    assert!(!ws.sh("memmount brief; memmount status").contains("remote add"));
    ws.unmount();
    ws.root.set_file_name("clone");
    let start = r#"hook <<< '{"hook_event_name":"SessionStart"}'"#;
    for command in ["connect claude", "brief", start, "status", "status --json", "doctor"] {
        let said = ws.sh(&format!("memmount {command} 2>&1 || true"));
        assert_mentions(&said, "team has memories on its branch memmount");
        assert_mentions(&said, "`memmount remote add team`");
    }
    assert_eq!(stores(&ws), "");
    ws.on_terminal("memmount connect claude", "y\n");
    assert_mentions(&ws.sh("memmount brief | tail -n 1"), "deploy.md: Through Argo");
}

#[test]
fn reading_creates_nothing_and_the_first_write_makes_the_store() {
    let ws = Workspace::new(Backend::Disk);
    ws.run(&["ls"]).fails(3, "not running here");
    ws.sh("git init -q; memmount connect claude");
    assert_mentions(&ws.run(&["brief"]).ok(), "There are no memories yet.");
    assert_eq!(ws.sh("memmount ls --json; memmount search port --json"), "[]\n[]\n");
    assert_mentions(&ws.sh(&format!("memmount call '{}'", view("/memories"))), "4K\t/memories");
    let said = over_mcp(
        &ws,
        &[
            ("memory", view("/memories")),
            ("memory_view", json!({"path": "/memories/a.md"})),
            ("memory_search", json!({"query": "port"})),
            ("memory", delete("/memories/a.md")),
        ],
    );
    assert_eq!(said.matches("does not exist").count(), 2, "{said}");
    assert_eq!((stores(&ws), ws.daemons().len()), (String::new(), 0));

    ws.sh("memmount --personal serve");
    let said = over_mcp(
        &ws,
        &[
            ("memory", create("/memories/@user/me.md", "Be short")),
            ("memory_search", json!({"query": "short"})),
        ],
    );
    assert_mentions(&said, "1\tBe short");
    assert_eq!(
        (paths(&ws), ws.sh("find . -name .memmount")),
        (vec!["@user/me.md".into()], String::new())
    );
    let said = over_mcp(
        &ws,
        &[
            ("memory", rename("/memories/@user/me.md", "/memories/me.md")),
            ("memory_view", json!({"path": "/memories/me.md", "command": "delete"})),
        ],
    );
    assert_mentions(&said, "1\tBe short");
    assert_eq!(ws.read("me.md"), "Be short");
}

#[test]
fn no_write_makes_a_store_where_an_agents_would_not() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; mkdir sub; memmount connect claude --user");
    for script in ["cd; echo x | memmount write a.md", "echo x | memmount -C sub write a.md"] {
        ws.try_sh(script).fails(3, "not running here");
    }
    ws.run(&["import", "missing.md"]).fails(1, "missing.md");
    over_mcp(
        &ws,
        &[
            ("memory", rename("/memories/a.md", "/memories/b.md")),
            ("memory", json!({"command": "create", "path": "/memories/a.md"})),
        ],
    );
    assert_eq!(stores(&ws).lines().count(), 1, "only the personal one");
}

#[test]
fn a_clone_that_tracks_its_memories_is_told_how_to_adopt_them() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; mkdir memories; echo text > memories/a.md");
    for command in ["connect claude", "brief", r#"hook <<< '{"hook_event_name":"SessionStart"}'"#] {
        assert_mentions(&ws.sh(&format!("memmount {command}")), "`memmount mount` adopts them");
    }
}
