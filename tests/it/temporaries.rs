//! Agents save by writing under a temporary name and renaming that. The name leaves no trace.

use std::fs::{self, File};
use std::io::Write;

use crate::support::*;

on_every_backend!(
    a_save_is_one_change,
    a_slow_save_keeps_what_happened_meanwhile,
    a_file_may_be_renamed_while_it_is_open,
    a_file_that_keeps_such_a_name_is_a_memory,
);

const NAMES: [&str; 7] = [
    "a.md.tmp.4711",
    "a.md.tmp.4711.9f86d081884c",
    "a.md.1b4e28ba-2fa1-41d2-883f-0016d3cca427.tmp",
    "a.md.tmp",
    ".a.md.tmp-12",
    ".tmpAb3dEf",
    "tmpk3_x9a1q",
];

#[track_caller]
fn assert_no_trace(ws: &Workspace) {
    let shown = ws.sh("ls -A memories; memmount history /memories --json; memmount log --json");
    assert!(!shown.contains("tmp"), "{shown}");
}

fn save(ws: &Workspace, temporary: &str, text: &str) {
    ws.write(temporary, text);
    // On the plain files, this has the daemon read it before the rename.
    assert_eq!(ws.view(temporary), text);
    ws.run(&["log", "--clear"]).ok();
    fs::rename(ws.path(temporary), ws.path("a.md")).unwrap();
    assert_eq!(ws.view("a.md"), text);
}

fn a_save_is_one_change(ws: &Workspace) {
    for name in NAMES {
        save(ws, name, "one\n");
        assert_no_trace(ws);
        ws.run(&["undo"]).ok();
        assert_eq!(ws.list(""), [""; 0], "{name}");

        ws.create("a.md", "old\n");
        save(ws, name, "new\n");
        assert_no_trace(ws);
        ws.run(&["undo"]).ok();
        assert_eq!((ws.list(""), ws.read("a.md")), (vec!["a.md".into()], "old\n".into()));
        ws.run(&["clear", "--yes"]).ok();
    }
}

#[test]
fn the_plain_files_follow_the_same_rules() {
    for scenario in [a_save_is_one_change, a_slow_save_keeps_what_happened_meanwhile] {
        let ws = Workspace::new(Backend::Disk);
        ws.start(&["serve"]).ok();
        scenario(&ws);
    }
}

fn a_slow_save_keeps_what_happened_meanwhile(ws: &Workspace) {
    ws.create("a.md", "old\n");
    ws.write(NAMES[0], "first half\n");
    // More events than one chunk of the log holds.
    let mut client = ws.client();
    (0..300).for_each(|_| _ = client.call(view("/memories/a.md")).ok());
    ws.create("a.md", "agent\n");
    ws.sh(&format!("cd memories; echo second half >> {0}; chmod 600 {0}; mv {0} a.md", NAMES[0]));
    assert_eq!(ws.texts("a.md"), ["first half\nsecond half\n", "agent\n", "old\n"]);
    assert!(!ws.run(&["log", "-n", "999"]).ok().contains("tmp"));
    assert_no_trace(ws);
    ws.run(&["restore", "a.md"]).ok();
    assert_eq!(ws.read("a.md"), "agent\n");
}

fn a_file_may_be_renamed_while_it_is_open(ws: &Workspace) {
    let mut file = File::create(ws.path(NAMES[0])).unwrap();
    file.write_all(b"one\n").unwrap();
    file.sync_all().unwrap();
    fs::rename(ws.path(NAMES[0]), ws.path("a.md")).unwrap();
    file.write_all(b"two\n").unwrap();
    drop(file);
    assert_eq!(ws.texts("a.md"), ["one\ntwo\n"]);
    assert_no_trace(ws);
}

fn a_file_that_keeps_such_a_name_is_a_memory(ws: &Workspace) {
    ws.sh("cd memories; mkdir d; echo one > d/a.tmp; echo two > d/a.tmp; mv d e; rm e/a.tmp");
    ws.run(&["undo"]).ok();
    assert_eq!(ws.view("e/a.tmp"), "two\n");
    assert_eq!(ws.actions("e/a.tmp").len(), 5);
}
