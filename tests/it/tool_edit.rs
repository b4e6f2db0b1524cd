//! The commands that change memories. Their strings are protocol too.

use crate::support::*;

on_every_backend!(
    create_makes_parents_and_overwrites,
    create_spares_folders_and_parents,
    create_can_be_set_to_refuse,
    str_replace_shows_a_snippet,
    str_replace_without_new_text_deletes,
    str_replace_needs_exactly_one_match,
    insert_adds_whole_lines,
    insert_needs_a_file_and_a_line_in_it,
    delete_is_recursive_but_spares_the_root,
    rename_moves_files_and_folders,
    rename_never_overwrites,
    refuses_a_file_that_is_not_text,
    accepts_what_models_really_send,
    a_hash_guards_a_change,
    a_stray_field_never_destroys_text,
);

const A: &str = "/memories/a.md";
const EDITED: &str =
    "The memory file has been edited. Here is the snippet showing the change (with line numbers):";
const ROOT_SPELLINGS: [&str; 4] = ["/memories", "/memories/", "/memories//", "/memories/./."];

fn create_makes_parents_and_overwrites(ws: &Workspace) {
    let texts = ["second", "first\r\n\0\u{feff}"];
    for text in texts.iter().rev() {
        assert_eq!(
            ws.tool(create("/memories/x/y/a.md", text)).ok(),
            "File created successfully at: /memories/x/y/a.md"
        );
        assert_eq!(ws.read("x/y/a.md"), *text);
    }
    assert_eq!(ws.texts("x/y/a.md"), texts);
}

fn create_spares_folders_and_parents(ws: &Workspace) {
    ws.create("d/a.md", "kept");
    for folder in ["/memories/d", "/memories"] {
        assert_eq!(
            ws.tool(create(folder, "x")).error(),
            format!("Error: The path {folder} is a directory")
        );
    }
    ws.tool(create("/memories/d/a.md/b/c.md", "x")).error();
    assert_eq!(ws.read("d/a.md"), "kept");
}

