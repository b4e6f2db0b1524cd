//! `log` and `ls`: seeing what happened, and what is there.

use std::{fs, thread};

use crate::support::*;

on_every_backend!(
    has_reads_failures_and_each_door,
    shows_a_conflict,
    filters_by_path_actor_and_time,
    is_not_flooded_by_grep_git_or_a_save,
    follows_live,
    is_bounded,
    last_access_counts_views_and_opens,
    nothing_from_a_model_reaches_a_terminal_raw,
);
on_persistent_backends!(survives_a_restart_until_cleared, has_the_changes_after_a_crash);

fn lines(events: &[Value]) -> Vec<String> {
    let line = |it: &Value| format!("{} {} {} {}", it["via"], it["command"], it["path"], it["ok"]);
    events.iter().map(|event| line(event).replace('"', "")).collect()
}

#[test]
fn reads_like_this() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.tool(by("claude", create("/memories/prefs.md", "- uses tabs\n"))).ok();
    ws.tool(by("claude", create("/memories/work/api/plan.md", &"x".repeat(1536)))).ok();
    ws.tool(by("claude", view("/memories/prefs.md"))).ok();
    ws.tool(by("codex", str_replace("/memories/prefs.md", "a secret", ""))).error();
    ws.tool(by("codex", rename("/memories/work", "/memories/jobs"))).ok();
    ws.sh("sed -i s/tabs/spaces/ memories/prefs.md");
    insta::assert_snapshot!(ws.transcript(&[
        "pin prefs.md",
        "ls",
        "ls jobs/api",
        "ls jobs/none",
        "log",
        "log --actor codex -n 1",
        "log --since soon",
        "history prefs.md",
        "history jobs/api/plan.md",
        "history pref.md",
    ]));
}

fn has_reads_failures_and_each_door(ws: &Workspace) {
    ws.create("a.md", "one");
    ws.view("a.md");
    ws.tool(str_replace("/memories/a.md", "private", "")).error();
    ws.tool(view("/etc/passwd")).error();
    ws.write("a.md", "two");
    ws.run(&["undo"]).ok();
    ws.run(&["undo", "999"]).fails(1, "999");
    let log = ws.log(&[]);
    assert_eq!(
        lines(&log),
        [
            "tool create /memories/a.md true",
            "tool view /memories/a.md true",
            "tool str_replace /memories/a.md false",
            "tool view /etc/passwd false",
            "mount save /memories/a.md true",
            "cli undo /memories/a.md true",
            "cli undo /memories false",
        ]
    );
    assert_eq!((&log[2]["error"], &log[5]["actor"]), (&json!("no match"), &json!("owner")));
    assert!(!json!(log).to_string().contains("private"));
}

fn shows_a_conflict(ws: &Workspace) {
    ws.create("a.md", "base\n");
    let file = fs::File::options().write(true).open(ws.path("a.md")).unwrap();
    ws.create("a.md", "mine\n");
    std::io::Write::write_all(&mut &file, b"ours\n").unwrap();
    drop(file);
    assert_eq!(ws.log(&[]).last().unwrap()["conflict"], true);
    assert_mentions(&ws.run(&["log"]).ok(), "conflict");
}

fn filters_by_path_actor_and_time(ws: &Workspace) {
    ws.tool(by("one", create("/memories/d/a.md", ""))).ok();
    ws.tool(by("two", create("/memories/dd.md", ""))).ok();
    ws.tool(by("two", rename("/memories/d/a.md", "/memories/b.md"))).ok();
    let all = ws.log(&[]);
    let middle = all[1]["time"].as_str().unwrap();
    assert_eq!(ws.log(&["d"]), [all[0].clone(), all[2].clone()]);
    assert_eq!(ws.log(&["--actor", "two"]), all[1..]);
    assert_eq!(ws.log(&["--since", middle]), all[1..]);
    assert_eq!(ws.log(&["--until", middle]), all[..2]);
    assert_eq!(ws.log(&["--since", "1h"]), all);
    assert_eq!(ws.log(&["--until", "2001-02-03"]), all[..0]);
}

