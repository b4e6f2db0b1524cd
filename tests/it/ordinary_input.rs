//! What models really send, and files as people really keep them.

use std::collections::BTreeMap;

use crate::support::*;

const A: &str = "/memories/a.md";

#[test]
fn an_empty_optional_field_counts_as_absent() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.create("a.md", "one\n");
    let with = |mut request: Value, more: Value| {
        request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        ws.tool(request)
    };
    assert_mentions(&with(view(A), json!({"view_range": ""})).ok(), "one");
    assert_mentions(
        &ws.tool(json!({"command": "search", "query": "one", "path": "", "limit": ""})).ok(),
        A,
    );
    ws.tool(json!({"command": "brief", "budget": ""})).ok();
    with(insert(A, 1, ""), json!({"new_str": "two", "if_sha256": ""})).ok();
    with(str_replace(A, "one", ""), json!({"new_string": "1"})).refused("new_string");
    with(str_replace(A, "one\n", ""), json!({"reason": "wrong", "file_text": ""})).ok();
    with(rename("", "/memories/b.md"), json!({"path": A})).ok();
    assert_eq!(ws.read("b.md"), "two\n");
}

#[test]
fn edits_keep_the_line_ends_of_the_file() {
    let ws = Workspace::mounted(Backend::Memory);
    for (before, edit, after) in [
        ("a\r\nb\r\nc\r\n", str_replace(A, "a\nb", "x\ny\nz"), "x\r\ny\r\nz\r\nc\r\n"),
        ("a\r\nb\r\nc", str_replace(A, "\nb\n", "\n"), "a\r\nc"),
        ("a\r\nb", str_replace(A, "b", "b\nc"), "a\r\nb\r\nc"),
        ("a\nb\r\nc\r\n", str_replace(A, "b\nc\n", "é\n"), "a\né\r\n"),
        ("a\r\nb\r\n", str_replace(A, "a\r\n", "a\n"), "a\nb\r\n"),
        ("a\r\nb\r\n", insert(A, 1, "x\ny\n"), "a\r\nx\r\ny\r\nb\r\n"),
        ("a\r\nb\r\n", insert(A, 2, "x\r\n"), "a\r\nb\r\nx\r\n"),
        ("a\r\nb", insert(A, 2, "x"), "a\r\nb\r\nx"),
    ] {
        ws.create("a.md", before);
        ws.tool(edit).ok();
        assert_eq!(ws.read("a.md"), after);
    }
    ws.create("a.md", "a\r\nb\r\na\nb\n");
    ws.tool(str_replace(A, "a\nb", "x")).refused("lines: 1, 3");
}

#[test]
fn a_composed_name_finds_a_decomposed_one() {
    let ws = Workspace::mounted(Backend::Disk);
    let (folder, name) = ("re\u{301}sume\u{301}", "cafe\u{301}.md");
    ws.create(&format!("{folder}/{name}"), "one");
    ws.tool(str_replace("/memories/résumé/café.md", "one", "two")).ok();
    ws.create("résumé/new.md", "text");
    assert_eq!(
        (ws.list(""), ws.list(folder)),
        (vec![folder.into()], vec![name.into(), "new.md".into()])
    );
    assert_eq!(ws.run(&["show", "résumé/café.md"]).ok(), "two");

    ws.tool(rename(&format!("/memories/{folder}"), "/memories/résumé")).ok();
    assert_eq!(ws.list(""), ["résumé"]);
    ws.unmount();
    ws.configure("protect = ['*/café.md']");
    ws.resume();
    ws.tool(delete("/memories/résumé/café.md")).refused("protected");
}

#[test]
fn a_long_first_line_shows_its_start_and_how_to_go_on() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.create("a.md", &format!("{}\nsecond", "é".repeat(20_000)));
    let shown = ws.tool(view(A)).ok();
    assert!((15_900..16_000).contains(&shown.matches('é').count()));
    assert_mentions(&shown, "20000 characters. Use view_range [1, 1] for all of it, and [2, 2]");
}