fn create_can_be_set_to_refuse(ws: &Workspace) {
    ws.unmount();
    ws.sh(r#"sed -i -e '1i create = "refuse"' -e '/^create *=/d' .memmount/config.toml"#);
    ws.resume();
    ws.create("a.md", "first");
    assert_eq!(ws.tool(create(A, "second")).error(), "Error: File /memories/a.md already exists");
    assert_eq!(ws.read("a.md"), "first");
}

fn str_replace_shows_a_snippet(ws: &Workspace) {
    ws.create("a.md", "1\n2\n3\n4\n5\n6\n7\n8\n");
    assert_eq!(
        ws.tool(str_replace(A, "4", "$0\nfour")).ok(),
        format!("{EDITED}\n     2\t2\n     3\t3\n     4\t$0\n     5\tfour\n     6\t5")
    );
    assert_eq!(
        ws.tool(str_replace(A, "1\n2", "top")).ok(),
        format!("{EDITED}\n     1\ttop\n     2\t3\n     3\t$0")
    );
    assert_eq!(ws.read("a.md"), "top\n3\n$0\nfour\n5\n6\n7\n8\n");
}

fn str_replace_without_new_text_deletes(ws: &Workspace) {
    ws.create("a.md", "abc");
    let missing = json!({"command": "str_replace", "path": A, "old_str": "a"});
    let null = json!({"command": "str_replace", "path": A, "old_str": "c", "new_str": null});
    assert_eq!(ws.tool(missing).ok(), format!("{EDITED}\n     1\tbc"));
    assert_eq!(ws.tool(null).ok(), format!("{EDITED}\n     1\tb"));
}

fn str_replace_needs_exactly_one_match(ws: &Workspace) {
    let text = "x x\naaa\nx\n";
    ws.create("a.md", text);
    ws.create("d/b.md", "x");
    for path in ["/memories/no.md", "/memories/d"] {
        assert_eq!(
            ws.tool(str_replace(path, "x", "y")).error(),
            format!("Error: The path {path} does not exist. Please provide a valid path.")
        );
    }
    assert_eq!(
        ws.tool(str_replace(A, "a.a", "y")).error(),
        "No replacement was performed, old_str `a.a` did not appear verbatim in /memories/a.md."
    );
    for (old, lines) in [("x", "1, 3"), ("aa", "2")] {
        assert_eq!(
            ws.tool(str_replace(A, old, "y")).error(),
            format!(
                "No replacement was performed. Multiple occurrences of old_str `{old}` \
                 in lines: {lines}. Please ensure it is unique"
            )
        );
    }
    ws.tool(str_replace(A, "", "y")).refused("old_str");
    assert_eq!(ws.texts("a.md"), [text]);
}

fn insert_adds_whole_lines(ws: &Workspace) {
    for (before, line, text, after) in [
        ("a\nb\n", 0, "x", "x\na\nb\n"),
        ("a\nb\n", 1, "x\n", "a\nx\nb\n"),
        ("a\nb\n", 1, "x\n\n", "a\nx\n\nb\n"),
        ("a\nb\n", 1, "", "a\n\nb\n"),
        ("a\nb\n", 2, "x\ny", "a\nb\nx\ny\n"),
        ("a\nb\n", 3, "x", "a\nb\nx\n"),
        ("a\nb", 1, "x", "a\nx\nb"),
        ("a\nb", 2, "x\n", "a\nb\nx"),
        ("a\r\nb\r\n", 1, "x", "a\r\nx\r\nb\r\n"),
        ("", 0, "x", "x\n"),
    ] {
        ws.create("a.md", before);
        let content = ws.tool(insert(A, line, text)).ok();
        assert_eq!(content, "The file /memories/a.md has been edited.");
        assert_eq!(ws.read("a.md"), after, "{text:?} at {line} of {before:?}");
    }
}

fn insert_needs_a_file_and_a_line_in_it(ws: &Workspace) {
    assert_eq!(ws.tool(insert(A, 0, "x")).error(), "Error: The path /memories/a.md does not exist");
    for (text, line) in [("a\nb\n", -1), ("a\nb\n", 4), ("a\nb", 3), ("a\nb", i64::MAX)] {
        ws.create("a.md", text);
        assert_eq!(
            ws.tool(insert(A, line, "x")).error(),
            format!(
                "Error: Invalid `insert_line` parameter: {line}. \
                 It should be within the range of lines of the file: [0, 2]"
            )
        );
        assert_eq!(ws.read("a.md"), text);
    }
}

fn delete_is_recursive_but_spares_the_root(ws: &Workspace) {
    ws.create("d/e/a.md", "x");
    ws.create("d.md", "x");
    let content = ws.tool(delete("/memories/d")).ok();
    assert_eq!(content, "Successfully deleted /memories/d");
    assert_eq!(
        ws.tool(delete("/memories/d")).error(),
        "Error: The path /memories/d does not exist"
    );
    for root in ROOT_SPELLINGS {
        assert_eq!(
            ws.tool(delete(root)).error(),
            "Error: Cannot delete the /memories directory itself"
        );
    }
    assert_eq!(ws.list(""), ["d.md"]);
}

fn rename_moves_files_and_folders(ws: &Workspace) {
    ws.create("a.md", "text");
    assert_eq!(
        ws.tool(rename(A, "/memories/d/e/b.md")).ok(),
        "Successfully renamed /memories/a.md to /memories/d/e/b.md"
    );
    // `dd` starts with `d`, but is not inside it.
    ws.tool(rename("/memories/d", "/memories/dd")).ok();
    assert_eq!(ws.list(""), ["dd"]);
    assert_eq!(ws.read("dd/e/b.md"), "text");
}

fn rename_never_overwrites(ws: &Workspace) {
    ws.create("a.md", "a");
    ws.create("d/b.md", "b");
    assert_eq!(
        ws.tool(rename("/memories/no.md", A)).error(),
        "Error: The path /memories/no.md does not exist"
    );
    for taken in ["/memories/d/b.md", "/memories/d"] {
        assert_eq!(
            ws.tool(rename(A, taken)).error(),
            format!("Error: The destination {taken} already exists")
        );
    }
    for root in ROOT_SPELLINGS {
        assert_eq!(
            ws.tool(rename(root, "/memories/x")).error(),
            "Error: Cannot rename the /memories directory itself"
        );
    }
    assert_eq!(
        ws.tool(rename("/memories/d", "/memories/d/e/f")).error(),
        "Error: Cannot move /memories/d into itself"
    );
    assert_eq!(ws.list(""), ["a.md", "d"]);
    assert_eq!(ws.list("d"), ["b.md"]);
    assert_eq!([ws.read("a.md"), ws.read("d/b.md")], ["a", "b"]);
}

fn refuses_a_file_that_is_not_text(ws: &Workspace) {
    ws.write("a.md", b"a\xff\n");
    for request in [view(A), str_replace(A, "a", "b"), insert(A, 0, "b")] {
        ws.tool(request).refused("UTF-8");
    }
    assert_eq!(std::fs::read(ws.path("a.md")).unwrap(), b"a\xff\n");
}

fn accepts_what_models_really_send(ws: &Workspace) {
    ws.create("a.md", "a\nb\n");
    ws.tool(json!({"command": "insert", "path": A, "insert_line": "1", "new_str": "x"})).ok();
    ws.tool(json!({"command": "rename", "path": A, "new_path": "/memories/b.md", "why": {}})).ok();
    assert_eq!(ws.read("b.md"), "a\nx\nb\n");
}

fn a_hash_guards_a_change(ws: &Workspace) {
    let guarded = |mut request: Value, text: &str| {
        request["if_sha256"] = json!(sha256(text));
        ws.tool(request)
    };
    assert_eq!(ws.tool(create(A, "one")).json["sha256"], sha256("one"));
    assert_eq!(ws.tool(view(A)).json["sha256"], sha256("one"));
    for request in [
        create(A, "two"),
        str_replace(A, "one", "two"),
        insert(A, 0, "two"),
        rename(A, "/memories/b.md"),
        delete(A),
    ] {
        guarded(request, "stale").error();
        assert_eq!(ws.read("a.md"), "one");
    }
    guarded(create("/memories/gone.md", "two"), "one").error();

    let reply = guarded(str_replace(A, "one", "two"), "one");
    assert_eq!(reply.json["sha256"], sha256("two"));
    assert_eq!(ws.read("a.md"), "two");
}

fn a_stray_field_never_destroys_text(ws: &Workspace) {
    let with = |mut request: Value, name: &str, value: Value| {
        request[name] = value;
        request
    };
    ws.create("a.md", "one two");
    let cut = json!({"command": "str_replace", "path": A, "old_str": "one"});
    for (request, stray, expected) in [
        (cut.clone(), "new_string", "new_str"),
        (cut.clone(), "replacement", "new_str"),
        (cut.clone(), "insert_text", "new_str"),
        (with(cut.clone(), "new_str", Value::Null), "newStr", "new_str"),
        (create(A, "new"), "if_sha", "if_sha256"),
        (str_replace(A, "one", "1"), "ifSha256", "if_sha256"),
        (delete(A), "expected_hash", "if_sha256"),
        (delete(A), "old_str", "str_replace"),
        (delete(A), "line_number", "str_replace"),
        (create(A, "new"), "append", "insert"),
        (json!({"command": "create", "path": A}), "content", "file_text"),
    ] {
        let error = ws.tool(with(request, stray, json!("x"))).error();
        assert_mentions(&error, &format!("`{stray}`"));
        assert_mentions(&error, expected);
    }
    let call = json!({"name": "memory", "arguments": with(cut.clone(), "new_string", json!("1"))});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "ide", "version": "1"}});
    let [hello, call] = [("initialize", hello), ("tools/call", call)].map(|(method, params)| {
        json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
    });
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let replies = ws.sh(&format!(
        "coproc memmount mcp; printf '%s\\n' '{hello}' '{ready}' '{call}' >&${{COPROC[1]}}
         head -2 <&${{COPROC[0]}}"
    ));
    assert_mentions(&replies, "`new_string`");
    assert_eq!(ws.texts("a.md"), ["one two"]);

    ws.tool(with(str_replace(A, "two", "2"), "explanation", json!("why"))).ok();
    ws.tool(with(cut, "file_text", json!(""))).ok();
    assert_eq!(ws.read("a.md"), " 2");
    ws.tool(with(with(delete(A), "reason", json!("old")), "old_str", json!(""))).ok();
}
