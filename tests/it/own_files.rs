//! The daemon's own files are deleted or replaced while it runs.

use std::fs;

use crate::support::*;

on_persistent_backends!(a_deleted_store_stops_writes_and_is_rescued);
on_every_backend!(removing_the_state_ends_the_daemon, removed_sockets_and_locks_lose_nothing);

const GONE: &str = "deleted or replaced";

#[track_caller]
fn assert_refuses_writes(ws: &Workspace) {
    ws.tool(create("/memories/late.md", "late")).refused(GONE);
    // Not even one that changes nothing: its text would not be there at the next start.
    ws.tool(create("/memories/a.md", "one")).refused(GONE);
    assert_eq!(errno(fs::remove_file(ws.path("a.md"))), Errno::IO);
    ws.run(&["pin", "a.md"]).fails(1, GONE);
    ws.run(&["check"]).fails(1, GONE);
    assert_mentions(&ws.status()["warnings"].to_string(), GONE);
    assert_mentions(&ws.run(&["doctor"]).stdout, GONE);
    let daemon = ws.daemon();
    ws.run(&["unmount"]).fails(1, GONE);
    wait_until("the daemon has ended", || daemon.has_ended());
}

fn a_deleted_store_stops_writes_and_is_rescued(ws: &Workspace) {
    ws.create("a.md", "one");
    ws.sh("rm .memmount/store.db");
    assert_refuses_writes(ws);
    ws.sh("mv .memmount/rescued-*.db .memmount/store.db");
    ws.resume();
    ws.run(&["check"]).ok();
    assert_eq!(ws.actions("a.md"), ["create via tool"]);
}

#[test]
fn the_next_start_has_a_whole_store_however_it_was_replaced() {
    for (harm, mend, texts) in [
        ("rm store.db-wal", "", &["one", "old"][..]),
        ("mv store.db ..", "mv store.db .memmount", &["one", "old"]),
        ("mv ../backup store.db", "", &["older"]),
        ("cp ../backup store.db", "", &["older"]),
        (": > store.db-wal", "", &["old"]),
    ] {
        let ws = Workspace::mounted(Backend::Encrypted);
        ws.create("a.md", "older");
        ws.sh("memmount unmount; cp .memmount/store.db backup; memmount mount");
        ws.create("a.md", "old");
        ws.unmount();
        ws.resume();
        ws.create("a.md", "one");
        ws.sh(&format!("cd .memmount; {harm}"));
        assert_refuses_writes(&ws);
        ws.sh(mend);
        ws.resume();
        ws.run(&["check"]).ok();
        assert_eq!(ws.texts("a.md")[..texts.len()], *texts, "{harm}");
    }
}

#[test]
fn a_store_that_is_only_touched_copied_or_growing_takes_writes() {
    let ws = Workspace::mounted(Backend::Disk);
    for round in 0..4 {
        ws.create("large.md", &round.to_string().repeat(3 * MIB));
        ws.sh("touch .memmount/store.db*; cp .memmount/store.db* ..");
    }
    ws.run(&["redact", "large.md", "--yes"]).ok();
    ws.create("a.md", "one");
    ws.unmount();
}

#[test]
fn without_its_local_copy_a_host_deletes_nothing_on_the_server() {
    let ws = Workspace::mounted(Backend::Postgres);
    ws.create("a.md", "one");
    let daemon = ws.daemon();
    ws.sh("rm -rf .memmount; rm -f memories/a.md || true");
    wait_until("the daemon has ended", || daemon.has_ended());
    ws.start(&["mount"]).ok();
    assert_eq!(ws.view("a.md"), "one");
}

fn removing_the_state_ends_the_daemon(ws: &Workspace) {
    for (removal, next) in [("rm -rf .memmount", "serve"), ("mv .memmount old", "mount")] {
        let daemon = ws.daemon();
        ws.create("a.md", removal);
        ws.sh(removal);
        wait_until("the daemon has ended", || daemon.has_ended());
        assert!(!ws.is_mounted());
        if matches!(ws.backend, Backend::Disk) {
            assert_eq!(ws.read("a.md"), removal);
        }
        ws.start(&[next]).ok();
    }
    // A successor that starts at once waits for it, and keeps its own sockets and mount.
    let daemon = ws.daemon();
    ws.sh(&format!("rm -rf .memmount; memmount mount {}", ws.backend.flags().join(" ")));
    wait_until("the daemon has ended", || daemon.has_ended());
    ws.create("b.md", "two");
    assert_eq!(ws.read("b.md"), "two");
    ws.unmount();
}

#[test]
fn nothing_is_put_in_the_way_of_a_slow_removal() {
    let ws = Workspace::mounted(Backend::Memory);
    let daemon = ws.daemon();
    ws.sh(r#"cd .memmount; touch {1..400}; python3 -c "
import os, time
os.remove('tool.sock')
for name in range(1, 401):
    os.remove(str(name))
    time.sleep(0.001)
assert not os.path.exists('tool.sock')"; cd ..; rm -rf .memmount"#);
    wait_until("the daemon has ended", || daemon.has_ended());
}

fn removed_sockets_and_locks_lose_nothing(ws: &Workspace) {
    ws.create("a.md", "one");
    let pid = ws.status()["pid"].clone();
    for names in ["tool.sock", "*.sock", "lock", "*lock control.sock"] {
        ws.sh(&format!("cd .memmount; rm {names}"));
        ws.run(&["serve"]).fails(1, "already running");
        wait_until("agents can connect", || {
            ws.run(&["call", r#"{"command":"pins"}"#]).code == Some(0)
        });
        assert_eq!(ws.status()["pid"], pid);
        assert_eq!(ws.view("a.md"), "one");
    }
}

#[test]
fn unmount_names_what_a_full_disk_kept_from_the_plain_files() {
    let ws = Workspace::new(Backend::Disk);
    fs::write(ws.root.join("request"), create("/memories/big.md", &"x".repeat(MIB)).to_string())
        .unwrap();
    let output = ws.sh_in_namespace(
        "mkdir small; mount -t tmpfs -o size=64k none small
         memmount mount --store small; memmount call < request; memmount unmount",
    );
    output.fails(1, "lack 1 change, to small/big.md: No space");
    ws.resume();
    ws.unmount();
    assert_eq!(fs::read(ws.root.join("small/big.md")).unwrap().len(), MIB);
}