#[test]
fn mcp_calls_that_are_sent_at_once_run_in_order_and_all_get_a_reply() {
    let ws = Workspace::new(Backend::Disk);
    let request = |id: usize, method: &str, params: Value| {
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
    };
    let call = |id, input| request(id, "tools/call", json!({"name": "memory", "arguments": input}));
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "c"}});
    let mut lines = vec![request(0, "initialize", hello), call(1, create(A, "1"))];
    lines
        .extend((2..50).map(|id| call(id, str_replace(A, &(id - 1).to_string(), &id.to_string()))));
    lines.extend([
        call(50, create(A, "HALF")).replace("HALF", "\\ud83d"),
        request(51, "tools/call", json!({"name": 1})),
        request(52, "no/such", json!({})),
        r#"{"id": 53}"#.into(),
        "not JSON".into(),
        format!("[{},{}]", call(54, view(A)), call(55, view(A))),
        call(56, view(A)),
    ]);
    std::fs::write(ws.root.join("input"), lines.join("\r\n")).unwrap();
    let replies = ws.sh("memmount mcp < input");
    let replies = replies.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let replies = BTreeMap::from_iter(replies.map(|reply| (reply["id"].as_u64().unwrap(), reply)));
    assert!(replies.keys().copied().eq(0..57), "{:?}", replies.keys());
    for (id, reply) in replies {
        assert_eq!(reply.get("error").is_some(), (50..56).contains(&id), "{reply}");
        assert_ne!(reply["result"]["isError"], true);
    }
    assert_eq!(ws.read("a.md"), "49");
}

#[test]
fn a_rewritten_file_keeps_its_owner_its_mode_and_its_links() {
    let ws = Workspace::new(Backend::Disk);
    let names = "AGENTS.md out.md all.md .memmount/config.toml";
    let facts = format!("cd ~; stat -c '%u:%g %a' *; cd -; stat -c %F {names}");
    ws.sh(&format!(
        "mkdir -m700 .memmount
         for name in {names}; do kept=~/$(basename $name); echo '# Mine' > $kept; ln -s $kept $name; done
         chmod 664 ~/*; ((EUID)) || chown 1234:1234 ~/*"
    ));
    let before = ws.sh(&facts);
    ws.start(&["serve", "--mirror", "AGENTS.md"]).ok();
    ws.create("a.md", "news");
    ws.sh("memmount sync; memmount export a.md --to out.md --force; memmount export --to all.md --force");
    assert_eq!(ws.sh(&facts), before);
    assert_eq!(ws.sh("cd ~; grep -lE 'news|mirror =' * | wc -l"), "4\n");

    ws.sh("ln ~/AGENTS.md hard");
    ws.create("a.md", "later");
    assert_mentions(&ws.sh("memmount sync; cat hard"), "later");
}

#[test]
fn import_and_export_keep_dates_and_skip_what_is_no_note() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("mkdir ../notes; cd ../notes; mkdir memories; echo text > memories/a.md
           touch -d 2020-02-02 memories/a.md; touch $'memories/Icon\\r'; memmount -C . serve");
    ws.sh("memmount import ../notes; memmount export memories/memories/a.md --to new/dir/");
    assert_eq!(ws.sh("find memories -type f"), "memories/memories/a.md\n");
    assert_eq!(
        ws.sh("date -r memories/memories/a.md +%F; date -r new/dir/a.md +%F"),
        "2020-02-02\n".repeat(2)
    );
    assert_eq!(ws.sh("memmount export /memories/memories/a.md --to -"), "text\n");
    let piped = "mkfifo pipe; timeout 9 cat pipe > got &
                 memmount export /memories/memories/a.md --to pipe --force; wait; test -p pipe";
    assert_eq!(ws.sh(&format!("({piped}) > /dev/null; cat got")), "text\n");
    assert!(
        ws.sh("memmount export --to -; test ! -e ./-").starts_with("# Memories in `/memories`\n")
    );
}
