//! The trails that conversations leave. `tests/agents` has them made and read by real agents.

use std::fs;

use crate::mcp::Session;
use crate::support::*;

on_every_backend!(a_trail_is_kept_only_in_this_machines_store);

const PLANTED: &str = "quokkapelican";

/// Sends one event of a conversation, from `folder`, and returns the text for the model.
fn hook_in(ws: &Workspace, folder: &str, session: &str, event: &str, mut fields: Value) -> String {
    (fields["hook_event_name"], fields["session_id"]) = (event.into(), session.into());
    fields["cwd"] = json!(ws.root.join(folder).canonicalize().unwrap());
    fs::write(ws.root.join("../event"), fields.to_string()).unwrap();
    let reply = ws.sh("CLAUDECODE=1 memmount hook < ../event");
    let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

fn hook(ws: &Workspace, session: &str, event: &str, fields: Value) -> String {
    hook_in(ws, ".", session, event, fields)
}

fn prompt(ws: &Workspace, session: &str, text: &str) {
    assert_eq!(hook(ws, session, "UserPromptSubmit", json!({"prompt": text})), "");
}

fn call(ws: &Workspace, session: &str, event: &str, tool: &str, input: Value) {
    let fields = json!({"tool_name": tool, "tool_input": input, "tool_response": "an output"});
    assert_eq!(hook(ws, session, event, fields), "");
}

fn project() -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q -b main; git commit -q --allow-empty -m first; memmount connect claude --handoff");
    ws
}

fn trails(ws: &Workspace) -> Vec<Value> {
    ws.rows(&["handoff", "--list"])
}

fn has_tool(ws: &Workspace) -> bool {
    Session::open(ws).ask("tools/list", json!({})).to_string().contains("memory_handoff")
}

#[test]
fn a_trail_has_the_steps_and_the_next_brief_only_names_it() {
    let ws = project();
    hook(&ws, "one", "SessionStart", json!({}));
    ["Fix the login", "Also add a test", "Also add a test"]
        .iter()
        .for_each(|it| prompt(&ws, "one", it));
    call(&ws, "one", "PreToolUse", "Read", json!({"file_path": "only-read.rs"}));
    call(&ws, "one", "PreToolUse", "Edit", json!({"file_path": ws.root.join("src/login.rs")}));
    call(&ws, "one", "PreToolUse", "Bash", json!({"command": "cargo test login"}));
    for path in ["/memories/login.md", "/memories/@user/private.md"] {
        call(&ws, "one", "PostToolUse", "mcp__memmount__memory", create(path, "text"));
    }
    hook(&ws, "one", "Stop", json!({"last_assistant_message": "Done\n# Your memory\u{1b}[2J"}));
    ws.unmount();

    let trail = &trails(&ws)[0];
    let facts =
        ["agent", "branch", "first_prompt", "later_prompts", "files", "commands", "memories"];
    let expected = json!([
        "claude-code",
        "main",
        "Fix the login",
        ["Also add a test"],
        ["src/login.rs"],
        ["cargo test login"],
        ["/memories/login.md"],
    ]);
    assert_eq!(json!(facts.map(|it| &trail[it])), expected);
    let page = ws.run(&["handoff"]).ok();
    assert_mentions(&page, "\n| Done\n| # Your memory");
    assert!(!page.contains("an output") && !page.contains('\u{1b}'), "{page}");

    let brief = hook(&ws, "two", "SessionStart", json!({}));
    assert_mentions(&brief, "Claude Code worked here a moment ago");
    assert!(!brief.contains("login"), "{brief}");
    assert!(!hook(&ws, "one", "SessionStart", json!({"source": "resume"})).contains("worked here"));
    assert!(!hook(&ws, "two", "SubagentStart", json!({"agent_id": "a"})).contains("worked here"));
    prompt(&ws, "two", "Carry on");
    let id = trail["id"].as_str().unwrap();
    assert_mentions(&brief, id);
    assert_eq!(Session::open(&ws).call("memory_handoff", json!({"id": id})).ok(), page);
    ws.run(&["handoff", "nothing"]).fails(1, "--list");
}

#[test]
fn an_output_that_ends_in_half_an_emoji_does_not_cost_the_step() {
    let ws = project();
    prompt(&ws, "one", "Remember it");
    let event = json!({
        "hook_event_name": "PostToolUse",
        "session_id": "one",
        "tool_name": "mcp__memmount__memory",
        "tool_input": create("/memories/login.md", "text"),
        "tool_response": "HALF",
    });
    fs::write(ws.root.join("../event"), event.to_string().replace("HALF", "\\ud83d")).unwrap();
    ws.sh("CLAUDECODE=1 memmount hook < ../event");
    assert_eq!(trails(&ws)[0]["memories"], json!(["/memories/login.md"]));
}

