//! What leaves the store for good: redaction and pruning.

use crate::support::*;

on_every_backend!(
    redaction_reaches_copies_and_names_live_ones,
    a_young_history_is_kept_and_warned_of
);

const SECRET: &str = "hunter2-4f9a1c";

#[test]
fn a_redacted_secret_is_in_no_file() {
    let ws = Workspace::mounted(Backend::Disk);
    let daemon = ws.daemon();
    ws.create("old.md", &buried(SECRET));
    assert_mentions(&ws.traces(SECRET), ".memmount/store.db");
    ws.tool(rename("/memories/old.md", "/memories/a.md")).ok();
    ws.tool(str_replace("/memories/a.md", "line 0 ", &format!("{SECRET} "))).ok();
    ws.sh(&format!(
        "cd memories; sed -i s/key/token/ a.md; {{ echo {SECRET}; /bin/echo more; }} > a.md
         vim -u NONE -N -es -c 'set swapfile backup directory=.' -c 'normal Ax' -c preserve -c wq a.md
         rm -f a.md~; echo clean > a.md"
    ));
    assert_mentions(&ws.traces(SECRET), ".memmount/store.db");
    ws.run(&["redact", "a.md"]).fails(1, "--yes");
    ws.run(&["redact", "a.md", "--yes"]).ok();
    assert_eq!(ws.traces(SECRET), "");
    ws.crash(&daemon);
    ws.resume();
    ws.run(&["show", "a.md", "--at", "1"]).fails(1, "redact");
    ws.run(&["restore", "a.md", "--at", "1"]).fails(1, "redact");
    ws.run(&["undo"]).fails(1, "redact");
    assert_mentions(&ws.run(&["diff", "a.md"]).ok(), "redacted");
    assert_mentions(&ws.run(&["check"]).ok(), "whole");
    ws.unmount();
    assert_eq!((ws.traces(SECRET).as_str(), ws.read("a.md").as_str()), ("", "clean\n"));
}

fn redaction_reaches_copies_and_names_live_ones(ws: &Workspace) {
    for name in ["a.md", "gone.md", "live.md"] {
        ws.create(name, SECRET);
    }
    let all = ws.head();
    ws.sh("rm memories/a.md memories/gone.md");
    assert_mentions(&ws.run(&["redact", "a.md", "--yes"]).ok(), "  /memories/live.md");
    assert_eq!(ws.view("live.md"), SECRET);
    ws.create("live.md", "clean");
    assert_eq!(
        ws.run(&["redact", "a.md", "--yes"]).ok(),
        "Erased 1 past version of /memories/a.md.\n"
    );
    for name in ["a.md", "gone.md", "live.md"] {
        ws.run(&["show", name, "--at", &all]).fails(1, "redact");
    }
    assert_eq!(ws.log(&[]).last().unwrap()["command"], "redact");
    ws.run(&["redact", "b.md", "--yes"]).fails(1, "live.md");
}

/// Ten versions of 100 KB.
fn churn(ws: &Workspace, tag: &str) {
    (0..10).for_each(|number| ws.create("a.md", &format!("{tag}{number}\n").repeat(20_000)));
}

fn a_young_history_is_kept_and_warned_of(ws: &Workspace) {
    ws.unmount();
    ws.configure("history_budget = 500_000");
    ws.resume();
    churn(ws, "new");
    wait_until("status warns", || ws.status()["warnings"].to_string().contains("7 days"));
    assert_eq!(ws.texts("a.md").len(), 10);
}

#[test]
fn the_oldest_changes_are_pruned_to_the_budget() {
    let ws = Workspace::new(Backend::Disk);
    ws.mount_in_the_past("10d");
    ws.create("kept.md", "from the first day");
    churn(&ws, "old");
    ws.unmount();
    assert_mentions(&ws.traces("old0\nold0"), "store.db");
    ws.configure("history_budget = 1_500_000");
    ws.resume();
    assert_eq!(ws.history("a.md").len(), 10);
    churn(&ws, "new");
    wait_until("it has pruned", || {
        ws.try_sh("grep -q old0 <(memmount show a.md --at 2)").code == Some(1)
    });
    let check_state = || {
        let texts = ws.texts("a.md");
        assert!((11..=14).contains(&texts.len()), "{}", texts.len());
        assert!(texts[10].starts_with("old9"));
        ws.run(&["undo", "2"]).fails(1, "the history has changes");
        assert_eq!(ws.view("kept.md"), "from the first day");
        assert_mentions(&ws.run(&["check"]).ok(), "whole");
    };
    check_state();
    ws.unmount();
    assert_eq!(ws.traces("old0\nold0"), "");
    ws.resume();
    check_state();
}

#[test]
fn scratch_that_is_gone_frees_its_room() {
    let ws = Workspace::new(Backend::Disk);
    ws.mount_in_the_past("1h");
    ws.sh("head -c 10M /dev/urandom > memories/big~; rm memories/big~; memmount unmount");
    ws.resume();
    ws.sh("head -c 7M /dev/urandom > memories/big~; rm memories/big~");
    let contents = || ws.sh("memmount unmount; stat -c %s .memmount/store.db; memmount mount");
    wait_until("the old one is swept", || contents().trim().parse::<usize>().unwrap() < 8 * MIB);
}
