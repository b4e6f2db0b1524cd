//! The encrypted backend. The rest of the suite runs on it too.

mod keyring;
mod keys;
mod migrate;
mod tampering;

use crate::support::*;

/// The files near the project that hold `word`, without looking into the mount.
fn files_with(ws: &Workspace, word: &str) -> String {
    traces_in(ws.root.parent().unwrap(), word)
}

fn fingerprint(ws: &Workspace) -> String {
    ws.sh("sha256sum .memmount/store.db* .memmount/config.toml")
}

fn recovery_key(said: &str) -> String {
    let (_, rest) = said.split_once("Recovery key: ").expect(said);
    rest.lines().next().unwrap().to_owned()
}

#[test]
fn nothing_readable_reaches_the_disk() {
    let ws = Workspace::mounted(Backend::Encrypted);
    let daemon = ws.daemon();
    ws.tool(by("private-agent", create("/memories/private-name.md", "private-text"))).ok();
    ws.create("large.md", &buried("private-text"));
    ws.tool(view("/memories/private-miss")).error();
    ws.tool(json!({"command": "search", "query": "private-query"})).ok();
    ws.sh("cd memories; mkdir private-dir; sed -i s/text/edit/ private-name.md; memmount pin private-name.md
           ln -s private-target link; memmount undo; memmount check; memmount log --json > /dev/null");
    assert_eq!(files_with(&ws, "private-"), "");
    assert_eq!(
        ws.sh(&format!("grep 'core file' /proc/{}/limits | tr -s ' '", ws.status()["pid"])),
        "Max core file size 0 0 bytes \n"
    );
    ws.crash(&daemon);
    assert_eq!(files_with(&ws, "private-"), "");
    ws.resume();
    assert_eq!(ws.view("private-name.md"), "private-edit");
    ws.unmount();
    assert_eq!(files_with(&ws, "private-"), "");
    assert_eq!(ws.sh("ls .memmount/store*"), ".memmount/store.db\n");

    // Nor does a content's hash, which would confirm a guess.
    let store = std::fs::read(ws.root.join(".memmount/store.db")).unwrap();
    assert!(!hex::encode(store).contains(&sha256("private-edit")));
}

#[test]
fn the_mount_point_takes_no_plaintext() {
    let ws = Workspace::new(Backend::Encrypted);
    ws.sh("git init -q; mkdir memories; echo text > memories/a.md");
    ws.start(&["mount"]).fails(1, "import");
    ws.sh("rm memories/a.md");
    ws.start(&["mount", "--mirror", "AGENTS.md"]).fails(1, "--allow-plaintext-mirror");
    ws.run(&["mount", "--backend", "encrypted", "--key-file", "../key"]).ok();
    ws.write("a.md", "text");
    assert_eq!(ws.sh("git status --short"), "");
    ws.crash(&ws.daemon());
    assert_eq!(ws.sh("stat -c %a memories"), "500\n");
}

#[test]
fn it_never_opens_as_plain_or_the_reverse() {
    let (sealed, plain) =
        (Workspace::mounted(Backend::Encrypted), Workspace::mounted(Backend::Disk));
    sealed.unmount();
    plain.unmount();
    sealed.sh("mv .memmount/config.toml .");
    sealed.run(&["mount"]).fails(1, "--backend encrypted");
    sealed.sh(&format!(
        "mv config.toml .memmount; cp {}/.memmount/store.db .memmount",
        plain.root.display()
    ));
    sealed.run(&["mount"]).fails(1, "not on encrypted");
}
