//! git inside the mount, and the project's git around it.

use crate::support::*;

on_every_backend!(a_repository_works_in_the_mount, status_notices_an_agents_edit);
on_persistent_backends!(a_repository_survives_a_remount, git_init_after_mount_just_works);

fn commit_all(ws: &Workspace) {
    ws.sh("cd memories; git init -q; git add -A; git commit -qm first");
}

fn a_repository_works_in_the_mount(ws: &Workspace) {
    ws.create("a.md", "first\n");
    ws.create("d/b.md", "first\n");
    commit_all(ws);
    ws.sh("cd memories; git checkout -qb other
           echo second > a.md; git rm -qr d; git commit -qam second
           git gc -q --prune=now; git checkout -q main");
    assert_eq!([ws.view("a.md"), ws.view("d/b.md")], ["first\n"; 2]);

    ws.sh("cd memories; git checkout -q other; git fsck --strict --full");
    assert_eq!(ws.view("a.md"), "second\n");
    assert!(!ws.has("d"));
    assert_eq!(ws.sh("git -C memories status --porcelain"), "");
}

fn status_notices_an_agents_edit(ws: &Workspace) {
    ws.create("a.md", "one\n");
    ws.create("b.md", "one\n");
    commit_all(ws);
    assert_eq!(ws.sh("git -C memories status --porcelain"), "");
    ws.create("a.md", "two\n");
    ws.tool(rename("/memories/b.md", "/memories/c.md")).ok();
    let status = ws.sh("git -C memories status --porcelain");
    assert_eq!(status, " M a.md\n D b.md\n?? c.md\n");
}

fn a_repository_survives_a_remount(ws: &Workspace) {
    ws.create("a.md", "one\n");
    commit_all(ws);
    ws.unmount();
    ws.resume();
    // Unlike `status`, this trusts the index's inode numbers and times, and reads no file.
    assert_eq!(ws.sh("cd memories; git fsck --strict; git diff-files"), "");
}

fn git_init_after_mount_just_works(ws: &Workspace) {
    let tracked = ws.sh("echo x > code; git init -q; git add -A; git ls-files");
    assert_eq!(tracked, "code\n");
}

fn mounted_in_a_repository() -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; echo x > code; git add -A; git commit -qm first");
    ws.start(&["mount"]).ok();
    ws.create("a.md", "one\n");
    ws.create("a.md", "two\n");
    ws
}

#[test]
fn cleaning_the_project_spares_the_store() {
    for clean in ["git clean -fdx", "git stash -a"] {
        let ws = mounted_in_a_repository();
        ws.unmount();
        ws.sh(&format!("touch junk; {clean}; test ! -e junk; mkdir -p memories"));
        ws.resume();
        assert_eq!(ws.texts("a.md"), ["two\n", "one\n"], "{clean}");
    }
}

#[test]
fn cleaning_while_mounted_leaves_the_history() {
    let ws = mounted_in_a_repository();
    // git empties the mount, then fails to remove the mount point.
    ws.sh("touch junk; git clean -fdx || true; test ! -e junk");
    assert_eq!(ws.texts("a.md"), ["two\n", "one\n"]);
}

#[test]
fn the_project_tracks_the_memories_whether_mounted_or_not() {
    let ws = mounted_in_a_repository();
    let tracked = ws.sh("git add -A; git commit -qm second; git ls-files");
    assert_eq!(tracked, "code\nmemories/a.md\n");
    ws.unmount();
    assert_eq!(ws.sh("git status --porcelain"), "");
}

#[test]
fn the_guard_goes_when_the_repository_does() {
    let ws = mounted_in_a_repository();
    ws.unmount();
    ws.sh("rm -rf .git");
    ws.resume();
    let tracked = ws.sh("git init -q; git add -A; git ls-files");
    assert_eq!(tracked, "code\nmemories/a.md\n");
}
