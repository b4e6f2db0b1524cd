//! `memmount start --json`, which every client uses.

use serde_json::{Value, json};

use crate::support::*;

fn reply(output: &Output) -> Value {
    serde_json::from_str(&output.stdout).unwrap()
}

#[test]
fn it_finds_makes_and_starts_the_store_once() {
    let ws = Workspace::new(Backend::Disk);
    let printed = ws.sh("git init -q; mkdir sub; cd sub
        for _ in 1 2 3 4; do memmount start --json & done; wait; memmount start --json");
    let expected = json!({
        "workspace": ws.root,
        "socket": ws.root.join(".memmount/tool.sock"),
        "mountpoint": ws.root.join("memories"),
    });
    let replies = serde_json::Deserializer::from_str(&printed).into_iter::<Value>();
    assert_eq!(Vec::from_iter(replies.map(Result::unwrap)), vec![expected; 5]);
    ws.create("a.md", "one");
    assert_eq!(ws.read("a.md"), "one");
}

#[test]
fn it_keeps_a_saved_set_up_and_refuses_to_change_a_running_one() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("memmount serve --socket own.sock; memmount unmount");
    let started = reply(&ws.run(&["start", "--json"]));
    assert_eq!(
        [&started["socket"], &started["mountpoint"]],
        [&json!(ws.root.join("own.sock")), &Value::Null]
    );
    ws.run(&["start", "--json", "--socket", "own.sock"]).ok();
    let refused = ws.run(&["start", "--json", "--mirror", "AGENTS.md"]);
    assert_eq!((refused.code, &reply(&refused)["error"]), (Some(1), &json!("other")));
    assert_mentions(reply(&refused)["message"].as_str().unwrap(), "already running");
}

#[test]
fn it_names_the_failures_that_a_program_can_mend() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("MEMMOUNT_NEW_PASSPHRASE=sesame memmount serve --backend encrypted --passphrase; memmount unmount");
    assert_eq!(reply(&ws.run(&["start", "--json"]))["error"], "locked");
    assert_eq!(
        reply(&ws.run(&["start", "--json", "--mirror", "AGENTS.md"]))["error"],
        "plaintext_mirror"
    );
    assert_eq!(reply(&ws.run(&["-C", "missing", "start", "--json"]))["error"], "other");
    ws.sh("MEMMOUNT_PASSPHRASE=sesame memmount start --json");
}

#[test]
fn connect_tells_a_program_which_agents_it_has_connected() {
    let ws = Workspace::new(Backend::Disk);
    let printed =
        ws.sh("git init -q; memmount connect --json vscode; memmount connect --json vscode");
    assert_eq!(printed, "[\"VS Code\"]\n[]\n");
}

#[test]
fn a_repository_that_git_does_not_trust_does_not_stop_it() {
    let ws = Workspace::new(Backend::Disk);
    let printed = ws.sh("git init -q; export GIT_TEST_ASSUME_DIFFERENT_OWNER=1
        git status && exit 1; memmount start --json");
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap()["workspace"], json!(ws.root));
}
