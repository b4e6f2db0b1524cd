//! Under `serve`, git and `rm` take the plain files away, and git brings them back.

use std::fs;

use crate::support::*;

fn served() -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; echo x > code; git add -A; git commit -qm first; git branch older");
    ws.start(&["serve", "--tracked"]).ok();
    ws.create("a.md", "one\n");
    ws.create("d/b.md", "two\n");
    ws.run(&["pin", "a.md"]).ok();
    ws
}

#[track_caller]
fn wait_for_plain(ws: &Workspace, name: &str, text: &str) {
    wait_until(name, || fs::read_to_string(ws.path(name)).is_ok_and(|found| found == text));
}

#[track_caller]
fn assert_syncs(ws: &Workspace) {
    ws.create("new.md", "agent\n");
    wait_for_plain(ws, "new.md", "agent\n");
    wait_for_plain(ws, "d/b.md", "two\n");
    ws.sh("echo hand >> memories/d/b.md");
    wait_until("the edit is read", || ws.view("d/b.md") == "two\nhand\n");
    assert_eq!(ws.tool(json!({"command": "pins"})).json["pins"], json!(["/memories/a.md"]));
    assert_eq!(ws.status()["warnings"], json!([]));
}

#[test]
fn a_folder_that_git_brings_back_gets_what_agents_wrote_meanwhile() {
    let switch = "git add -A; git commit -qm memories; git switch -q older";
    for (away, back) in [
        (switch, "git switch -q main"),
        (&format!("{switch}; memmount stop; memmount ls"), "git switch -q main"),
        ("git stash -u", "git stash pop"),
    ] {
        let ws = served();
        ws.sh(away);
        ws.create("a.md", "one\nmeanwhile\n");
        assert_mentions(&ws.status()["warnings"].to_string(), "removed or moved");
        ws.sh(back);
        wait_for_plain(&ws, "a.md", "one\nmeanwhile\n");
        assert_syncs(&ws);
    }
}

#[test]
fn unmount_names_what_waits_for_git() {
    let ws = served();
    ws.sh("git stash -u");
    ws.create("a.md", "one\nmeanwhile\n");
    ws.run(&["unmount"]).fails(1, "lack 1 change, to memories/a.md");
    ws.sh("git stash pop; sed -i '1i person' memories/a.md; memmount serve");
    assert_eq!(ws.view("a.md"), "person\none\nmeanwhile\n");
}

#[test]
fn a_folder_that_is_gone_for_good_is_refilled() {
    for removal in [
        "git clean -fdx",
        "mv memories old",
        "mv memories old; mkdir memories",
        "cp -r memories new; mv memories old; mv new memories",
        "memmount stop; git clean -fdx; memmount ls",
        // Each command makes the daemon read the removals so far.
        "rm memories/a.md; memmount ls; rm -r memories/d; memmount ls; rmdir memories",
    ] {
        let ws = served();
        ws.sh(removal);
        assert_eq!(ws.view("a.md"), "one\n", "{removal}");
        assert_syncs(&ws);
        assert!(!ws.root.join("old/new.md").exists());
        assert_eq!(ws.actions("a.md"), ["pin via cli", "create via tool"], "{removal}");
    }
}

#[test]
fn a_symlink_in_the_folders_place_is_not_followed() {
    let ws = served();
    ws.sh("mkdir outside; echo private > outside/key; rm -r memories; ln -s outside memories");
    ws.create("new.md", "agent\n");
    assert!(!ws.has("key"));
    assert_eq!(ws.sh("ls outside"), "key\n");
}

#[test]
fn removing_a_folder_in_several_rounds_is_one_change() {
    let ws = served();
    for name in ["d/c.md", "d/e/f.md", "d/e/g.md"] {
        ws.create(name, "text");
    }
    for step in ["a.md", "d/b.md", "d/e/f.md", "d/e", "d"] {
        let path = ws.path(step);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        assert!(!ws.has(step));
    }
    ws.run(&["undo"]).ok();
    assert_eq!(
        ws.sh("cd memories; find -type f | sort | xargs"),
        "./d/b.md ./d/c.md ./d/e/f.md ./d/e/g.md\n"
    );
}
