//! Stores of every released format open whole. `tests/fixtures/stores/make` made them.

use crate::support::*;

const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stores");

fn assert_opens_whole(version: u32, backend: Backend) -> Workspace {
    let (ws, name) = (Workspace::new(backend), backend.name());
    ws.sh(&format!(
        "mkdir -m 700 .memmount memories; cp '{STORES}/{version}/{name}.db' .memmount/store.db
         sed 's/^kept/edited/' '{STORES}/{version}/{name}-mirror.md' > AGENTS.md"
    ));
    ws.run(&[&["serve", "--backend", name], &backend.flags()[2..]].concat()).ok();
    assert_mentions(&ws.run(&["check"]).ok(), "2 changes pruned, 1 content redacted");
    assert_eq!(ws.texts("notes/é.md"), ["three\n", "two\n", "two\n", "two\n", "one\n"]);
    assert_eq!(
        ws.actions("notes/é.md")[..3],
        ["edit via mirror", "pin via cli", "rename via mount"]
    );
    assert_eq!(ws.tool(json!({"command": "pins"})).ok(), "/memories/notes/é.md");
    assert_eq!(ws.run(&["show", "link"]).ok(), "notes");
    assert_eq!(ws.log(&["--actor", "claude"])[0]["path"], "/memories/d/é.md");
    ws.unmount();
    ws.run(&[&["mount", "--mirror", "AGENTS.md"], backend.mirror_flags()].concat()).ok();
    assert_eq!(ws.read("old.md"), "edited\n");
    ws
}

#[test]
fn version_1_plain() {
    assert_opens_whole(1, Backend::Disk);
}

#[test]
fn version_1_encrypted() {
    let ws = assert_opens_whole(1, Backend::Encrypted);
    ws.sh("memmount stop; rm ../key; MEMMOUNT_PASSPHRASE=fixture memmount check");
}
