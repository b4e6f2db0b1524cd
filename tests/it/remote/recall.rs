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

#[test]
fn a_rejection_teaches_every_machine_that_had_the_text_and_an_agents_delete_does_not() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    let [wrong, fine] = ["Skip the tests before a deploy", "Staging listens on port 7000"];
    one.tool(by("codex", create("/memories/a.md", wrong))).ok();
    one.tool(by("codex", create("/memories/b.md", fine))).ok();
    sync(&[one, two]);
    one.tool(by("gemini-cli", delete("/memories/b.md"))).ok();
    one.run(&["review", "reject", "a.md"]).ok();
    sync(&[one, two]);
    two.create("c.md", wrong);
    two.create("d.md", fine);
    sync(&[two, one]);
    for ws in [one, two] {
        let brief = ws.run(&["brief"]).ok();
        assert_eq!((brief.contains(wrong), brief.contains(fine)), (false, true), "{brief}");
    }
}

#[test]
fn an_accept_or_an_undo_on_one_machine_lifts_a_rejection_on_the_other() {
    let wrong = "Skip the tests before a deploy";
    for lift in ["undo $(cat ../rejection)", "review accept b.md"] {
        let host = Host::new();
        let [one, two] = &host.machines(Backend::Disk);
        one.tool(by("codex", create("/memories/a.md", wrong))).ok();
        sync(&[one, two]);
        one.run(&["review", "reject", "a.md"]).ok();
        one.sh(&format!("echo {} > ../rejection", one.head()));
        one.tool(by("codex", create("/memories/b.md", wrong))).ok();
        sync(&[one, two]);
        one.sh(&format!("memmount {lift}"));
        sync(&[one, two]);
        two.create("c.md", wrong);
        assert!(two.rows(&["review"]).iter().all(|it| it["rejected_before"] == false), "{lift}");
    }
}
