//! Files that are open for writing, while the tool looks at them or changes them.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use crate::support::*;

on_every_backend!(
    the_tool_sees_a_draft_only_after_fsync_or_close,
    the_first_flush_of_a_truncation_publishes_nothing,
    descriptors_share_one_draft,
    appended_bytes_go_to_the_current_end_once,
    changes_to_different_lines_merge,
    the_person_wins_a_conflict,
    a_second_commit_keeps_what_the_first_merged,
    a_draft_follows_a_rename,
    a_draft_brings_back_a_deleted_file,
    an_untouched_descriptor_overwrites_nothing,
);
on_persistent_backends!(a_signal_saves_what_was_written);

const A: &str = "/memories/a.md";

fn open(ws: &Workspace) -> File {
    File::options().write(true).open(ws.path("a.md")).unwrap()
}

fn the_tool_sees_a_draft_only_after_fsync_or_close(ws: &Workspace) {
    ws.create("a.md", "old\n");
    let mut file = File::create(ws.path("a.md")).unwrap();
    file.write_all(b"one\n").unwrap();
    assert_eq!(ws.read("a.md"), "one\n");
    assert_eq!(ws.view("a.md"), "old\n");

    file.sync_all().unwrap();
    file.write_all(b"two\n").unwrap();
    assert_eq!(ws.view("a.md"), "one\n");

    drop(file);
    assert_eq!(ws.view("a.md"), "one\ntwo\n");
    assert_eq!(ws.texts("a.md"), ["one\ntwo\n", "old\n"]);
}

fn the_first_flush_of_a_truncation_publishes_nothing(ws: &Workspace) {
    ws.create("a.md", "old\n");
    let mut file = File::create(ws.path("a.md")).unwrap();
    // A shell's `>` closes a duplicate like this before it writes.
    drop(file.try_clone().unwrap());
    assert_eq!(ws.view("a.md"), "old\n");
    file.write_all(b"new\n").unwrap();
    drop(file);
    assert_eq!(ws.view("a.md"), "new\n");
}

fn descriptors_share_one_draft(ws: &Workspace) {
    ws.create("a.md", "....");
    let (first, second) = (open(ws), open(ws));
    first.write_all_at(b"a", 0).unwrap();
    second.write_all_at(b"b", 3).unwrap();
    drop((first, second));
    assert_eq!(ws.view("a.md"), "a..b");
}

fn appended_bytes_go_to_the_current_end_once(ws: &Workspace) {
    ws.create("a.md", "start\n");
    let mut file = File::options().append(true).open(ws.path("a.md")).unwrap();
    file.write_all(b"person 1\n").unwrap();
    ws.tool(insert(A, 1, "agent 1")).ok();
    file.sync_all().unwrap();
    ws.tool(insert(A, 3, "agent 2")).ok();
    file.write_all(b"person 2\n").unwrap();
    drop(file);

    let expected = "start\nagent 1\nperson 1\nagent 2\nperson 2\n";
    assert_eq!([ws.read("a.md"), ws.view("a.md")], [expected; 2]);
}

fn changes_to_different_lines_merge(ws: &Workspace) {
    ws.create("a.md", "a\nb\nc\nd\ne\n");
    let file = open(ws);
    ws.tool(str_replace(A, "a", "agent")).ok();
    assert_eq!(ws.read("a.md"), "agent\nb\nc\nd\ne\n");
    file.write_all_at(b"E", 8).unwrap();
    drop(file);
    assert_eq!([ws.read("a.md"), ws.view("a.md")], ["agent\nb\nc\nd\nE\n"; 2]);
}

fn the_person_wins_a_conflict(ws: &Workspace) {
    ws.create("a.md", "a\nb\nc\nd\ne\n");
    let file = open(ws);
    file.write_all_at(b"P", 0).unwrap();
    let agents = "agent\nb\nc\nd\nkept\n";
    ws.create("a.md", agents);
    drop(file);
    assert_eq!(ws.read("a.md"), "P\nb\nc\nd\nkept\n");
    assert_eq!(ws.texts("a.md")[1], agents);
}

fn a_second_commit_keeps_what_the_first_merged(ws: &Workspace) {
    ws.create("a.md", "a\nb\nc\nd\ne\n");
    let file = open(ws);
    file.write_all_at(b"1", 8).unwrap();
    ws.tool(str_replace(A, "a", "agent")).ok();
    file.sync_all().unwrap();
    assert_eq!(ws.read("a.md"), "agent\nb\nc\nd\n1\n");
    file.write_all_at(b"2", 8).unwrap();
    drop(file);
    assert_eq!(ws.read("a.md"), "agent\nb\nc\nd\n2\n");
}

fn a_draft_follows_a_rename(ws: &Workspace) {
    ws.create("a.md", "old\n");
    let file = open(ws);
    file.write_all_at(b"new", 0).unwrap();
    ws.tool(rename(A, "/memories/d/b.md")).ok();
    ws.tool(rename("/memories/d", "/memories/e")).ok();
    drop(file);
    assert_eq!(ws.list(""), ["e"]);
    assert_eq!([ws.read("e/b.md"), ws.view("e/b.md")], ["new\n"; 2]);
}

fn a_draft_brings_back_a_deleted_file(ws: &Workspace) {
    ws.create("d/a.md", "old\n");
    let mut file = File::create(ws.path("d/a.md")).unwrap();
    file.write_all(b"new\n").unwrap();
    ws.tool(delete("/memories/d")).ok();
    assert!(!ws.path("d").exists());
    drop(file);
    assert_eq!([ws.read("d/a.md"), ws.view("d/a.md")], ["new\n"; 2]);
}

fn an_untouched_descriptor_overwrites_nothing(ws: &Workspace) {
    ws.create("a.md", "old\n");
    let file = open(ws);
    ws.create("a.md", "new\n");
    drop(file);
    assert_eq!(ws.texts("a.md"), ["new\n", "old\n"]);
}

fn a_signal_saves_what_was_written(ws: &Workspace) {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let daemon = ws.daemon();
        ws.run(&["clear", "--yes"]).ok();
        ws.create("a.md", "start\n");
        ws.create("truncated.md", "kept\n");
        let mut appended = File::options().append(true).open(ws.path("a.md")).unwrap();
        let mut new = File::create(ws.path("new.md")).unwrap();
        let truncated = File::create(ws.path("truncated.md")).unwrap();
        appended.write_all(b"person\n").unwrap();
        new.write_all(b"new\n").unwrap();
        ws.tool(insert(A, 1, "agent")).ok();
        daemon.signal(signal);
        wait_until("the daemon has ended", || daemon.has_ended());
        drop((appended, new, truncated));

        let texts = || ["a.md", "new.md", "truncated.md"].map(|name| ws.read(name));
        let expected = ["start\nagent\nperson\n", "new\n", "kept\n"];
        if matches!(ws.backend, Backend::Disk) {
            assert_eq!(texts(), expected);
        }
        ws.resume();
        assert_eq!(texts(), expected);
    }
}