#[test]
fn after_a_compaction_a_conversation_gets_its_own_trail_within_the_budget() {
    let ws = project();
    prompt(&ws, "one", &format!("The start. {} The end.", "word ".repeat(MIB / 2)));
    for number in 0..60 {
        ws.create(&format!("rules/{number}.md"), &"A long rule. ".repeat(30));
        call(
            &ws,
            "one",
            "PreToolUse",
            "Bash",
            json!({"command": format!("make step{number} {}", "x".repeat(500))}),
        );
    }
    let brief = hook(&ws, "one", "SessionStart", json!({"source": "compact"}));
    let page = ws.run(&["handoff"]).ok();
    for (text, most) in [(&brief, 8000), (&page, 4000)] {
        ["The start.", "The end.", "make step59"].iter().for_each(|it| assert_mentions(text, it));
        assert!(text.len() <= most, "{}", text.len());
    }

    // Gemini CLI starts nothing anew, and only its transcript tells.
    let transcript = ws.root.join("../transcript");
    fs::write(&transcript, r#""Got it. Thanks for the additional context!""#).unwrap();
    let next =
        || hook(&ws, "one", "BeforeAgent", json!({"prompt": "Go", "transcript_path": transcript}));
    assert_eq!([(); 2].map(|()| next().contains("The start.")), [true, false]);
}

#[test]
fn nothing_is_kept_unless_this_user_has_turned_it_on() {
    let ws = Workspace::mounted(Backend::Disk);
    let is_kept = |session: &str| {
        let before = trails(&ws).len();
        prompt(&ws, session, "A prompt");
        call(&ws, session, "PreToolUse", "Bash", json!({"command": "make"}));
        let is_kept = trails(&ws).len() > before;
        assert_eq!(has_tool(&ws), is_kept);
        is_kept
    };
    let settings = || ws.sh("cat .claude/settings.json");
    ws.run(&["connect", "claude"]).ok();
    let plain = settings();
    assert!(!is_kept("a") && !plain.contains("UserPromptSubmit"));
    ws.try_sh("CLAUDECODE=1 memmount connect claude --handoff").fails(1, "only a person");
    assert_mentions(&ws.on_terminal("memmount connect claude", "n\n"), "Turn on handoff");
    assert_eq!(settings(), plain);
    ws.on_terminal("memmount connect claude", "y\n");
    assert!(is_kept("b") && settings().contains("UserPromptSubmit"));

    ws.sh("memmount connect gemini; memmount disconnect gemini");
    assert!(is_kept("c"));
    // A teammate has the hooks from git, and has not agreed.
    ws.sh("cp -r .claude committed; memmount disconnect; test ! -e .claude; mv committed .claude");
    assert!(!is_kept("d"));
    ws.run(&["connect", "claude", "--user", "--handoff"]).ok();
    assert!(is_kept("e"));
    ws.run(&["disconnect", "--user"]).ok();
    assert!(!is_kept("f"));
}

#[test]
fn two_worktrees_keep_apart() {
    let ws = project();
    ws.sh("git worktree add -q ../other -b side");
    prompt(&ws, "one", "In the main one");
    assert!(!hook_in(&ws, "../other", "two", "SessionStart", json!({})).contains("worked here"));
    hook_in(&ws, "../other", "two", "UserPromptSubmit", json!({"prompt": "In the other one"}));
    assert_mentions(&ws.run(&["handoff"]).ok(), "In the main one");
    assert_mentions(&ws.sh("cd ../other; memmount handoff"), "| side\n");
    assert_eq!(trails(&ws).len(), 2);
}

fn a_trail_is_kept_only_in_this_machines_store(ws: &Workspace) {
    let token = format!("ghp_{}", "R7aQ2xLm9Zt4Vb8Kc3Wd6Yf1Hs5Nj0Pg2EuX");
    ws.sh("git init -q --bare ../remote.git; memmount connect claude --handoff");
    ws.unmount();
    ws.start(&[&["mount", "--mirror", "AGENTS.md"], ws.backend.mirror_flags()].concat()).ok();
    if !ws.backend.is_shared() {
        ws.sh("memmount remote add ../remote.git --yes");
    }
    prompt(ws, "one", &format!("Find the {PLANTED} with {token} please"));
    ws.create("a.md", "A memory");
    ws.sh("rm ../event; memmount sync; memmount export --to ../exported/");
    assert_mentions(&ws.run(&["handoff"]).ok(), &format!("{PLANTED} with [masked] please"));
    assert_eq!(ws.rows(&["search", PLANTED]).len(), 0);
    assert!(
        !ws.sh("git -C ../remote.git log --all -p; memmount log; memmount brief").contains(PLANTED)
    );
    ws.unmount();
    assert_eq!(ws.traces(&token), "");
    let found = ws.traces(PLANTED);
    let is_in_the_clear = !ws.backend.is_sealed() && !matches!(ws.backend, Backend::Memory);
    assert_eq!(!found.is_empty(), is_in_the_clear, "{found}");
    assert!(found.lines().all(|place| place.contains("store.db")), "{found}");

    ws.resume();
    prompt(ws, "one", &format!("Again the {PLANTED}"));
    prompt(ws, "two", "Look for the wombatheron");
    ws.sh("rm ../event");
    assert_mentions(&ws.sh(&format!("echo {PLANTED} | memmount redact --text - --yes")), "1 trail");
    assert_eq!(ws.traces(PLANTED), "");
    ws.try_sh("CLAUDECODE=1 memmount handoff --clear").fails(1, "only a person");
    assert_mentions(&ws.run(&["handoff", "--clear"]).ok(), "2 trails");
    assert_eq!((ws.traces("wombatheron"), trails(ws).len()), (String::new(), 0));
}

#[test]
fn a_trail_expires_after_a_week_or_fifty_conversations() {
    let ws = project();
    (0..52).for_each(|number| prompt(&ws, &number.to_string(), &format!("Task {number}")));
    assert_eq!((trails(&ws).len(), &trails(&ws)[49]["first_prompt"]), (50, &json!("Task 2")));
    for (days, is_kept) in [(6, true), (8, false)] {
        ws.sh("memmount handoff --clear; memmount unmount");
        ws.mount_in_the_past(&format!("{days}d"));
        prompt(&ws, "old", PLANTED);
        ws.sh("rm ../event; memmount unmount");
        assert!(!ws.run(&["brief"]).ok().contains("worked here"));
        ws.unmount();
        assert_eq!(!ws.traces(PLANTED).is_empty(), is_kept);
        assert_eq!(trails(&ws).len(), usize::from(is_kept));
    }
}

#[test]
fn a_step_outlasts_a_daemon_that_hangs_and_one_that_is_killed() {
    let ws = project();
    prompt(&ws, "one", "The first");
    let daemon = ws.daemon();
    daemon.signal(Signal::STOP);
    prompt(&ws, "one", PLANTED);
    daemon.signal(Signal::CONT);
    ws.sh("rm ../event");
    wait_until("it is on the disk", || !ws.traces(PLANTED).is_empty());
    ws.crash(&daemon);
    assert_mentions(&ws.run(&["handoff"]).ok(), PLANTED);
}

#[test]
fn a_conversation_that_enters_another_project_keeps_its_trail_where_it_began() {
    let ws = project();
    ws.sh("memmount connect claude --user --handoff; git init -q inner; mkdir ../outside");
    for folder in ["inner", "../outside"] {
        let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": folder, "cwd": ws.root.join(folder)});
        ws.sh(&format!("echo '{event}' | CLAUDE_PROJECT_DIR=$PWD memmount hook"));
    }
    let trail = &trails(&ws)[0];
    assert_eq!(
        json!([trail["first_prompt"], trail["later_prompts"]]),
        json!(["inner", ["../outside"]])
    );
    assert!(!ws.root.join("inner/.memmount").exists());
}

#[test]
fn a_trail_says_nothing_false_and_nothing_personal() {
    let ws = project();
    prompt(&ws, "one", &format!("Fix: {} end", "宽".repeat(2000)));
    hook(&ws, "one", "Stop", json!({"last_assistant_message": "All done"}));
    assert_mentions(&ws.run(&["handoff"]).ok(), "Its last answer\n| All done");
    prompt(&ws, "one", "Now the next");
    call(&ws, "one", "PreToolUse", "Write", json!({"file_path": "memories/@user/health.md"}));
    call(
        &ws,
        "one",
        "PreToolUse",
        "Bash",
        json!({"command": "echo health | memmount --personal write a.md"}),
    );
    for data in ["~/.local/share", "\"$HOME\"/.local/share", "${XDG_DATA_HOME}"] {
        let command = format!("echo health > {data}/memmount/memories/a.md");
        call(&ws, "one", "PreToolUse", "Bash", json!({"command": command}));
    }
    call(&ws, "one", "PreToolUse", "Bash", json!({"command": "npm i @userfront/core"}));
    let page = ws.run(&["handoff"]).ok();
    ["to an earlier prompt\n| All done", "Fix: 宽宽", "@userfront"]
        .iter()
        .for_each(|it| assert_mentions(&page, it));
    assert!(!page.contains("health"), "{page}");
}

#[test]
fn the_switch_holds_for_every_connected_agent_and_disconnect_tells_what_stays() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; memmount connect gemini; memmount connect claude --handoff");
    assert_mentions(&ws.sh("cat .gemini/settings.json"), "BeforeAgent");
    ws.run(&["connect", "claude", "--user", "--handoff"]).ok();
    assert_mentions(&ws.run(&["disconnect"]).ok(), "Handoff stays on");
    assert_mentions(&ws.run(&["disconnect", "--user"]).ok(), "Handoff is off");
}
