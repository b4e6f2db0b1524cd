//! Finding the workspace, trusting it, and resuming its set-up.

use std::os::unix::net::UnixStream;

use crate::support::*;

on_every_backend!(is_found_from_below_or_by_flag, must_be_private);
on_persistent_backends!(keeps_its_backend);

fn is_found_from_below_or_by_flag(ws: &Workspace) {
    ws.create("d/a.md", "text");
    for command in [
        "mkdir -p src/deep; cd src/deep; memmount",
        "cd memories/d; memmount",
        "cd ..; memmount -C project",
    ] {
        assert_eq!(ws.sh(&format!("{command} show /memories/d/a.md")), "text");
    }
}

fn must_be_private(ws: &Workspace) {
    assert_eq!(ws.sh("stat -c %a .memmount"), "700\n");
    ws.unmount();
    ws.sh("chmod 755 .memmount");
    ws.run(&["mount"]).fails(1, "700");
    ws.run(&["call", &view("/memories").to_string()]).fails(1, "700");
    assert!(!ws.is_mounted());

    // A clone can bring a symlink to some folder that does have the right mode.
    ws.sh("chmod 700 .memmount; mv .memmount other; ln -s other .memmount");
    ws.run(&["mount"]).fails(1, ".memmount");

    ws.sh("rm .memmount; mv other .memmount");
    ws.resume();
}

fn keeps_its_backend(ws: &Workspace) {
    ws.create("a.md", "text");
    ws.unmount();
    ws.run(&["mount", "--backend", "memory"]).fails(1, "migrate");
    ws.resume();
    assert_eq!(ws.status()["backend"], ws.backend.name());
    assert_eq!(ws.view("a.md"), "text");
}

#[test]
fn a_bare_mount_resumes_the_flags() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["mount", "notes", "--store", "plain", "--socket", "agent.sock"]).ok();
    ws.unmount();
    ws.resume();
    assert_eq!(ws.status()["mountpoint"], json!(ws.root.join("notes")));
    UnixStream::connect(ws.root.join("agent.sock")).unwrap();
    ws.run(&["call", &create("/memories/a.md", "text").to_string()]).ok();
    assert_eq!(ws.sh("cat notes/a.md"), "text");
    ws.unmount();
    assert_eq!(ws.sh("ls notes; cat plain/a.md"), "text");
}

#[test]
fn a_socket_flag_never_replaces_a_file() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("printf text > taken");
    ws.start(&["mount", "--socket", "taken"]).fails(1, "taken");
    assert_eq!(ws.sh("cat taken"), "text");
    assert!(!ws.is_mounted());
}

#[test]
fn a_broken_config_is_named() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.unmount();
    ws.sh("echo '[[[' >> .memmount/config.toml");
    ws.run(&["mount"]).fails(1, "config.toml");
}

#[test]
fn may_move_while_stopped() {
    let mut ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "text");
    ws.unmount();
    ws.move_to("new name");
    ws.resume();
    assert_eq!(ws.status()["mountpoint"], json!(ws.root.join("memories")));
    assert_eq!(ws.texts("a.md"), ["text"]);
}

#[test]
fn may_move_while_running() {
    let mut ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "one");
    ws.move_to("new name");
    ws.create("a.md", "two");
    assert_eq!(ws.read("a.md"), "two");
    ws.unmount();
    assert!(!ws.is_mounted());
    ws.resume();
    assert_eq!(ws.texts("a.md"), ["two", "one"]);
}

#[test]
fn may_be_deeper_than_a_socket_address() {
    let mut ws = Workspace::new(Backend::Disk);
    ws.move_to(&"long".repeat(50));
    ws.start(&["mount"]).ok();
    ws.run(&["call", &create("/memories/a.md", "text").to_string()]).ok();
    assert_eq!(ws.read("a.md"), "text");
    ws.unmount();
}
