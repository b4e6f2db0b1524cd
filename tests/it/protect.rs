//! The `protect` setting.

use crate::support::*;

on_every_backend!(the_tool_reads_but_never_changes_them);

fn the_tool_reads_but_never_changes_them(ws: &Workspace) {
    ws.unmount();
    ws.configure(r#"protect = ["/memories/team/rules/", "*.rule"]"#);
    ws.resume();
    ws.sh("cd memories; mkdir -p team/rules other; echo be kind | tee team/rules/a.md b.rule other/c.rule");
    let head = ws.head();
    for request in [
        create("/memories/b.rule", "be kind\n"),
        create("/memories/team//rules/./new.md", ""),
        str_replace("/memories/team/rules/a.md", "kind", "quick"),
        insert("/memories/b.rule", 0, "x"),
        delete("/memories/team"),
        rename("/memories/team", "/memories/elsewhere"),
        rename("/memories/other/c.rule", "/memories/c.rule"),
    ] {
        ws.tool(request).refused("is protected, because");
    }
    assert_eq!((ws.head(), ws.view("b.rule")), (head, "be kind\n".into()));
    ws.create("team/notes.md", "free");
    ws.create("other/c.rule", "free");

    ws.sh("memmount stop; sed -i 's/\\*.rule/[/' .memmount/config.toml");
    ws.run(&["mount"]).fails(1, "protect");
}
