//! Every change says who made it, and what it replaced can be read.

use crate::support::*;

on_every_backend!(
    records_each_action_and_its_door,
    names_the_actor,
    a_deleted_folder_is_one_change,
    accepts_each_spelling_of_a_path,
    show_fails_where_there_was_no_file,
);

fn records_each_action_and_its_door(ws: &Workspace) {
    ws.create("a.md", "one");
    ws.write("a.md", "two");
    ws.sh("chmod 600 memories/a.md");
    ws.tool(delete("/memories/a.md")).ok();
    assert_eq!(
        ws.actions("a.md"),
        ["delete via tool", "chmod via mount", "edit via mount", "create via tool"]
    );
    assert!(ws.history("a.md").is_sorted_by(|a, b| a.change > b.change));

    ws.create("b.md", "text");
    ws.tool(rename("/memories/b.md", "/memories/c.md")).ok();
    assert_eq!(ws.actions("c.md")[0], "rename via tool");
}

fn names_the_actor(ws: &Workspace) {
    let mut named = create("/memories/a.md", "one");
    named["agent"] = json!("planner");
    ws.tool(named).ok();
    // Not from this process, which counts as an agent if one runs the tests.
    ws.run(&["call", &create("/memories/a.md", "two").to_string()]).ok();
    ws.sh("sed -i s/two/three/ memories/a.md");

    let history = ws.history("a.md");
    assert_mentions(&history[0].actor, "sed");
    assert_eq!(history[1].actor, "memmount");
    assert_eq!(history[2].actor, "planner");
    assert_mentions(&ws.run(&["history", "a.md"]).ok(), "planner");
}

fn a_deleted_folder_is_one_change(ws: &Workspace) {
    ws.create("d/a.md", "a");
    ws.create("d/e/b.md", "b");
    ws.tool(delete("/memories/d")).ok();
    assert_eq!(ws.actions("d/e/b.md")[0], "delete via tool");
    assert_eq!(ws.history("d/a.md")[0], ws.history("d/e/b.md")[0]);
    assert_eq!(ws.texts("d/e/b.md"), ["b"]);
}

fn accepts_each_spelling_of_a_path(ws: &Workspace) {
    ws.create("d/a.md", "text");
    let absolute = ws.path("d/a.md");
    for path in ["/memories/d/a.md", "d/a.md", "memories/d/a.md", absolute.to_str().unwrap()] {
        assert_eq!(ws.run(&["show", path]).ok(), "text");
        assert_eq!(ws.actions(path), ["create via tool"]);
    }
}

fn show_fails_where_there_was_no_file(ws: &Workspace) {
    ws.create("early.md", "text");
    ws.create("late.md", "text");
    let early = ws.history("early.md")[0].change.to_string();
    ws.run(&["show", "late.md", "--at", &early]).fails(1, "late.md");
    ws.run(&["show", "never.md"]).fails(1, "never.md");
    assert_eq!(ws.show("early.md", ws.history("late.md")[0].change), "text");
}
