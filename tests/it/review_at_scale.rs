//! The order and the filters of a review, and verdicts on many memories.

use crate::support::*;

fn write(ws: &Workspace, agent: &str, name: &str, text: &str) {
    ws.tool(by(agent, create(&format!("/memories/{name}"), text))).ok();
}

fn listed(ws: &Workspace, filter: &[&str]) -> String {
    let rows = ws.rows(&[&["review"], filter].concat());
    let names = rows.iter().map(|it| it["path"].as_str().unwrap().replace("/memories/", ""));
    Vec::from_iter(names).join(" ")
}

fn busy_project() -> Workspace {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("memmount --personal serve; for name in pinned edited gone; do echo $name | memmount write $name.md; done
        printf -- '---\ntype: feedback\n---\nWas a rule\n' | memmount write former.md; memmount pin pinned.md");
    write(&ws, "codex", "pinned.md", "changed\n");
    write(&ws, "codex", "former.md", "No rule now\n");
    write(&ws, "gemini-cli", "rules/new.md", "A rule\n");
    write(&ws, "codex", "a.md", "older\n");
    write(&ws, "codex", "gone.md", "soon gone\n");
    write(&ws, "gemini-cli", "edited.md", "changed\n");
    ws.tool(by("codex", delete("/memories/gone.md"))).ok();
    write(&ws, "codex", "@user/me.md", "personal\n");
    write(&ws, "gemini-cli", "z.md", "newer\n");
    ws
}

#[test]
fn what_matters_comes_first_and_every_count_agrees() {
    let ws = busy_project();
    assert_eq!(
        listed(&ws, &[]),
        "rules/new.md former.md pinned.md gone.md edited.md z.md @user/me.md a.md"
    );
    assert_eq!(ws.status()["review"]["pending"], 8);
    ws.run(&["--personal", "unmount"]).ok();
    assert_mentions(&ws.run(&["status"]).ok(), "8 memories to look at");
    let ui = Terminal::open(&ws, "memmount ui");
    ui.wait_for("8 to review");
    ui.press(&["i"]);
    ui.wait_for("Inbox: 8");
    ui.wait_for("+A rule");
    ui.press(&["p"]);
    ui.wait_for("Inbox: 7");
    ui.press(&["f", "t"]);
    ui.wait_for("5 of 7: codex, last hour");
    ui.press(&["R"]);
    ui.wait_for("Reject the changes to 5 memories?");
    ui.press(&["y"]);
    ui.wait_for("0 of 2");
    assert_eq!(listed(&ws, &[]), "edited.md z.md");
    assert_mentions(&ws.tool(json!({"command": "pins"})).ok(), "rules/new.md");
}

#[test]
fn a_verdict_by_a_filter_takes_no_other_agents_change_and_none_that_came_later() {
    let ws = busy_project();
    let moment = ws.sh("date +%Y-%m-%dT%H:%M:%S.%N%:z");
    let since = ["--since", moment.trim()];
    write(&ws, "gemini-cli", "a.md", "older\nand more\n");
    write(&ws, "codex", "late.md", "late\n");
    assert_eq!(listed(&ws, &since), "late.md a.md");
    assert_mentions(
        &ws.run(&[&["review", "reject"], &since[..]].concat()).stderr,
        "/memories/a.md",
    );
    assert_eq!((ws.has("late.md"), ws.view("a.md")), (false, "older\nand more\n".into()));

    assert!(!ws.run(&["review", "--actor", "codex"]).ok().contains("z.md"));
    write(&ws, "codex", "unseen.md", "unseen\n");
    let said = ws.run(&["review", "accept", "--actor", "codex"]).stderr;
    ["/memories/a.md", "/memories/unseen.md"].iter().for_each(|it| assert_mentions(&said, it));
    assert_eq!(listed(&ws, &[]), "rules/new.md edited.md unseen.md a.md z.md");
    ws.run(&["review", "accept", "--actor", "gemini-cli", "rules/new.md"]).ok();
    assert_eq!(listed(&ws, &["--actor", "gemini-cli"]), "edited.md a.md z.md");
    assert_mentions(&ws.run(&["review", "--actor", "nobody"]).stderr, "codex, gemini-cli");
    ws.run(&["review", "accept"]).fails(2, "--all");
}

#[test]
fn a_reject_takes_back_only_what_was_shown() {
    for (accepted, shown, now, left) in [
        ("a\n", "a\nseen\n", "a\nseen\nlater\n", "a\nlater\n"),
        ("", "seen\n", "seen\nlater\n", "later\n"),
        ("a\nb\n", "a\n", "later\na\n", "later\na\nb\n"),
        ("port is 1\n", "port is 2\n", "port is 3\n", "port is 3\n"),
        ("a\r\n", "a\r\nseen\r\n", "later\r\na\r\nseen\r\n", "later\r\na\r\n"),
    ] {
        for by_rows in [false, true] {
            let ws = Workspace::mounted(Backend::Disk);
            if !accepted.is_empty() {
                ws.sh(&format!("printf '{accepted}' | memmount write a.md"));
            }
            ws.create("a.md", shown);
            ws.sh(if by_rows { "memmount review --json > rows" } else { "memmount review" });
            ws.create("a.md", now);
            let which = if by_rows { "--stdin < rows" } else { "--all" };
            for _ in 0..2 {
                assert_mentions(&ws.sh(&format!("memmount review reject {which}")), "still wait");
                assert_eq!((ws.view("a.md"), ws.waiting().len()), (left.into(), 1), "{shown}");
            }
        }
    }
}

#[test]
fn one_key_decides_on_a_terminal_and_another_pins() {
    let ws = Workspace::mounted(Backend::Disk);
    ["c.md", "b.md", "a.md"].iter().for_each(|name| ws.create(name, "text\n"));
    let said = ws.on_terminal("memmount review", "par");
    assert_eq!(
        (ws.list(""), ws.waiting().len()),
        (vec!["a.md".into(), "b.md".into()], 0),
        "{said}"
    );
    assert_eq!(ws.tool(json!({"command": "pins"})).ok(), "/memories/a.md");
}

#[test]
fn all_means_what_the_list_had_in_both_stores_also_after_a_redaction() {
    let ws = busy_project();
    let unlisted = ws.waiting();
    write(&ws, "qwen-code", "key.md", "The code is hunter2hunter2\n");
    write(&ws, "qwen-code", "fine.md", "fine\n");
    ws.sh(
        "memmount review --actor qwen-code; echo hunter2hunter2 | memmount redact --text - --yes",
    );
    for _ in 0..2 {
        ws.run(&["review", "accept", "--all"]).ok();
        assert_eq!(ws.waiting(), unlisted);
    }
    ws.sh("memmount review; memmount review accept --all");
    assert_eq!(listed(&ws, &[]), "");
}
