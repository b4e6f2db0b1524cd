//! The brief and the labels on several machines.

use super::*;

#[test]
fn a_sync_keeps_the_order_of_the_brief_and_marks_a_conflict() {
    let host = Host::new();
    let [laptop, desk] = host.machines(Backend::Disk);
    let sync = || [&laptop, &desk, &laptop].map(|ws| ws.run(&["sync"]).ok());
    for number in 0..12 {
        let text = format!("Note {number} says that the port of the service is 1\n");
        laptop.tool(by("codex", create(&format!("/memories/{number}.md"), &text))).ok();
    }
    sync();
    let brief = |ws: &Workspace| ws.run(&["brief", "--budget", "600"]).ok();
    let before = brief(&laptop);
    assert_mentions(&before, "More, by name");
    laptop.tool(by("codex", create("/memories/0.md", "anew"))).ok();
    sync();
    laptop.run(&["undo"]).ok();
    sync();
    assert_eq!([brief(&laptop), brief(&desk)], [before.clone(), before]);

    host.offline(|| {
        laptop.tool(by("codex", str_replace("/memories/3.md", "is 1", "is 2"))).ok();
        desk.tool(by("codex", str_replace("/memories/3.md", "is 1", "is 3"))).ok();
    });
    sync();
    for ws in [&laptop, &desk] {
        let found = ws.tool(json!({"command": "search", "query": "Note 3", "limit": 1})).ok();
        assert_mentions(&found, "; conflict: line 1 has two versions)");
    }
}
