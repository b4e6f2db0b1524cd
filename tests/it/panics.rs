//! A panic in any thread ends the daemon. Only a debug build can be made to panic.

#![cfg(debug_assertions)]

use std::fs::{self, File};
use std::io::Write;
use std::thread;

use crate::support::*;

const FORCED: &str = "without closing the store";

/// Runs the daemon until `trigger` has made it panic, checks how it ended, and returns its log.
fn panics(ws: &Workspace, start: &str, trigger: impl FnOnce()) -> String {
    let flags = ws.backend.flags().join(" ");
    let script = format!("MEMMOUNT_TEST_PANICS=1 exec memmount {start} --foreground {flags}");
    let output = thread::scope(|scope| {
        let daemon = scope.spawn(|| ws.try_sh(&script));
        wait_until("it answers", || ws.status()["running"] == true);
        ws.create("private.md", "acknowledged");
        let mut idle = ws.client();
        trigger();
        let output = daemon.join().unwrap();
        assert!(idle.try_call(view("/memories")).is_err());
        output
    });
    output.fails(1, "panicked");
    for secret in ["private", "acknowledged", "panic-"] {
        assert!(!output.stderr.contains(secret), "{}", output.stderr);
    }
    wait_until("the mount is gone", || !ws.is_mounted());
    for socket in ["tool.sock", "control.sock"] {
        assert!(!ws.root.join(".memmount").join(socket).exists(), "{socket}");
    }
    ws.start(&[start]).ok();
    assert_eq!(ws.view("private.md"), "acknowledged");
    ws.run(&["check"]).ok();
    output.stderr
}

/// Like [`panics`], with a draft open on the mount that must be saved.
fn panics_with_a_draft(backend: Backend, trigger: impl FnOnce(&Workspace)) -> String {
    let (ws, mut draft) = (Workspace::new(backend), None);
    let log = panics(&ws, "mount", || {
        draft.insert(File::create(ws.path("draft.md")).unwrap()).write_all(b"unsaved").unwrap();
        trigger(&ws);
    });
    assert_eq!(ws.view("draft.md"), "unsaved");
    log
}

fn by_tool(ws: &Workspace, name: &str) {
    let reply = ws.client().try_call(create(&format!("/memories/{name}"), "text"));
    assert!(!reply.is_ok_and(|reply| !reply.is_error), "the call was acknowledged");
}

#[test]
fn on_a_connection() {
    for backend in [Backend::Disk, Backend::Encrypted] {
        panics_with_a_draft(backend, |ws| by_tool(ws, "panic-after-commit"));
    }
}

#[test]
fn with_the_store_locked() {
    panics_with_a_draft(Backend::Disk, |ws| by_tool(ws, "panic-in-commit"));
}

#[test]
fn on_the_thread_of_the_mount() {
    panics_with_a_draft(Backend::Disk, |ws| _ = fs::create_dir(ws.path("panic-after-commit")));
}

#[test]
fn on_the_thread_of_the_plain_files() {
    let ws = Workspace::new(Backend::Disk);
    panics(&ws, "serve", || ws.write("panic-after-commit", "edit"));
    assert_eq!(ws.view("panic-after-commit"), "edit");
}

#[test]
fn on_the_main_thread_as_it_closes() {
    let (ws, mut draft) = (Workspace::new(Backend::Disk), None);
    let log = panics(&ws, "mount", || {
        let daemon = ws.daemon();
        let draft = draft.insert(File::create(ws.path("panic-after-commit")).unwrap());
        draft.write_all(b"unsaved").unwrap();
        daemon.signal(Signal::TERM);
    });
    assert_mentions(&log, FORCED);
}

#[test]
fn a_close_that_is_stuck_is_cut_short() {
    let log = panics_with_a_draft(Backend::Disk, |ws| by_tool(ws, "panic-then-hang"));
    assert_mentions(&log, FORCED);
}

#[test]
fn a_daemon_in_the_background_closes_in_order_and_says_why() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("MEMMOUNT_TEST_PANICS=1 memmount mount");
    let daemon = ws.daemon();
    by_tool(&ws, "panic-after-commit");
    wait_until("the daemon has ended", || daemon.has_ended());
    assert!(!ws.is_mounted());
    assert_eq!(ws.read("panic-after-commit"), "text");
    // Removed, since a panic in the log fails any test.
    let log = ws.sh("cat .memmount/daemon.log; rm .memmount/daemon.log");
    assert_mentions(&log, "panicked");
    assert_mentions(&log, "Start it again");
}
