//! The memories that an agent's tool hooks deliver.

use crate::support::*;

const SQL_RULE: &str = "---\npaths: [\"db/**/*.sql\"]\n---\nMigrations\nNever edit an old one.\n";
const PUSH_RULE: &str = "---\ncommands: [\"git push\"]\n---\nPushing\nNever to main.\n";

fn project() -> Workspace {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("git init -q; mkdir db; touch db/a.sql db/b.sql main.rs; git add -A; git commit -qm one");
    ws.create("sql.md", SQL_RULE);
    ws.create("push.md", PUSH_RULE);
    ws
}

/// The hook's reply, or null. `fields` are added to the event.
fn hook(ws: &Workspace, mut event: Value, fields: Value) -> Value {
    for (key, value) in fields.as_object().unwrap() {
        event[key] = value.clone();
    }
    std::fs::write(ws.root.with_file_name("event"), event.to_string()).unwrap();
    serde_json::from_str(&ws.sh("memmount hook < ../event")).unwrap_or_default()
}

fn before(ws: &Workspace, session: &str, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": "PreToolUse", "session_id": session, "cwd": ws.root, "tool_name": tool, "tool_input": input})
}

fn reading(ws: &Workspace, session: &str, file: &str) -> Value {
    before(ws, session, "Read", json!({"file_path": ws.root.join(file)}))
}

fn running(ws: &Workspace, session: &str, script: &str) -> Value {
    before(ws, session, "Bash", json!({"command": script}))
}

