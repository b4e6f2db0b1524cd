//! `search`, on the socket and as a command.

use crate::support::*;

on_every_backend!(finds_what_a_person_would_expect, no_query_is_syntax, follows_every_door);

/// The names of the hits, best first.
#[track_caller]
fn find(ws: &Workspace, query: &str) -> Vec<String> {
    let reply = ws.tool(json!({"command": "search", "query": query}));
    let hits = reply.json["hits"].as_array().unwrap_or_else(|| panic!("{reply:?}"));
    hits.iter().map(|hit| hit["path"].as_str().unwrap().replace("/memories/", "")).collect()
}

fn notes(ws: &Workspace) {
    ws.create(
        "work/release.md",
        "# Releases\nWe tag on Fridays.\nDeploying needs the staging check.\n",
    );
    ws.create("work/team.md", "Who is it that we ask? What do we do?\nThe checks are slow.\n");
    ws.create("food.md", "Crème brûlée at the café\n用户喜欢喝绿茶，不喝咖啡。\n");
    ws.create("other.md", "茶叶和绿色的杯子\n");
}

#[test]
fn reads_like_this() {
    let ws = Workspace::mounted(Backend::Memory);
    notes(&ws);
    insta::assert_snapshot!(ws.transcript(&[
        r#"call '{"command":"search","query":"staging checks"}'"#,
        r#"call '{"command":"search","query":"check","limit":"1","path":"/memories/work/"}'"#,
        r#"call '{"command":"search","query":"zebra"}'"#,
        r#"call '{"command":"search","query":"check","path":"/memories/none"}'"#,
        r#"call '{"command":"search","query":"check","limit":0}'"#,
        r#"call '{"command":"search"}'"#,
        "search staging checks",
        "search cafe --path work",
        "search food --path none",
    ]));
    let hits: Value =
        serde_json::from_str(&ws.run(&["search", "--json", "staging", "tag", "check"]).ok())
            .unwrap();
    assert_eq!(
        [&hits[0]["line"], &hits[0]["text"]],
        [&json!(3), &json!("Deploying needs the staging check.")]
    );
    assert!(hits[0]["score"].as_f64() > hits[1]["score"].as_f64());
}

fn finds_what_a_person_would_expect(ws: &Workspace) {
    notes(ws);
    for (query, name) in [
        ("What is it that we do before we deploy to production?", "work/release.md"),
        ("deployed", "work/release.md"),
        ("team", "work/team.md"),
        ("CREME brulee", "food.md"),
        ("cafe\u{301}", "food.md"),
        ("绿茶", "food.md"),
        ("用户喜欢喝什么？", "food.md"),
        ("杯", "other.md"),
        ("who", "work/team.md"),
    ] {
        assert_eq!(find(ws, query), [name], "{query}");
    }
}

fn no_query_is_syntax(ws: &Workspace) {
    ws.create("a.md", "black and white");
    ws.create("b.md", "nothing");
    for query in [
        "\"black",
        "(black]",
        "black NOT white",
        "AND",
        "black AND zebra",
        "text:black*",
        "-black",
        "NEAR(black",
        "^white'; --",
    ] {
        assert_eq!(find(ws, query), ["a.md"], "{query}");
    }
    for query in ["", "\"\"", "*", "_", "\0", &"many words ".repeat(100_000)] {
        assert!(find(ws, query).is_empty());
    }
}

fn follows_every_door(ws: &Workspace) {
    assert!(find(ws, "apple").is_empty());
    ws.create("a.md", "apple");
    assert_eq!(find(ws, "apple"), ["a.md"]);
    ws.sh(
        r"cd memories; sed -i s/apple/pear/ a.md; echo pear > a.md~; printf '\xff pear' > binary",
    );
    assert_eq!([find(ws, "apple").len(), find(ws, "pear").len()], [0, 1]);
    ws.sh("mkdir memories/d; mv memories/a.md memories/d");
    assert_eq!(find(ws, "pear"), ["d/a.md"]);
    ws.run(&["clear", "--yes"]).ok();
    assert!(find(ws, "pear").is_empty());
    ws.run(&["undo"]).ok();
    assert_eq!(find(ws, "pear"), ["d/a.md"]);
}

#[test]
fn a_word_that_most_files_have_only_fills_the_list() {
    let ws = Workspace::mounted(Backend::Memory);
    for (name, text) in [("a", "note"), ("b", "note"), ("c", "note zebra"), ("d", "zebra")] {
        ws.create(name, text);
    }
    ["e", "f", "g"].into_iter().for_each(|name| ws.create(name, "note"));
    let all = find(&ws, "note zebra");
    assert_eq!(all, ["d", "c", "a", "b", "e", "f", "g"]);
    let best = ws.run(&["search", "note", "zebra", "--limit", "2"]).ok();
    assert_eq!(best, "/memories/d:1: zebra\n/memories/c:1: note zebra\n");
}
