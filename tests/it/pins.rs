//! Pins stay with their memory.

use crate::support::*;

on_every_backend!(
    come_first_and_are_read_only_for_agents,
    survive_renames_and_saves,
    go_with_a_memory_that_is_deleted_on_purpose
);
on_persistent_backends!(survive_a_restart, wait_while_git_has_removed_their_memory);

fn pins(ws: &Workspace) -> Value {
    ws.tool(json!({"command": "pins"})).json["pins"].clone()
}

fn come_first_and_are_read_only_for_agents(ws: &Workspace) {
    ws.create("a.md", "a");
    ws.create("d/z.md", "zz");
    assert_eq!(pins(ws), json!([]));
    ws.run(&["pin", "d/z.md"]).ok();
    let listed: Value = serde_json::from_str(&ws.run(&["ls", "--json"]).ok()).unwrap();
    let fields = |item: &Value| json!([item["path"], item["size"], item["pinned"]]);
    assert_eq!(fields(&listed[0]), json!(["/memories/d/z.md", 2, true]));
    assert_eq!(fields(&listed[1]), json!(["/memories/a.md", 1, false]));
    assert_eq!(ws.tool(json!({"command": "pins"})).ok(), "/memories/d/z.md");
    ws.tool(json!({"command": "unpin", "path": "/memories/d/z.md"})).refused("unknown");
    ws.run(&["unpin", "d"]).ok();
    assert_eq!(pins(ws), json!([]));
    ws.run(&["pin", "b.md"]).fails(1, "holds a.md, d");
}

fn survive_renames_and_saves(ws: &Workspace) {
    ws.create("d/a.md", "x\n");
    ws.run(&["pin", "d/a.md"]).ok();
    ws.tool(rename("/memories/d", "/memories/e")).ok();
    ws.create("e/a.md", "x1\n");
    for save in [
        "mv memories/e/a.md memories/b.md",
        "sed -i s/x/xx/ memories/b.md",
        "vim -u NONE -es -c 'set backupcopy=no writebackup' -c s/x/xx/ -c wq memories/b.md",
        "nvim --clean --headless -c s/x/xx/ -c wq memories/b.md",
        "echo x > outside; mv outside memories/b.md",
        "memmount restore b.md --at 1",
    ] {
        ws.sh(save);
        assert_eq!(pins(ws), json!(["/memories/b.md"]), "{save}");
    }
}

fn survive_a_restart(ws: &Workspace) {
    let daemon = ws.daemon();
    ws.create("a.md", "a");
    ws.run(&["pin", "a.md"]).ok();
    ws.crash(&daemon);
    ws.resume();
    assert_eq!(pins(ws), json!(["/memories/a.md"]));
}

/// Pins two memories that the branch `older` lacks, and that `changed` has with other texts.
fn pin_on_a_branch(ws: &Workspace) {
    ws.create("stays.md", "stays\n");
    ws.sh("git init -q; git add -f memories; git commit -qm first; git branch older");
    ws.create("a.md", "a\n");
    ws.create("d/b.md", "b\n");
    ws.sh("git add -f memories; git commit -qm second; git switch -qc changed
           echo more | tee -a memories/a.md >> memories/d/b.md; git commit -qam third
           git switch -q main; memmount pin a.md; memmount pin d; git switch -q older");
    assert_eq!(pins(ws), json!([]));
}

fn wait_while_git_has_removed_their_memory(ws: &Workspace) {
    pin_on_a_branch(ws);
    // Enough steps for a snapshot, after which a start no longer reads git's deletes.
    ws.sh("mkdir ../many; touch ../many/{1..2100}; memmount import ../many --into many");
    let grep = "grep -qa waiting-pins .memmount/store.db*";
    wait_until("there is a snapshot", || ws.try_sh(grep).code == Some(0));
    ws.unmount();
    ws.resume();
    ws.sh("git switch -q changed");
    assert_eq!(pins(ws), json!(["/memories/a.md", "/memories/d/b.md"]));
    ws.sh("memmount unpin a.md; git switch -q older; git switch -q main");
    assert_eq!(pins(ws), json!(["/memories/d/b.md"]));
}

#[test]
fn wait_on_the_plain_files_too() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["serve"]).ok();
    pin_on_a_branch(&ws);
    ws.sh("memmount unmount; git switch -q changed");
    ws.start(&["serve"]).ok();
    assert_eq!(pins(&ws), json!(["/memories/a.md", "/memories/d/b.md"]));
    ws.sh("memmount unmount; git switch -q older");
    ws.resume();
    ws.sh("git switch -q main");
    assert_eq!(pins(&ws), json!(["/memories/a.md", "/memories/d/b.md"]));
}

fn go_with_a_memory_that_is_deleted_on_purpose(ws: &Workspace) {
    let by_tool = format!("memmount call '{}'", delete("/memories/a.md"));
    for delete in [&*by_tool, "memmount clear --yes"] {
        ws.sh(&format!("echo a > memories/a.md; memmount pin a.md; {delete}"));
        ws.write("a.md", "a\n");
        assert_eq!(pins(ws), json!([]), "{delete}");
    }
}
