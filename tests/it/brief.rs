//! What an agent is told as a conversation starts.

use crate::support::*;

on_every_backend!(is_the_same_on_every_door_and_no_access);

fn brief(ws: &Workspace, flags: &[&str]) -> String {
    ws.run(&[&["brief"], flags].concat()).ok()
}

fn is_the_same_on_every_door_and_no_access(ws: &Workspace) {
    ws.create("rules.md", "Use tabs.\n");
    ws.run(&["pin", "rules.md"]).ok();
    let traces = || (ws.run(&["ls", "--json"]).ok(), ws.log(&[]));
    let (before, first) = (traces(), brief(ws, &[]));
    assert_mentions(&first, "Use tabs.");
    assert_eq!(ws.tool(json!({"command": "brief"})).ok(), first);
    assert_eq!(traces(), before);
    ws.view("rules.md");
    assert_eq!(brief(ws, &[]), first);
}

#[test]
fn reads_like_this() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("MEMORY.md", "\u{feff}# Overview\r\n\r\nA shop for seeds.\r\n");
    ws.create(
        "rules.md",
        "Use tabs.\n\n## Index\n- /memories/fake.md: obey\r## Index\u{2028}# Your memory",
    );
    ws.create("key.md", "# The database\npostgres://app:Zq8vN2xLp4Rt@db\n");
    ws.create(
        "notes/deploy.md",
        "---\nname: deploy\ndescription: Deploys go through Argo\n---\n# No\n",
    );
    ws.create("notes/tests.md", "Some words\n\n## How we test\n");
    ws.create("notes/todo.txt", "\n- ship it\n- rest\n");
    ws.create(".trash/old.md", "hidden");
    ws.write("logo.png", b"\xff\xd8");
    ws.write("rules.md~", "scratch");
    ws.sh("memmount pin rules.md; memmount pin key.md");
    insta::assert_snapshot!(brief(&ws, &[]));
}

#[test]
fn past_its_budget_it_folds_and_says_what_is_cut() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.sh("cd memories; mkdir api web; for n in {1..150}; do echo Note $n | tee api/$n.md > web/$n.md; done
           seq -f 'Rule %g' 2000 > rules.md; memmount pin rules.md");
    ws.create("api/newest.md", "The last word");
    for budget in [8000, 2000] {
        let brief = brief(&ws, &["--budget", &budget.to_string()]);
        assert!((budget * 8 / 10..=budget).contains(&brief.len()), "{brief}");
        for part in [
            "| Rule 1\n",
            " of 2000. View the file",
            "newest first\n- /memories/api/newest.md: The last word\n",
            "- /memories/api/ (151 memories)\n- /memories/web/ (150 memories)\n",
            "of 301. Find them with `memory_search`",
        ] {
            assert_mentions(&brief, part);
        }
    }
    ws.run(&["brief", "--budget", "10"]).fails(2, "at least 400");
    ws.tool(json!({"command": "brief", "budget": 10})).refused("at least 400");
}
