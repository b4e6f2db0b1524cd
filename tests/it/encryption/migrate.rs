//! `migrate`, between the backends on disk.

use super::*;

const ENCRYPT: &str = "memmount migrate --to encrypted --key-file ../key";

fn lived_in() -> Workspace {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("d/private-a.md", &buried("private-old"));
    ws.create("d/private-a.md", "private-new");
    ws.create("gone.md", "private-gone");
    ws.sh("cd memories; rm gone.md; memmount redact gone.md --yes; memmount pin d; ln -s d link; echo x > scratch~");
    ws
}

/// All that a user can see of the store.
fn state(ws: &Workspace) -> String {
    ws.sh("memmount history /memories --json; memmount log --json --actor owner; memmount check
           memmount show d/private-a.md --at 1; memmount call '{\"command\":\"pins\"}'
           cd memories; find . -printf '%p %y %m %i %T@ %l\\n' | sort")
}

#[test]
fn there_and_back_keeps_history_and_pins() {
    let ws = lived_in();
    let before = state(&ws);
    ws.sh("git init -q");
    assert_mentions(&files_with(&ws, "private-old"), "store.db");
    ws.configure("tracked = true");
    let said = ws.sh(&format!("{ENCRYPT} 2>&1"));
    ["3 files in memories", "git history", "Recovery key"]
        .iter()
        .for_each(|word| assert_mentions(&said, word));
    assert_eq!((ws.status()["backend"].as_str(), state(&ws)), (Some("encrypted"), before.clone()));
    assert_eq!(files_with(&ws, "private-"), "");

    // A new master key, which the old recovery key does not open.
    ws.sh("memmount migrate --to encrypted; memmount stop; mv ../key ../moved");
    ws.try_sh(&format!("MEMMOUNT_PASSPHRASE={} memmount mount", recovery_key(&said)))
        .fails(1, "wrong");
    ws.sh("mv ../moved ../key; memmount migrate --to disk");
    assert_eq!((ws.status()["running"].as_bool(), state(&ws)), (Some(false), before));
    ws.unmount();
    assert_eq!(
        ws.sh("cat memories/d/private-a.md; git status --short"),
        "private-new?? memories/\n"
    );
}

#[test]
fn it_takes_in_offline_edits_and_turns_the_mirror_off() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("memmount mount --mirror AGENTS.md; memmount stop; echo text > memories/a.md");
    let screen = ws.on_terminal(&format!("stty cols 200; {ENCRYPT}"), "");
    ["Migrating", "the mirror AGENTS.md", "turned off"]
        .iter()
        .for_each(|word| assert_mentions(&screen, word));
    ws.resume();
    assert_eq!((ws.read("a.md").as_str(), &ws.status()["mirror"]), ("text\n", &Value::Null));
}

#[test]
fn a_refused_migration_changes_nothing() {
    let ws = lived_in();
    let before = state(&ws);
    ws.run(&["migrate", "--to", "memory"]).fails(1, "export");
    ws.run(&["migrate", "--to", "disk"]).fails(1, "already");
    ws.run(&["migrate", "--to", "encrypted", "--key-file", "none"]).fails(1, "key file");
    assert_eq!((ws.status()["backend"].as_str(), state(&ws)), (Some("disk"), before));
}

#[test]
fn a_crash_at_any_step_leaves_one_whole_store() {
    let ws = lived_in();
    let before = state(&ws);
    ws.sh("memmount stop; mkdir ../saved; cp -a .memmount memories ../saved");
    let mut backends = std::collections::BTreeSet::new();
    // Killed before each call, in turn, that changes a name or makes something durable.
    for call in ["rename,renameat,renameat2", "unlink", "unlinkat", "fsync"] {
        for nth in 1.. {
            let output = ws.try_sh(&format!(
                "chmod u+w memories; rm -r .memmount memories; cp -a ../saved/. .
                 strace -o /dev/null -e inject={call}:signal=KILL:when={nth} {ENCRYPT}"
            ));
            assert_eq!(state(&ws), before, "killed at {call} {nth}");
            let backend = ws.status()["backend"].to_string();
            ws.unmount();
            assert!(backend.contains("disk") || !files_with(&ws, "private-").contains("project"));
            if output.code == Some(0) {
                break;
            }
            backends.insert(backend);
        }
    }
    assert_eq!(backends.len(), 2);
}
