//! Pins stay with their memory.

use crate::support::*;

on_every_backend!(come_first_and_are_read_only_for_agents, survive_renames_and_saves);
on_persistent_backends!(survive_a_restart);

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
