//! Plain files on a disk whose changes raise no event. bindfs stands in for the share, and the folder
//! below it for the other machine.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use crate::support::*;

/// Longer than the time between two surveys.
const PAUSE: Duration = Duration::from_millis(1500);

fn shared(flags: &[&str]) -> (Workspace, PathBuf) {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("mkdir ../far memories; bindfs --no-allow-other ../far memories");
    ws.start(&[&["serve"], flags].concat()).ok();
    let far = ws.root.join("../far");
    (ws, far)
}

#[test]
fn a_command_sees_each_edit_that_another_machine_has_saved() {
    let (ws, far) = shared(&[]);
    for text in ["one\n", "two\n", "six\n"] {
        fs::write(far.join("a.md"), text).unwrap();
        assert_eq!(ws.view("a.md"), text);
    }
    ws.sh("mkdir -p ../far/new/deep; mv ../far/a.md ../far/new/deep/b.md");
    assert_eq!(ws.actions("new/deep/b.md")[..2], ["rename via folder", "edit via folder"]);
    ws.tool(insert("/memories/new/deep/b.md", 1, "agent")).ok();
    assert_eq!(ws.sh("cat ../far/new/deep/b.md; rm -r ../far/new; ls -A ../far"), "six\nagent\n");
    assert!(!ws.has("new"));
    assert_eq!(ws.status()["warnings"], json!([]));
}

#[test]
fn without_a_command_a_slow_save_becomes_one_version() {
    let (ws, far) = shared(&["--mirror", "AGENTS.md"]);
    let mut file = File::create(far.join("a.md")).unwrap();
    file.write_all(b"first half\n").unwrap();
    thread::sleep(PAUSE);
    file.write_all(b"second half\n").unwrap();
    drop(file);
    let mirror = || fs::read_to_string(ws.root.join("AGENTS.md")).unwrap_or_default();
    wait_until("the mirror has it", || mirror().contains("second half"));
    assert_eq!(ws.texts("a.md"), ["first half\nsecond half\n"]);
}

#[test]
fn a_file_that_is_open_here_waits_for_its_close() {
    let (ws, _) = shared(&[]);
    half_a_save_is_no_version(&ws);
}

/// Commands run, and an agent writes, while a program is in the middle of a save.
pub fn half_a_save_is_no_version(ws: &Workspace) {
    ws.create("a.md", "one\ntwo\n");
    let mut file = File::create(ws.path("a.md")).unwrap();
    file.write_all(b"ONE\n").unwrap();
    assert_eq!(ws.view("a.md"), "one\ntwo\n");
    ws.tool(insert("/memories/a.md", 2, "agent")).ok();
    file.write_all(b"two\n").unwrap();
    drop(file);
    assert_eq!(ws.view("a.md"), "ONE\ntwo\nagent\n");
    assert_eq!(ws.texts("a.md"), ["ONE\ntwo\nagent\n", "one\ntwo\nagent\n", "one\ntwo\n"]);
    wait_until("the file has both", || ws.read("a.md") == "ONE\ntwo\nagent\n");
    wait_until("nothing is amiss", || ws.status()["warnings"] == json!([]));
}
