//! The daemon is killed while the plain files lag, and then a person edits them.

use crate::support::*;

/// Kills the daemon after `agent`, of whose changes none has reached the plain files.
fn crash_behind(ws: &Workspace, agent: impl FnOnce()) {
    let daemon = ws.daemon();
    agent();
    ws.crash(&daemon);
    // Whether or not the daemon was faster than the kill.
    ws.sh("find memories -mindepth 1 -delete; cp -a before/. memories");
}

fn mounted_with(text: &str) -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(&format!("mkdir memories; printf '{text}' > memories/a.md; cp -a memories before"));
    ws.start(&["mount"]).ok();
    ws
}

#[test]
fn an_append_to_a_lagging_file_is_merged() {
    let ws = mounted_with("1\n2\n");
    crash_behind(&ws, || {
        ws.create("a.md", "1\n2\nagent\n");
        ws.create("a.md", "2\nagent\n");
        ws.create("new.md", "agent\n");
    });
    ws.sh("echo person | tee -a memories/a.md memories/new.md");
    ws.resume();
    ws.unmount();
    assert_eq!([ws.read("a.md"), ws.read("new.md")], ["2\nagent\nperson\n", "agent\nperson\n"]);
}

#[test]
fn an_edit_follows_a_rename_and_beats_a_delete() {
    for (request, name) in
        [(rename("/memories/a.md", "/memories/b.md"), "b.md"), (delete("/memories/a.md"), "a.md")]
    {
        let ws = mounted_with("1\n");
        crash_behind(&ws, || drop(ws.tool(request).ok()));
        ws.sh("echo person >> memories/a.md");
        ws.resume();
        ws.unmount();
        assert_eq!(ws.list(""), [name]);
        assert_eq!(ws.read(name), "1\nperson\n");
    }
}

#[test]
fn what_a_person_removes_from_a_file_that_was_written_stays_removed() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["serve"]).ok();
    for name in ["edited", "reverted", "deleted"] {
        ws.create(name, "1\n");
        ws.create(name, "1\nagent\n");
    }
    ws.crash(&ws.daemon());
    ws.sh("cd memories; sed -i s/agent/person/ edited; sed -i /agent/d reverted; rm deleted");
    ws.start(&["serve"]).ok();
    assert_eq!([ws.view("edited"), ws.view("reverted")], ["1\nperson\n", "1\n"]);
    assert!(!ws.has("deleted"));
}

#[test]
fn the_base_is_the_last_version_that_was_written() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["serve"]).ok();
    ws.create("a.md", "1\n");
    ws.create("a.md", "1\nwritten\n");
    // A FIFO in its place keeps the next version from being written.
    ws.sh("mkfifo pipe; mv pipe memories/a.md");
    ws.create("a.md", "1\nwritten\nunwritten\n");
    ws.crash(&ws.daemon());
    ws.sh("rm memories/a.md; printf 'person\n1\n' > memories/a.md");
    ws.start(&["serve"]).ok();
    assert_eq!(ws.view("a.md"), "person\n1\nunwritten\n");
}
