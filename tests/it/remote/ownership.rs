//! Whose a branch is, and whose its commits, pins and agents are.

use super::*;

fn project(host: &Host, name: &str) -> Workspace {
    let ws = host.stranger(Backend::Disk, name);
    ws.sh(&format!(
        "git init -q; git commit -q --allow-empty -m {name}; echo {name} > memories/{name}.md"
    ));
    ws
}

#[test]
fn another_project_is_refused_and_gets_a_branch_of_its_own() {
    let host = Host::new();
    let [shop, bank] = &["shop", "bank"].map(|name| project(&host, name));
    shop.run(&["remote", "add", &host.url()]).ok();
    bank.run(&["remote", "add", &host.url()]).fails(1, "--branch");
    bank.run(&["remote", "add", &host.url(), "--branch", "bank"]).ok();
    sync(&[shop]);
    assert_eq!([shop.list(""), bank.list("")], [["shop.md"], ["bank.md"]]);
}

#[test]
fn no_memory_and_no_commit_starts_a_build() {
    let host = Host::new();
    let [ws] = &host.machines(Backend::Disk);
    ws.create(".github/workflows/x.yml", "on: push\n");
    sync(&[ws]);
    assert_eq!(host.in_clone("git ls-tree --full-tree --name-only HEAD"), ".memmount\nmemories\n");
    assert_eq!(host.in_clone("git log --format=%s | grep -vcF '[skip ci]' || true"), "0\n");
}

#[test]
fn the_history_and_the_brief_name_another_person() {
    let host = Host::new();
    let [mine] = &host.machines(Backend::Disk);
    let theirs = &Workspace::new(Backend::Disk);
    theirs.sh(&format!(
        "export GIT_AUTHOR_NAME=Colleague; memmount mount; memmount remote add {}",
        host.url()
    ));
    theirs.tool(by("codex", create("/memories/theirs.md", "text\n"))).ok();
    theirs.sh("memmount sync; memmount pin theirs.md; memmount sync");
    mine.sh("echo text > memories/mine.md; memmount pin mine.md; memmount sync");
    let brief = mine.run(&["brief"]).ok();
    assert_mentions(&brief, "theirs.md (pinned by \"Colleague\")");
    assert_mentions(&brief, "mine.md (pinned by the user)");
    let first = mine.rows(&["history", "theirs.md"]).pop().unwrap();
    assert_eq!(json!([first["actor"], first["person"]]), json!(["codex", "Colleague"]));
    assert_mentions(&mine.run(&["history", "theirs.md"]).ok(), "(for Colleague)");
}

#[test]
fn an_old_passphrase_opens_nothing_after_a_new_master_key() {
    let host = Host::new();
    let [ws] = &host.machines(Backend::Encrypted);
    ws.sh("MEMMOUNT_NEW_PASSPHRASE=leaked memmount key add passphrase; memmount sync; memmount remote remove");
    ws.run(&["migrate", "--to", "encrypted"]).ok();
    ws.run(&["remote", "add", &host.url()]).fails(1, "delete the branch");
    host.in_clone("git push -q origin :memmount");
    ws.run(&["remote", "add", &host.url()]).ok();
    let thief = Workspace::new(Backend::Disk);
    let tried = format!(
        "MEMMOUNT_PASSPHRASE=leaked memmount remote add {} 2>&1 || echo refused",
        host.url()
    );
    assert_mentions(&thief.sh(&tried), "refused");
}

#[test]
fn a_store_that_becomes_plain_asks_again_before_it_pushes_to_the_projects_remote() {
    let host = Host::new();
    let ws = &host.stranger(Backend::Encrypted, "laptop");
    ws.sh(&format!(
        "git init -q; git remote add origin {}; memmount remote add origin",
        host.url()
    ));
    assert_mentions(&ws.run(&["migrate", "--to", "disk"]).stderr, "The remote is removed");
    host.in_clone("git push -q origin :memmount");
    ws.run(&["remote", "add", "origin"]).fails(1, "--yes");
}
