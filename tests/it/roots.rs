//! `memmount mcp --roots`, for a client that starts its servers in the home folder.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::*;

/// Lists the memories, in a call that overtakes the client's `answer` about its roots.
fn view(ws: &Workspace, answer: Option<Value>) -> String {
    let mut command = ws.command("bash");
    command.args(["-c", "cd; exec timeout 30 memmount mcp --roots"]);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut receive = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    let mut send = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        writeln!(server.stdin.as_mut().unwrap(), "{message}").unwrap();
    };
    let capabilities = if answer.is_some() { json!({"roots": {}}) } else { json!({}) };
    let client = json!({"name": "an-ide"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": client});
    send(json!({"id": 1, "method": "initialize", "params": hello}));
    receive();
    send(json!({"method": "notifications/initialized"}));
    let call = json!({"name": "memory", "arguments": {"command": "view", "path": "/memories"}});
    send(json!({"id": 2, "method": "tools/call", "params": call}));
    if let Some(mut answer) = answer {
        let request = receive();
        assert_eq!(request["method"], "roots/list");
        answer["id"] = request["id"].clone();
        send(answer);
    }
    let result = receive()["result"].take();
    assert!(server.wait().unwrap().success());
    assert_ne!(result["isError"], true, "{result}");
    result["content"].to_string()
}

#[test]
fn it_serves_the_first_folder_and_without_one_the_personal_store() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "text");
    ws.sh("memmount connect vscode --user; mkdir 'a b'");
    let uri = format!("file://{}/a%20b", ws.root.display());
    let roots = json!([{"uri": "untitled://x/"}, {"uri": uri}, {"uri": "file:///"}]);
    assert_mentions(&view(&ws, Some(json!({"result": {"roots": roots}}))), "a.md");
    let failure = json!({"error": {"code": -32601, "message": "no"}});
    for answer in [Some(json!({"result": {"roots": []}})), Some(failure), None] {
        assert!(!view(&ws, answer).contains("a.md"));
    }
    ws.sh("test ! -e ~/.memmount");
}
