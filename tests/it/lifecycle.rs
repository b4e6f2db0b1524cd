//! Starting and stopping the daemon, in every way.

use std::fs::File;
use std::thread;

use crate::support::*;

on_every_backend!(
    unmount_returns_once_the_daemon_is_gone,
    signals_stop_it_cleanly,
    an_outside_unmount_stops_it,
    a_busy_mount_stays_up,
    a_second_daemon_is_refused,
    a_dead_mount_goes_away_even_while_in_use,
    only_commands_that_need_the_daemon_start_it,
    serve_works_without_a_mount,
);

fn unmount_returns_once_the_daemon_is_gone(ws: &Workspace) {
    for command in ["unmount", "stop"] {
        let daemon = ws.daemon();
        ws.run(&[command]).ok();
        assert!(daemon.has_ended());
        assert!(!ws.is_mounted());
        ws.resume();
    }
}

#[track_caller]
fn assert_stops_cleanly(ws: &Workspace, stop: impl FnOnce()) {
    let daemon = ws.daemon();
    stop();
    wait_until("the daemon has ended", || daemon.has_ended());
    assert!(!ws.is_mounted());
    assert!(!ws.root.join(".memmount/tool.sock").exists());
    assert_eq!(ws.status()["running"], false);
}

fn signals_stop_it_cleanly(ws: &Workspace) {
    for signal in [Signal::INT, Signal::TERM] {
        assert_stops_cleanly(ws, || ws.daemon().signal(signal));
        ws.resume();
    }
}

fn an_outside_unmount_stops_it(ws: &Workspace) {
    assert_stops_cleanly(ws, || drop(ws.sh("fusermount3 -u memories")));
}

fn a_busy_mount_stays_up(ws: &Workspace) {
    ws.create("a.md", "one");
    let held = File::open(ws.path("a.md")).unwrap();
    ws.run(&["unmount"]).fails(1, "busy");
    ws.create("a.md", "two");
    assert!(ws.is_mounted());
    assert_eq!(ws.read("a.md"), "two");
    drop(held);
    ws.unmount();
}

fn a_second_daemon_is_refused(ws: &Workspace) {
    ws.create("a.md", "text");
    let pid = ws.status()["pid"].clone();
    for args in [&["mount"][..], &["serve"], &["mount", "elsewhere", "--foreground"]] {
        ws.run(args).fails(1, "already running");
    }
    assert_eq!(ws.status()["pid"], pid);
    assert_eq!([ws.read("a.md"), ws.view("a.md")], ["text"; 2]);

    ws.unmount();
    ws.resume();
    assert_eq!(ws.status()["mountpoint"], json!(ws.root.join("memories")));
}

fn a_dead_mount_goes_away_even_while_in_use(ws: &Workspace) {
    ws.create("a.md", "text");
    let _held = File::open(ws.path("a.md")).unwrap();
    ws.crash(&ws.daemon());
    assert_eq!(ws.run(&["status"]).code, Some(3));
    ws.resume();
    ws.write("b.md", "again");
    assert_eq!(ws.view("b.md"), "again");
}

fn only_commands_that_need_the_daemon_start_it(ws: &Workspace) {
    ws.unmount();
    for command in ["status", "unmount", "status"] {
        assert_eq!(ws.run(&[command]).code, Some(3));
    }
    // Several at once: all must end up with the one daemon that wins the lock.
    thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            let request = create(&format!("/memories/{name}"), "x").to_string();
            scope.spawn(move || ws.run(&["call", &request]).ok());
        }
    });
    assert_eq!(ws.status()["backend"], ws.backend.name());
    assert_eq!(ws.list(""), ["a", "b", "c", "d"]);
}

fn serve_works_without_a_mount(ws: &Workspace) {
    ws.unmount();
    ws.start(&["serve"]).ok();
    ws.create("a.md", "text");
    assert_eq!(ws.view("a.md"), "text");
    assert!(!ws.is_mounted());
    assert_eq!(ws.status()["mountpoint"], Value::Null);
}

#[test]
fn in_the_foreground_it_runs_until_stopped() {
    let ws = Workspace::new(Backend::Disk);
    thread::scope(|scope| {
        let command = scope.spawn(|| ws.run(&["mount", "--foreground"]));
        wait_until("it answers", || ws.status()["running"] == true);
        ws.create("a.md", "text");
        assert!(!command.is_finished());
        ws.daemon().signal(Signal::INT);
        command.join().unwrap().ok();
    });
    assert!(!ws.is_mounted());
    assert_eq!(ws.read("a.md"), "text");
}

#[test]
fn without_the_fuse_device_it_points_to_serve() {
    let ws = Workspace::new(Backend::Disk);
    let without_fuse = |script: &str| {
        ws.sh_in_namespace(&format!(
            "mkdir -p ../dev; touch ../dev/null; mount --bind /dev/null ../dev/null
             mount --rbind ../dev /dev; {script}"
        ))
    };
    let output = without_fuse("memmount mount");
    output.fails(1, "/dev/fuse");
    output.fails(1, "serve");

    let request = create("/memories/a.md", "text");
    without_fuse(&format!("memmount serve; memmount call '{request}'; memmount stop")).ok();
    assert_eq!(ws.read("a.md"), "text");
}

#[test]
fn the_memory_backend_keeps_nothing() {
    let ws = Workspace::new(Backend::Memory);
    let output = ws.start(&["mount"]);
    assert_mentions(&output.stderr, "stop");
    output.ok();
    ws.create("private-name.md", "private-text");
    ws.write("other.md", "private-text");
    ws.crash(&ws.daemon());
    assert_eq!(traces_in(ws.root.join(".."), "private-"), "");
    ws.resume();
    assert!(ws.list("").is_empty());
}

#[test]
fn the_memory_backend_hides_no_existing_files() {
    let ws = Workspace::new(Backend::Memory);
    ws.sh("mkdir memories; echo text > memories/a.md");
    ws.start(&["mount"]).fails(1, "import");
    assert_eq!(ws.read("a.md"), "text\n");
}