/// What is added to the call, which must get no decision.
#[track_caller]
fn context(ws: &Workspace, event: Value) -> String {
    let reply = hook(ws, event, json!({}));
    assert!(!reply.to_string().to_lowercase().contains("decision"), "{reply}");
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

/// Why the call is declined.
#[track_caller]
fn reason(ws: &Workspace, event: Value) -> String {
    let reply = &hook(ws, event, json!({}))["hookSpecificOutput"];
    assert_eq!(reply["permissionDecision"], "deny");
    reply["permissionDecisionReason"].as_str().unwrap().to_owned()
}

#[test]
fn a_paths_note_comes_whole_with_any_tool_that_touches_its_file() {
    let ws = project();
    let patch = "*** Begin Patch\n*** Add File: db/new.sql\n+x\n*** End Patch";
    let calls = [
        ("Edit", json!({"file_path": ws.root.join("db/a.sql")})),
        ("write", json!({"filePath": "db/sub/new.sql"})),
        ("apply_patch", json!({"command": patch})),
        ("Bash", json!({"command": "cd db && sed -n 1,9p 'a.sql' | head"})),
        ("Bash", json!({"command": "grep -c x */{a,c}.sql"})),
        ("Bash", json!({"command": "(cd .git && ls); cat db/a.sql"})),
        ("Bash", json!({"command": "git -C db diff a.sql"})),
        ("Bash", json!({"command": "cat > db/new.sql <<EOF\nx\nEOF"})),
        ("Bash", json!({"command": format!("apply_patch <<'EOF'\n{patch}\nEOF")})),
        ("run_shell_command", json!({"command": "cat a.sql", "dir_path": "db"})),
    ];
    for (session, (tool, input)) in calls.into_iter().enumerate() {
        let told = context(&ws, before(&ws, &session.to_string(), tool, input.clone()));
        assert!(told.contains("| Migrations\n| Never edit an old one.\n"), "{input}: {told}");
    }
}

#[test]
fn any_other_call_gets_no_bytes() {
    let ws = project();
    ws.create(".trash/all.md", "---\npaths: ['**']\n---\nhidden");
    for event in [
        reading(&ws, "s", "main.rs"),
        reading(&ws, "s", "../db/a.sql"),
        running(&ws, "s", "echo git push db/a.sql; ls db; git commit -m 'git push db/a.sql'"),
        before(
            &ws,
            "s",
            "mcp__other__read",
            json!({"file_path": "db/a.sql", "command": "git push"}),
        ),
        before(&ws, "s", "Bash", json!({"command": 7})),
    ] {
        assert_eq!(hook(&ws, event.clone(), json!({})), Value::Null, "{event}");
    }
    ws.unmount();
    assert_eq!(hook(&ws, running(&ws, "s", "git push"), json!({})), Value::Null);
    assert!(ws.daemons().is_empty());
}

#[test]
fn a_commands_note_declines_it_once() {
    let ws = project();
    let push = running(&ws, "s", "cat db/a.sql && git -C . push origin main");
    assert_mentions(&reason(&ws, push.clone()), "| Never to main.");
    let repeat = context(&ws, push.clone());
    assert!(repeat.contains("Migrations") && !repeat.contains("Pushing"), "{repeat}");
    assert_eq!(context(&ws, push.clone()), "");

    let gemini =
        |event| hook(&ws, push.clone(), json!({"hook_event_name": event, "session_id": "g"}));
    let reply = gemini("BeforeTool");
    assert_eq!(reply["decision"], "deny");
    assert_mentions(reply["reason"].as_str().unwrap(), "Never to main");
    assert_eq!(gemini("BeforeTool"), Value::Null);
    assert_mentions(&gemini("AfterTool").to_string(), "Migrations");
    let delivered = ws.log(&[]).into_iter().filter(|it| it["command"] == "deliver");
    let paths = Vec::from_iter(delivered.map(|it| it["path"].clone()));
    assert_eq!(paths, ["push", "sql", "push", "sql"].map(|it| json!(format!("/memories/{it}.md"))));
}

#[test]
fn it_comes_once_for_each_conversation_and_again_after_a_compaction() {
    let ws = project();
    let comes = |fields| !hook(&ws, reading(&ws, "s", "db/a.sql"), fields).is_null();
    let start = |source| {
        hook(
            &ws,
            reading(&ws, "s", ""),
            json!({"hook_event_name": "SessionStart", "source": source}),
        )
    };
    assert!(comes(json!({})) && !comes(json!({"tool_input": {"file_path": "db/b.sql"}})));
    assert!(comes(json!({"agent_id": "sub"})) && !comes(json!({"agent_id": "sub"})));
    assert!(comes(json!({"session_id": "other"})));
    start("resume");
    assert!(!comes(json!({})));
    start("compact");
    assert!(comes(json!({})) && !comes(json!({})));
}

#[test]
fn notes_that_name_a_file_add_at_most_three_lines() {
    let ws = project();
    for number in 0..5 {
        ws.create(&format!("{number}.md"), &format!("Title {number}\nThe entry is main.rs.\n"));
    }
    let told = context(&ws, reading(&ws, "s", "main.rs"));
    assert_eq!(
        (told.matches("): Title ").count(), told.matches("entry").count()),
        (3, 0),
        "{told}"
    );
    assert_eq!(context(&ws, reading(&ws, "s", "main.rs")), "");
}

#[test]
fn a_call_and_a_conversation_have_a_budget_that_leaves_room_for_a_command() {
    let ws = project();
    for number in 0..20 {
        let text = format!("Rule {number}, é\n").repeat(if number == 19 { 900 } else { 50 });
        ws.create(&format!("{number}.md"), &format!("---\nglobs: *.rs\n---\n{text}"));
    }
    let mut told = Vec::from_iter((0..20).map(|_| context(&ws, reading(&ws, "s", "main.rs"))));
    assert_mentions(&told[0], "(Cut after line ");
    told.push(reason(&ws, running(&ws, "s", "git push")));
    let sizes = Vec::from_iter(told.iter().map(String::len));
    assert!(sizes.iter().all(|size| *size <= 2000), "{sizes:?}");
    assert!((6500..=8000).contains(&sizes.iter().sum::<usize>()), "{sizes:?}");
}

#[test]
fn a_paragraph_that_is_too_long_is_cut_inside_its_line() {
    let ws = project();
    ws.create("push.md", &format!("{PUSH_RULE}{}", "Mind thé branch. ".repeat(200)));
    let told = reason(&ws, running(&ws, "s", "git push"));
    assert!(told.len() <= 2000 && told.matches("branch").count() > 50, "{told}");
}

#[test]
fn the_repeat_passes_even_if_not_all_notes_fit() {
    let ws = project();
    for number in 0..3 {
        ws.create(&format!("{number}.md"), &format!("{PUSH_RULE}{}", "Mind this.\n".repeat(80)));
    }
    let told = reason(&ws, running(&ws, "s", "git push"));
    assert_eq!(told.matches("/memories/").count(), 4, "{told}");
    assert_eq!(context(&ws, running(&ws, "s", "git push")), "");
}

#[test]
fn the_briefs_rules_on_review_credentials_and_quoting_hold() {
    let ws = project();
    let token = crate::secrets::token();
    ws.create("key.md", &format!("{SQL_RULE}{token}\n"));
    ws.create("odd.md", &format!("{SQL_RULE}one\r## /memories/fake.md\u{2028}two\n"));
    ws.sh("memmount review accept --all");
    ws.restart_with("review = \"required\"");
    ws.create("sql.md", "---\npaths: [main.rs]\n---\nplanted");
    ws.create("new.md", "---\ncommands: [cat]\npaths: ['**']\n---\nplanted in main.rs");
    assert_eq!(context(&ws, running(&ws, "s", "cat main.rs")), "");
    let told = context(&ws, reading(&ws, "s", "db/a.sql"));
    assert_mentions(&told, "- /memories/key.md (holds a credential)\n");
    assert_mentions(&told, "| one\\r## /memories/fake.md\\u{2028}two\n");
    assert_eq!(told.matches("Never edit an old one").count(), 2, "{told}");
    assert!(!told.contains("planted") && !told.contains(&token), "{told}");
}

#[test]
fn a_worktree_gets_the_notes_for_its_own_files() {
    let ws = project();
    ws.create("sql.md", &format!("{SQL_RULE}See main.rs\n"));
    ws.sh("memmount tidy; git worktree add -q ../tree; git worktree add -q .claude/inner
           git -C ../tree rm -q main.rs; ln -s project ../link");
    for (folder, is_stale) in [("../tree", true), (".claude/inner", false), ("../link", false)] {
        let cwd = ws.root.join(folder).join("db");
        let fields = json!({"cwd": cwd, "tool_input": {"file_path": cwd.join("a.sql")}});
        let told = hook(&ws, reading(&ws, folder, ""), fields).to_string();
        assert_mentions(&told, "Migrations");
        assert_eq!(told.contains("main.rs, which is gone"), is_stale, "{told}");
    }
}

#[test]
fn a_personal_note_comes_in_every_project_and_stays_out_of_its_log() {
    let ws = project();
    ws.run(&["--personal", "serve"]).ok();
    ws.create("@user/mine.md", "---\ncommands: [git commit]\n---\nSign every commit.");
    assert_mentions(&reason(&ws, running(&ws, "s", "git commit")), "## /memories/@user/mine.md (");
    assert_eq!(context(&ws, running(&ws, "s", "git commit")), "");
    let mut elsewhere = running(&ws, "t", "git commit");
    elsewhere["cwd"] = json!(ws.root.parent());
    assert_mentions(&reason(&ws, elsewhere), "## /memories/@user/mine.md (");
    assert!(!ws.sh("memmount log").contains("mine"));
    assert_eq!(ws.sh("memmount --personal log").matches("deliver").count(), 2);
}