fn is_not_flooded_by_grep_git_or_a_save(ws: &Workspace) {
    ws.create("a.md", "one\n");
    ws.sh("cd memories; grep -r one .; git init -q; git add -A; git commit -qm one; git gc -q
           sed -i s/one/two/ a.md; nvim --clean --headless -c s/two/three/ -c wq a.md");
    assert_eq!(lines(&ws.log(&[]))[1..], ["mount save /memories/a.md true"; 2]);
}

fn follows_live(ws: &Workspace) {
    ws.create("early.md", "");
    let seen = || fs::read_to_string(ws.root.join("seen")).unwrap_or_default();
    thread::scope(|scope| {
        let follower = scope.spawn(|| ws.try_sh("memmount log --follow > seen"));
        wait_until("it has the past", || seen().contains("early.md"));
        ws.tool(view("/memories/late.md")).error();
        wait_until("it has the news", || seen().contains("late.md (not found)"));
        ws.unmount();
        follower.join().unwrap().fails(3, "not running");
    });
}

fn is_bounded(ws: &Workspace) {
    let mut client = ws.client();
    for number in 0..10_600 {
        client.call(view(&format!("/memories/{number}"))).error();
    }
    let log = ws.log(&[]);
    assert!((9750..=10_000).contains(&log.len()), "{}", log.len());
    assert_eq!(log.last().unwrap()["path"], "/memories/10599");
}

fn survives_a_restart_until_cleared(ws: &Workspace) {
    ws.create("a.md", "text");
    ws.view("a.md");
    let (log, listing) = (ws.log(&[]), ws.run(&["ls", "--json"]).ok());
    ws.unmount();
    ws.resume();
    assert_eq!((ws.log(&[]), ws.run(&["ls", "--json"]).ok()), (log, listing));
    let daemon = ws.daemon();
    ws.run(&["log", "--clear"]).ok();
    ws.crash(&daemon);
    ws.resume();
    assert!(ws.log(&[]).is_empty());
    assert_eq!(ws.actions("a.md"), ["create via tool"]);
}

fn has_the_changes_after_a_crash(ws: &Workspace) {
    let daemon = ws.daemon();
    ws.create("a.md", "text");
    ws.crash(&daemon);
    ws.resume();
    assert_eq!(lines(&ws.log(&[])), ["tool create /memories/a.md true"]);
}

fn last_access_counts_views_and_opens(ws: &Workspace) {
    let listed = |field: &str| -> jiff::Timestamp {
        let items: Value = serde_json::from_str(&ws.run(&["ls", "--json"]).ok()).unwrap();
        items[0][field].as_str().unwrap().parse().unwrap()
    };
    ws.create("a.md", "text");
    let (modified, mut last) = (listed("modified"), listed("accessed"));
    // The second open finds the text in the kernel's cache.
    for read in [Workspace::view, Workspace::read, Workspace::read] {
        read(ws, "a.md");
        assert!(listed("accessed") > last);
        last = listed("accessed");
    }
    ws.tool(rename("/memories/a.md", "/memories/b.md")).ok();
    assert_eq!((listed("modified"), listed("accessed")), (modified, last));
}

fn nothing_from_a_model_reaches_a_terminal_raw(ws: &Workspace) {
    let nasty = "\x1b]0;title\x07\u{9b}2J\r\u{202e}";
    ws.tool(by(nasty, create("/memories/a\u{202e}.md", nasty))).ok();
    ws.tool(by(nasty, json!({"command": nasty, "path": nasty}))).error();
    let commands = [
        "ls",
        "ls --json",
        "log",
        "log --json",
        "history /memories",
        "history /memories --json",
        "show a\u{202e}.md",
        "show none",
        "diff /memories",
        "undo",
    ];
    assert_eq!(ws.run(&["show", "a\u{202e}.md"]).ok(), nasty);
    for command in commands {
        let screen = ws.on_terminal(&format!("NO_COLOR=1 memmount {command}"), "");
        assert_mentions(&screen, "202e");
        assert!(!screen.contains(['\x1b', '\x07', '\u{9b}', '\r', '\u{202e}']), "{screen:?}");
    }
}
