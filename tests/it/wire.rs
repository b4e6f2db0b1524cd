//! The tool socket's framing and limits, and clients that misbehave.

use crate::support::*;

on_every_backend!(
    answers_pipelined_requests_in_order,
    survives_malformed_lines,
    names_what_is_missing_or_mistyped,
    offers_no_control_commands,
    limits_the_size_of_a_file,
    refuses_an_oversized_line_before_it_ends,
    a_stalled_client_delays_nobody,
    a_line_cut_short_changes_nothing,
);

const A: &str = "/memories/a.md";

fn answers_pipelined_requests_in_order(ws: &Workspace) {
    ws.create("a.md", "0");
    let mut client = ws.client();
    let mut batch = String::new();
    for n in 0..50 {
        let mut request = str_replace(A, &n.to_string(), &(n + 1).to_string());
        request["id"] = json!(n);
        batch += &format!("{request}\n\n \r\n");
    }
    client.send(batch).unwrap();
    for n in 0..50 {
        let reply = client.receive().unwrap();
        assert_eq!(reply.json["id"], n);
        reply.ok();
    }
    assert_eq!(ws.read("a.md"), "50");
    assert_eq!(client.call(json!({"id": "bad"})).json["id"], "bad");
}

fn survives_malformed_lines(ws: &Workspace) {
    let mut client = ws.client();
    let deep = "[".repeat(100_000);
    let lines: [&[u8]; 7] = [b"{", b"hello", b"[]", b"3", b"{}{}", b"\xff\0", deep.as_bytes()];
    for line in lines {
        client.send([line, b"\n"].concat()).unwrap();
        client.receive().unwrap().refused("JSON");
        client.call(view("/memories")).ok();
    }
}

fn names_what_is_missing_or_mistyped(ws: &Workspace) {
    ws.create("a.md", "text");
    let mut client = ws.client();
    for (request, field) in [
        (view(A), "command"),
        (view(A), "path"),
        (create(A, "x"), "file_text"),
        (str_replace(A, "text", "x"), "old_str"),
        (insert(A, 0, "x"), "insert_line"),
        (insert(A, 0, "x"), "insert_text"),
        (rename(A, "/memories/b.md"), "old_path"),
        (rename(A, "/memories/b.md"), "new_path"),
    ] {
        let mut missing = request.clone();
        missing.as_object_mut().unwrap().remove(field);
        client.call(missing).refused(field);
        for wrong in [json!({"a": 1}), json!([true]), json!(null)] {
            let mut mistyped = request.clone();
            mistyped[field] = wrong;
            client.call(mistyped).refused(field);
        }
    }
    // Reading these as absent would delete the match, or drop the guard.
    for field in ["new_str", "if_sha256"] {
        let mut request = str_replace(A, "text", "x");
        request[field] = json!({"a": 1});
        client.call(request).refused(field);
    }
    assert_eq!(ws.texts("a.md"), ["text"]);
}

fn offers_no_control_commands(ws: &Workspace) {
    ws.create("a.md", "text");
    for command in ["history", "show", "redact", "status", "stop", "unmount"] {
        let error = ws.tool(json!({"command": command, "path": A})).error();
        assert_mentions(&error, command);
        assert_mentions(&error, "str_replace");
    }
    assert_eq!(ws.sh("stat -c %a .memmount/{tool,control}.sock"), "600\n600\n");
}

fn limits_the_size_of_a_file(ws: &Workspace) {
    let largest = "x".repeat(16 * MIB);
    ws.tool(create(A, &format!("{largest}x"))).refused("16 MiB");
    assert!(!ws.has("a.md"));
    ws.create("a.md", &largest);
    ws.tool(insert(A, 0, "more")).refused("16 MiB");
    assert_eq!(sha256(ws.read("a.md")), sha256(largest));
}

fn refuses_an_oversized_line_before_it_ends(ws: &Workspace) {
    let mut client = ws.client();
    let start = r#"{"command":"create","path":"/memories/a.md","file_text":""#;
    client.send(start).unwrap();
    client.send(vec![b'x'; 64 * MIB]).unwrap();
    client.receive().unwrap().refused("64 MiB");
    assert!(!ws.has("a.md"));

    client.send("xxx\"}\n").unwrap();
    client.call(view("/memories")).ok();
}

fn a_stalled_client_delays_nobody(ws: &Workspace) {
    ws.create("a.md", &"a long line of text\n".repeat(50_000));
    let mut mid_line = ws.client();
    mid_line.send(r#"{"command":"create","#).unwrap();
    // Each reply is larger than a socket's buffer, so the daemon's write has to block.
    let mut deaf = ws.client();
    let request = json!({"command": "view", "path": A, "view_range": [1, -1]});
    deaf.send(format!("{request}\n").repeat(20)).unwrap();
    deaf.receive().unwrap().ok();
    let _silent: Vec<_> = (0..50).map(|_| ws.client()).collect();

    ws.create("a.md", "tool\n");
    ws.sh("echo mount >> memories/a.md");
    assert_eq!(ws.view("a.md"), "tool\nmount\n");
    ws.unmount();
}

fn a_line_cut_short_changes_nothing(ws: &Workspace) {
    ws.create("a.md", "text");
    let half = r#"{"command":"create","path":"/memories/a.md","file_text":"ha"#;
    ws.client().send(half).unwrap();
    assert_eq!(ws.texts("a.md"), ["text"]);
}
