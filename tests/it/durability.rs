//! No acknowledged write is lost.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use crate::support::*;

on_persistent_backends!(
    a_remount_changes_nothing,
    a_crash_among_writes_loses_none,
    a_closed_file_survives_a_crash_and_an_open_draft_does_not,
    a_crash_in_the_middle_of_a_save_keeps_the_text,
);

fn a_remount_changes_nothing(ws: &Workspace) {
    ws.create("d/a.md", "one");
    ws.create("d/a.md", "two");
    ws.sh("cd memories; echo b > b.md; sed -i s/b/c/ b.md; chmod 600 b.md
           mkdir empty; ln -s b.md link; echo scratch > b.md~");
    let describe = || {
        let files = ws.sh("find memories -printf '%p %i %y %m %s %T@ %C@ %l\\n' | sort");
        (files, ws.history("d/a.md"), ws.history("b.md"))
    };
    let before = describe();
    ws.unmount();
    ws.resume();
    assert_eq!(describe(), before);
    assert_eq!(ws.texts("d/a.md"), ["two", "one"]);
    assert_eq!(ws.read("b.md~"), "scratch\n");
}

fn a_crash_among_writes_loses_none(ws: &Workspace) {
    for round in 0..3 {
        let name = |writer: usize| format!("{round}-{writer}.md");
        let acknowledged = [const { AtomicUsize::new(0) }; 4];
        let daemon = ws.daemon();
        thread::scope(|scope| {
            for (writer, count) in acknowledged.iter().enumerate() {
                let name = name(writer);
                ws.create(&name, "");
                match writer {
                    0 => scope.spawn(move || append_by_mount(ws, &name, count)),
                    _ => scope.spawn(move || append_by_tool(ws, &name, count)),
                };
            }
            let busy = |count: &AtomicUsize| count.load(SeqCst) > 5 + 10 * round;
            wait_until("all are writing", || acknowledged.iter().all(busy));
            ws.crash(&daemon);
        });
        ws.resume();

        for (writer, count) in acknowledged.iter().enumerate() {
            let (text, count) = (ws.read(&name(writer)), count.load(SeqCst));
            // The write in flight may have landed or not, but never in part.
            let lines = |n: usize| (0..n).map(|n| format!("{n}\n")).collect::<String>();
            let whole = text == lines(count) || text == lines(count + 1);
            assert!(whole, "writer {writer} had {count} acknowledged: {text:?}");
        }
    }
}

fn append_by_tool(ws: &Workspace, name: &str, count: &AtomicUsize) {
    let (mut client, path) = (ws.client(), format!("/memories/{name}"));
    for n in 0.. {
        match client.try_call(insert(&path, n, &n.to_string())) {
            Ok(reply) => reply.ok(),
            Err(_) => return,
        };
        count.fetch_add(1, SeqCst);
    }
}

/// Holds one descriptor: opening by path could reach the plain file once the mount is gone.
fn append_by_mount(ws: &Workspace, name: &str, count: &AtomicUsize) {
    let mut file = File::options().append(true).open(ws.path(name)).unwrap();
    for n in 0.. {
        let line = format!("{n}\n");
        if file.write_all(line.as_bytes()).is_err() || file.sync_all().is_err() {
            return;
        }
        count.fetch_add(1, SeqCst);
    }
}

fn a_closed_file_survives_a_crash_and_an_open_draft_does_not(ws: &Workspace) {
    let daemon = ws.daemon();
    ws.create("open.md", "whole");
    let mut draft = File::create(ws.path("open.md")).unwrap();
    draft.write_all(b"ha").unwrap();
    ws.write("closed.md", "saved");
    daemon.signal(Signal::KILL);
    wait_until("the daemon has ended", || daemon.has_ended());
    // No waiting for the dead mount: the next `mount` must cope with it.
    ws.resume();
    assert_eq!([ws.read("open.md"), ws.read("closed.md")], ["whole", "saved"]);
}

fn a_crash_in_the_middle_of_a_save_keeps_the_text(ws: &Workspace) {
    let daemon = ws.daemon();
    ws.create("a.md", "text");
    std::fs::rename(ws.path("a.md"), ws.path("a.md~")).unwrap();
    ws.crash(&daemon);
    ws.resume();
    assert_eq!([ws.read("a.md"), ws.read("a.md~")], ["text"; 2]);
}
