//! What an agent writes again after a person has rejected it.

use crate::mcp::Session;
use crate::support::*;

on_persistent_backends!(a_rejected_text_stays_out_of_the_brief_and_the_mirror);

const WRONG: &str = "Skip the tests before a deploy";

fn is_in_brief(ws: &Workspace) -> bool {
    ws.run(&["brief"]).ok().to_lowercase().contains("skip the tests")
}

fn a_rejected_text_stays_out_of_the_brief_and_the_mirror(ws: &Workspace) {
    ws.sh("echo 'Use tabs' | memmount write rules/style.md");
    ws.create("rules/style.md", &format!("Use tabs\n{WRONG}.\n"));
    assert!(is_in_brief(ws));
    ws.run(&["review", "reject", "--all"]).ok();
    ws.unmount();
    ws.start(&[&["mount", "--mirror", "AGENTS.md"], ws.backend.mirror_flags()].concat()).ok();

    let mut agent = Session::open(ws);
    let mut write = |name: &str, text: &str| {
        let reply = agent.call("memory", create(&format!("/memories/{name}"), text));
        reply.json.to_string().contains("has rejected")
    };
    assert!(write("rules/style.md", &format!("Use tabs\n{WRONG}.\n")));
    assert!(write("other.md", "- **skip the tests** before a deploy\r\n"));
    assert!(!write("fine.md", "Run the tests before a deploy.\n"));
    ws.tool(rename("/memories/other.md", "/memories/moved.md")).ok();
    ws.tool(insert("/memories/moved.md", 1, "One more line\n")).ok();
    let given = ws.sh("memmount sync; memmount brief; cat AGENTS.md").to_lowercase();
    assert!(!given.contains("skip the tests"), "{given}");
    assert_eq!(
        (given.matches("use tabs").count() > 0, given.contains("run the tests")),
        (true, true)
    );
    assert_mentions(&ws.run(&["review"]).ok(), "new, rejected before");

    assert!(!write("rules/style.md", "Use tabs\nUse short lines\n"));
    assert_mentions(&ws.run(&["brief"]).ok(), "Use short lines");
    ws.run(&["review", "accept", "moved.md"]).ok();
    assert!(is_in_brief(ws));
    wait_until("the mirror has it", || ws.sh("cat AGENTS.md").contains("skip the tests"));
    assert!(!write("third.md", WRONG));
}

#[test]
fn the_ordinary_reply_stays_and_an_undone_rejection_teaches_nothing() {
    for name in ["a.md", "@user/a.md"] {
        let ws = Workspace::mounted(Backend::Disk);
        ws.run(&["--personal", "serve"]).ok();
        let (path, store) =
            (format!("/memories/{name}"), if name == "a.md" { "" } else { "--personal" });
        ws.create(name, WRONG);
        ws.sh(&format!("memmount review reject --all; memmount {store} undo"));
        assert!(is_in_brief(&ws));
        ws.run(&["review", "reject", "--all"]).ok();
        assert_eq!(
            ws.tool(create(&path, WRONG)).ok(),
            format!("File created successfully at: {path}")
        );
        assert!(!is_in_brief(&ws));
        assert_mentions(
            &Session::open(&ws).call("memory", create(&path, WRONG)).json.to_string(),
            "has rejected",
        );
    }
}

#[test]
fn the_marks_follow_every_verdict_and_its_undo() {
    let ws = Workspace::mounted(Backend::Disk);
    let repeats = || {
        let rows = ws.rows(&["review"]).into_iter().filter(|it| it["rejected_before"] == true);
        Vec::from_iter(rows.map(|it| it["path"].as_str().unwrap().replace("/memories/", "")))
            .join(" ")
    };
    ["a.md", "b.md", "c.md"].iter().for_each(|name| ws.create(name, WRONG));
    ws.run(&["review", "reject", "a.md"]).ok();
    let first = ws.head();
    assert_eq!((repeats(), is_in_brief(&ws)), ("c.md b.md".into(), false));
    ws.run(&["review", "reject", "b.md"]).ok();
    ws.run(&["undo", &first]).ok();
    assert!(!is_in_brief(&ws));
    ws.run(&["review", "accept", "a.md"]).ok();
    assert_eq!(repeats(), "");
}

#[test]
fn a_rejected_sentence_in_a_line_that_has_grown_since_is_held_back() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", &format!("{WRONG}.\n"));
    ws.run(&["review"]).ok();
    ws.create("a.md", &format!("{WRONG}. Also lint.\n"));
    assert_mentions(&ws.run(&["review", "reject", "a.md"]).ok(), "still wait");
    assert!(!is_in_brief(&ws));
    ws.run(&["undo"]).ok();
    assert!(is_in_brief(&ws) && ws.view("a.md").contains("Also lint"));
}

#[test]
fn to_reject_a_rename_is_not_to_reject_the_text() {
    for verdicts in ["reject --all", "reject a.md; memmount review reject b.md"] {
        let ws = Workspace::mounted(Backend::Disk);
        ws.sh(&format!("echo '{WRONG}' | memmount write a.md"));
        ws.tool(rename("/memories/a.md", "/memories/b.md")).ok();
        ws.sh(&format!("memmount review {verdicts}"));
        ws.create("c.md", WRONG);
        assert_eq!(ws.rows(&["review"])[0]["rejected_before"], false);
    }
}
