//! An encrypted store on a remote.

use super::*;

#[test]
fn nothing_is_in_the_clear_and_only_a_key_opens_it() {
    let host = Host::new();
    let [one] = &host.machines(Backend::Encrypted);
    one.tool(by("codex", create("/memories/diary/plan.md", "the takeover"))).ok();
    one.sh("memmount pin diary; MEMMOUNT_NEW_PASSPHRASE=sesame memmount key add passphrase; memmount sync");
    for repository in [host.url(), format!("{}/.memmount/remote.git", one.root.display())] {
        // Every commit has this in the clear, so its objects are read.
        assert!(traces_in(&repository, "\ncommitter ").lines().any(|it| it == repository));
        for word in ["diary", "plan.md", "takeover", "codex", "laptop", "pinned"] {
            let found = traces_in(&repository, word) + &traces_in(&repository, &hex::encode(word));
            assert_eq!(found, "", "{word}");
        }
    }
    host.stranger(Backend::Disk, "plain")
        .run(&["remote", "add", &host.url()])
        .fails(1, "encrypted");
    let other = Workspace::new(Backend::Encrypted);
    other.sh("echo 'quite another key, and long enough too' > ../key");
    other.start(&["mount"]).ok();
    other.run(&["remote", "add", &host.url()]).fails(1, "locked");
    let fresh = Workspace::new(Backend::Encrypted);
    for ws in [&other, &fresh] {
        ws.sh(&format!("MEMMOUNT_PASSPHRASE=sesame memmount remote add {}", host.url()));
        assert_eq!(
            (ws.view("diary/plan.md"), &*ws.history("diary/plan.md")[0].actor),
            ("the takeover".into(), "codex")
        );
    }
    other.sh("memmount unmount; memmount mount; echo back > memories/b.md");
    sync(&[&other, one]);
    assert_eq!(one.read("b.md"), "back\n");
}

#[test]
fn tampering_is_noticed_and_changes_nothing() {
    let piece = "$(git diff --name-only HEAD~1 | head -1)";
    for attack in [
        format!("echo x >> {piece}; git commit -qam edit"),
        format!("git rm -q {piece}; git commit -qC HEAD"),
        "git checkout -q HEAD~1 .; git commit -qaC HEAD".into(),
        "echo planted > a.md; git add .; git commit -qm plain".into(),
    ] {
        let host = Host::new();
        let [ws] = &host.machines(Backend::Encrypted);
        ws.sh("echo old > memories/a.md; memmount sync; echo new > memories/a.md; memmount sync");
        host.in_clone(&format!("cd ..; {attack}; git push -q"));
        ws.run(&["sync"]).fails(1, "tampered");
        assert_eq!(
            (files(ws), &ws.status()["remote"]["state"]),
            ("./a.md:new\n".into(), &json!("failed"))
        );
        host.in_clone("git push -qf origin HEAD~1:memmount");
        sync(&[ws]);
    }
}

#[test]
fn a_migration_leaves_no_copy_here_and_a_new_branch_gets_the_new_key() {
    let host = Host::new();
    let [ws] = &host.machines(Backend::Disk);
    ws.create("a.md", &buried("takeover"));
    ws.run(&["sync"]).ok();
    for copy in ["remote.git\n", "store.db"] {
        assert_mentions(&traces_in(&ws.root, "takeover"), copy);
    }
    assert_mentions(
        &ws.run(&["migrate", "--to", "encrypted", "--key-file", "../key"]).stderr,
        "Delete that branch",
    );
    ws.run(&["sync"]).fails(1, "the branch is not");
    assert_eq!(traces_in(&ws.root, "takeover"), "");
    host.in_clone("git push -q origin :memmount");
    sync(&[ws]);
    assert_eq!(host.in_clone("ls"), "");
}
