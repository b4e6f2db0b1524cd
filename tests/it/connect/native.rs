//! `connect claude --native` moves Claude Code's own notes into the mount.

use super::{read, settings, write};
use crate::support::*;

const LOCAL: &str = ".claude/settings.local.json";

#[test]
fn notes_are_imported_once_and_a_clash_loses_neither() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("git init -q; cd memories; echo ours | tee MEMORY.md topic; echo same > same.md");
    ws.sh(
        "notes=~/.claude/projects/${PWD//[^a-zA-Z0-9]/-}/memory; mkdir -p $notes/topic; cd $notes
           echo theirs | tee MEMORY.md new.md topic/a.md; echo same > same.md",
    );
    let output = ws.run(&["connect", "claude", "--native"]);
    assert_mentions(&output.stdout, "MEMORY.md was taken");
    assert_mentions(&output.stderr, "Add it to .gitignore");
    assert_eq!(
        ws.sh("cd memories; grep -r . | LC_ALL=C sort"),
        "MEMORY.claude.md:theirs\nMEMORY.md:ours\nnew.md:theirs\nsame.md:same\n\
         topic.claude/a.md:theirs\ntopic:ours\n"
    );
    assert_eq!(settings(&ws, LOCAL), json!({"autoMemoryDirectory": ws.root.join("memories")}));
    ws.sh("rm memories/new.md; memmount connect claude --native; [ ! -e memories/new.md ]");
    ws.sh("memmount disconnect; [ ! -e .claude ]; [ -e ~/.claude/projects/*/memory/new.md ]");
}

#[test]
fn a_folder_of_the_users_choice_is_imported_and_comes_back() {
    let ws = Workspace::new(Backend::Disk);
    let old = "{\"autoMemoryDirectory\": \"~/notes\"}";
    write(&ws, LOCAL, old);
    write(&ws, "../home/notes/a.md", "text\n");
    ws.run(&["connect", "codex", "--native"]).fails(2, "only Claude Code");
    ws.sh("memmount connect claude --native --print; [ ! -e .memmount ]");
    ws.run(&["connect", "claude", "--native"]).ok();
    assert_eq!(ws.read("a.md"), "text\n");
    ws.run(&["disconnect", "claude"]).ok();
    assert_eq!(read(&ws, LOCAL), old);
}
