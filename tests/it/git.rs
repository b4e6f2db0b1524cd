//! git inside the mount, and the project's git around it.

use crate::support::*;

on_every_backend!(
    a_repository_works_in_the_mount,
    status_notices_an_agents_edit,
    cleaning_and_stashing_pass_the_mount_by,
    a_stash_comes_back_when_some_memories_are_tracked,
    only_a_cleaning_git_finds_a_repository_in_the_mount,
);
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

/// Makes the project a repository with one commit, and guards the store as each start does.
pub fn init_project(ws: &Workspace) {
    ws.sh("git init -q; echo 0 > code; git add code; git commit -qm first");
    ws.unmount();
    ws.resume();
}

fn cleaning_and_stashing_pass_the_mount_by(ws: &Workspace) {
    init_project(ws);
    ws.create("a.md", "a\n");
    ws.create("d/b.md", "b\n");
    let head = ws.head();
    for clean in [
        "git clean -fd",
        "git clean -fdx",
        "git -C memories/.. -c core.quotePath=off clean -fdx :/",
        "git -c alias.wipe='clean -fdx' wipe",
        "git -c alias.wipe='!git clean -fdx' wipe",
    ] {
        ws.sh(&format!("touch junk; {clean}; test ! -e junk"));
        assert_eq!(ws.head(), head, "{clean}");
    }
    for stash in [
        "git stash -u",
        "git stash -a",
        "git stash push -um 'some words'",
        "git stash save -u some words",
        "(cd memories; GIT_DISCOVERY_ACROSS_FILESYSTEM=1 git stash --include-untracked)",
    ] {
        ws.sh(&format!("echo 1 > code; touch junk; {stash}; test ! -e junk; grep 0 code"));
        assert_eq!(ws.head(), head, "{stash}");
        ws.sh("git stash pop; test -e junk; grep 1 code");
    }
    ws.sh("git checkout code; rm junk; git stash -a; git stash pop");
    assert_eq!((ws.head(), ws.list("")), (head, vec!["a.md".into(), "d".into()]));
}

fn a_stash_comes_back_when_some_memories_are_tracked(ws: &Workspace) {
    init_project(ws);
    ws.create("tracked.md", "old\n");
    ws.sh("git add -f memories; git commit -qm second");
    ws.create("tracked.md", "new\n");
    ws.create("d/untracked.md", "untracked\n");
    ws.run(&["pin", "/memories"]).ok();
    // A shared store keeps what `-a` has stashed, and `pop` then complains that it exists.
    let all = (!ws.backend.is_shared()).then_some("git stash -a");
    for stash in ["git stash -u", "git stash -a -- memories"].into_iter().chain(all) {
        ws.sh(&format!("{stash}; git stash pop"));
        assert_eq!([ws.view("tracked.md"), ws.view("d/untracked.md")], ["new\n", "untracked\n"]);
        let pins = ws.tool(json!({"command": "pins"})).json["pins"].clone();
        assert_eq!(pins, json!(["/memories/d/untracked.md", "/memories/tracked.md"]), "{stash}");
    }
}

fn only_a_cleaning_git_finds_a_repository_in_the_mount(ws: &Workspace) {
    init_project(ws);
    ws.create("a.md", "a\n");
    ws.sh("test ! -e memories/.git; git clean -fd; test ! -e memories/.git; git add -f memories");
    assert_eq!(ws.sh("git ls-files"), "code\nmemories/a.md\n");
    commit_all(ws);
    ws.sh("cd memories; touch junk; git clean -fd; test ! -e junk; git fsck");
}

#[test]
fn a_stash_of_paths_holds_the_memories_that_it_removes() {
    let ws = mounted_in_a_repository();
    ws.sh("git stash -u -- memories/a.md; git stash pop");
    assert_eq!(ws.view("a.md"), "two\n");
}

fn mounted_in_a_repository() -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; echo x > code; git add -A; git commit -qm first");
    ws.start(&["mount", "--tracked"]).ok();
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
