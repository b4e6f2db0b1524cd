//! `memmount hook`, which must never be in an agent's way.

use crate::support::*;

/// What the model is told, if anything. The hook must succeed.
#[track_caller]
pub fn told(ws: &Workspace, command: &str, input: Value) -> Option<String> {
    let output = ws.sh(&format!("echo '{input}' | {command}"));
    let reply: Value = serde_json::from_str(Some(&*output).filter(|it| !it.is_empty())?).unwrap();
    assert_eq!(reply["hookSpecificOutput"]["hookEventName"], input["hook_event_name"]);
    Some(reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap().to_owned())
}

fn start() -> Value {
    json!({"hook_event_name": "SessionStart", "source": "compact"})
}

#[test]
fn it_answers_starts_with_the_brief_and_nothing_else() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "Deploys go through Argo");
    let brief = Some(ws.run(&["brief"]).ok());
    ws.unmount();
    assert_eq!(told(&ws, "memmount hook", start()), brief, "it starts the daemon");
    let elsewhere = json!({"hook_event_name": "SubagentStart", "cwd": ws.root});
    assert_eq!(told(&ws, "(cd /; memmount hook)", elsewhere), brief);
    for input in [json!({"hook_event_name": "UserPromptSubmit"}), json!([1]), json!("text")] {
        assert_eq!(told(&ws, "memmount hook", input), None);
    }
    assert_eq!(ws.sh("memmount hook < /dev/null; memmount hook < <(sleep 3)"), "");
}

#[test]
fn without_a_store_it_says_how_to_start_one_and_creates_nothing() {
    let ws = Workspace::new(Backend::Disk);
    assert_mentions(&told(&ws, "memmount hook", start()).unwrap(), "`memory` tool");
    assert_eq!(ws.sh("find . ~ -mindepth 1 -not -name .gitconfig"), "");
}

#[test]
fn a_store_that_does_not_open_takes_one_line() {
    let ws = Workspace::mounted(Backend::Encrypted);
    let complaint = |command: &str, cause: &str| {
        let text = told(&ws, command, start()).unwrap();
        assert!(text.contains("could not be opened") && !text.contains('\n'), "{text}");
        assert_mentions(&text, cause);
    };
    let daemon = ws.daemon();
    daemon.signal(Signal::STOP);
    complaint("memmount hook", "in time");
    daemon.signal(Signal::CONT);
    ws.unmount();
    ws.sh("rm ../key");
    complaint("memmount hook", "key");
    complaint("memmount -C /nowhere hook", "/nowhere");
}

#[test]
fn claude_is_not_told_the_overview_that_it_loads_itself() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("MEMORY.md", "Preheat the oven\n");
    let repeats = |command, input| told(&ws, command, input).unwrap().contains("Preheat");
    assert!(repeats("CLAUDECODE=1 memmount hook", start()));
    ws.sh("memmount connect claude --native");
    assert!(!repeats("CLAUDECODE=1 memmount hook", start()));
    assert!(repeats("GEMINI_CLI=1 memmount hook", start()));
    assert!(repeats("CLAUDECODE=1 memmount hook", json!({"hook_event_name": "SubagentStart"})));
    ws.create("MEMORY.md", &"Preheat the oven\n".repeat(201));
    assert!(repeats("CLAUDECODE=1 memmount hook", start()), "it loads only 200 lines");
}

fn reply(ws: &Workspace, input: &Value) -> Value {
    serde_json::from_str(&ws.sh(&format!("echo '{input}' | memmount hook"))).unwrap_or_default()
}

#[test]
fn of_several_hooks_one_answers_each_start() {
    let ws = Workspace::new(Backend::Disk);
    let answers = |fields: Value| {
        let mut input = json!({"hook_event_name": "SessionStart", "cwd": ws.root.join("sub")});
        input.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let hook = format!("echo '{input}' | memmount hook");
        ws.sh(&format!("{hook} & {hook}; wait; {hook}")).matches("hookEventName").count()
    };
    ws.sh("git init -q; mkdir sub; memmount connect codex");
    assert_eq!(answers(json!({"session_id": "a"})), 3, "with one hook, each call is a start");
    ws.sh("memmount connect codex --user");
    for start in [
        json!({"session_id": "a", "source": "startup"}),
        json!({"session_id": "b", "source": "startup"}),
        json!({"session_id": "a", "source": "resume"}),
        json!({"session_id": "a", "source": "compact"}),
        json!({"session_id": "a", "source": "compact", "timestamp": 1}),
        json!({"session_id": "a", "source": "compact", "timestamp": 2}),
        json!({"session_id": "a", "hook_event_name": "SubagentStart", "agent_id": "1"}),
        json!({"session_id": "a", "hook_event_name": "SubagentStart", "agent_id": "2"}),
    ] {
        assert_eq!(answers(start.clone()), 1, "{start}");
    }
    assert_eq!(answers(json!({})), 3);
    assert_eq!(answers(json!({"session_id": "a", "hook_event_name": "SubagentStart"})), 3);
    let compact = json!({"session_id": "a", "source": "compact"});
    wait_until("the next compaction has a brief", || answers(compact.clone()) == 1);
}

#[test]
fn cursor_and_copilot_get_the_brief_where_they_look_for_it() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "Deploys go through Argo");
    let brief = ws.run(&["brief"]).ok();
    let cursor = json!({"hook_event_name": "sessionStart", "workspace_roots": [ws.root, "/"]});
    let said = ws.sh(&format!("cd; echo '{cursor}' | memmount hook"));
    assert_eq!(serde_json::from_str::<Value>(&said).unwrap(), json!({"additional_context": brief}));
    for copilot in [
        json!({"hook_event_name": "SessionStart", "session_id": "a", "timestamp": "2026"}),
        json!({"sessionId": "a", "timestamp": 1, "agentName": "explore", "agent_id": "b"}),
    ] {
        let reply = reply(&ws, &copilot);
        assert_eq!(reply["additionalContext"], brief);
        assert_eq!(reply["hookSpecificOutput"]["additionalContext"], brief);
    }
    assert_eq!(reply(&ws, &start()).get("additionalContext"), None, "Codex rejects that");
}

#[test]
fn it_approves_only_our_own_tools_for_copilot() {
    let ws = Workspace::new(Backend::Disk);
    let asked = |tool| {
        reply(&ws, &json!({"hookName": "permissionRequest", "timestamp": 1, "toolName": tool}))
    };
    assert_eq!(asked("memmount/memory_view"), json!({"behavior": "allow"}));
    for tool in ["bash", "other/memory", "memmount/other", "not-memmount/memory"] {
        assert_eq!(asked(tool), Value::Null);
    }
}

#[test]
fn a_worktrees_own_copy_of_the_mirror_is_not_repeated() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; memmount mount --mirror AGENTS.md; echo 'Use tabs' > memories/a.md; memmount sync
        git add -A; git commit -qm one; git worktree add -q ../tree; echo 'Preheat' > memories/b.md");
    let brief = told(&ws, "(cd ../tree; CODEX_THREAD_ID=1 memmount hook)", start()).unwrap();
    assert!(brief.contains("Preheat") && !brief.contains("Use tabs"), "{brief}");
}
