//! `memmount mcp`, on the wire. `tests/agents` drives it with the official client.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::process::{Child, Stdio};
use std::thread;

use crate::support::*;

pub struct Session {
    server: Child,
    instructions: String,
}

fn handshake() -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "an-ide", "version": "1"}})
}

impl Session {
    /// With only `HOME` set.
    pub fn open(ws: &Workspace) -> Self {
        let script = r#"exec env -i HOME="$HOME" "$(command -v memmount)" mcp"#;
        let server = ws
            .command("bash")
            .args(["-c", script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn();
        let mut session = Self { server: server.unwrap(), instructions: String::new() };
        session.instructions = session.ask("initialize", handshake())["instructions"].to_string();
        session.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        session
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(
            json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params}),
        );
        let line =
            BufReader::new(self.server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let content = result["content"][0]["text"].as_str().unwrap().to_owned();
        Reply { content, is_error: result["isError"] == true, json: result }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // This closes its stdin first.
        let status = self.server.wait().unwrap();
        assert!(status.success() || thread::panicking());
    }
}

#[test]
fn the_first_call_starts_the_daemon() {
    let ws = Workspace::new(Backend::Disk);
    let mut session = Session::open(&ws);
    let tools = session.ask("tools/list", json!({}))["tools"].take();
    assert_eq!(
        Vec::from_iter(tools.as_array().unwrap().iter().map(|it| it["name"].clone())),
        ["memory", "memory_search", "memory_view"]
    );
    assert!(!tools.to_string().contains("Of\""));
    assert_mentions(&session.instructions, "Unless you were given an index");
    assert_mentions(&session.instructions[..250], "`memory` tool");
    assert_eq!(ws.sh("ls -A"), "");

    session.call("memory", by("someone else", create("/memories/a.md", "green tea"))).ok();
    assert!(ws.is_mounted());
    assert_eq!(ws.history("a.md")[0].actor, "an-ide");
    assert_mentions(&session.call("memory_search", json!({"query": "tea"})).ok(), "green tea");
    assert_eq!(
        session.call("memory", delete("/memories/b")).error(),
        "Error: The path /memories/b does not exist"
    );

    ws.crash(&ws.daemon());
    session.call("memory", insert("/memories/a.md", 0, "again")).ok();
    assert_eq!(ws.read("a.md"), "again\ngreen tea");
}

#[test]
fn the_model_is_told_of_the_pins() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("rules.md", "text");
    ws.run(&["pin", "rules.md"]).ok();
    assert_mentions(&Session::open(&ws).instructions, "/memories/rules.md");
    ws.unmount();
    let mut session = Session::open(&ws);
    assert_eq!(ws.status()["running"], false);
    let [first, second] =
        [(); 2].map(|()| session.call("memory", view("/memories")).json["content"][1].to_string());
    assert_mentions(&first, "pinned these files");
    assert_eq!(second, "null");
}

#[test]
fn a_write_of_unknown_fate_is_not_repeated() {
    let ws = Workspace::new(Backend::Disk);
    let mut session = Session::open(&ws);
    ws.sh("mkdir -m 700 .memmount");
    // In the daemon's place: it takes each request, and hangs up.
    let listener = UnixListener::bind(ws.root.join(".memmount/tool.sock")).unwrap();
    let requests = thread::spawn(move || {
        let lines =
            listener.incoming().map(|stream| BufReader::new(stream.unwrap()).lines().next());
        Vec::from_iter(lines.map_while(|line| line?.ok()))
    });
    session.call("memory", insert("/memories/a.md", 0, "x")).refused("may or may not");
    drop(ws.client());
    assert_eq!(
        requests.join().unwrap().iter().filter(|line| line.contains("\"insert\"")).count(),
        1
    );
}

#[test]
fn without_fuse_it_serves() {
    let ws = Workspace::new(Backend::Disk);
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": handshake()});
    let params = json!({"name": "memory", "arguments": create("/memories/a.md", "text")});
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params});
    let status = ws.sh_in_namespace(&format!(
        "mkdir ../dev; touch ../dev/null; mount --bind /dev/null ../dev/null; mount --rbind ../dev /dev
         {{ echo '{hello}'; echo '{call}'; until [ -e memories/a.md ]; do sleep 0.02; done; }} | memmount mcp >&2
         memmount status --json; memmount stop"
    ));
    assert_mentions(&status.ok(), "\"mountpoint\":null");
    assert_eq!(ws.run(&["show", "a.md"]).ok(), "text");
    assert!(ws.is_mounted(), "the next start tries FUSE again");
}

#[test]
fn a_create_that_repeats_a_memory_gets_a_line_that_names_it() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.sh("memmount --personal serve --backend memory");
    let mut session = Session::open(&ws);
    let mut remark = |name: &str, text: &str| {
        let path = format!("/memories/{name}");
        let reply = session.call("memory", create(&path, text));
        assert_eq!(reply.content, format!("File created successfully at: {path}"));
        reply.json["content"][1]["text"].as_str().unwrap_or_default().to_owned()
    };
    for folder in ["", "@user/"] {
        let mut remark = |name: &str, text: &str| remark(&format!("{folder}{name}"), text);
        assert_eq!(remark("tabs.md", "The user indents Python code with tabs, not spaces."), "");
        let said = remark("tabs.md", "The user indents Python code with tabs, never spaces.");
        assert!(!said.contains("repeats"), "{said}");
        assert_eq!(remark("tea.md", "The user drinks green tea while writing Python code."), "");
        let said = remark("style.md", "User indents Python code with tabs and never with spaces");
        assert_mentions(&said, &format!("repeats /memories/{folder}tabs.md"));
    }
    assert!(ws.log(&[]).iter().all(|event| event["command"] != "similar"));
    ws.sh("memmount --personal stop");
}

#[test]
fn a_create_over_a_memory_says_what_it_replaced_and_whose_that_was() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("memmount --personal serve");
    let mut session = Session::open(&ws);
    for name in ["git.md", "@user/git.md"] {
        let path = format!("/memories/{name}");
        ws.sh(&format!("printf 'Use tabs.\\r\\n' | memmount write {name}"));
        ws.tool(by("codex", insert(&path, 1, "Never push to main.\n"))).ok();
        let mut replace = |text: &str| {
            let reply = session.call("memory", create(&path, text));
            assert_eq!(reply.content, format!("File created successfully at: {path}"));
            reply.json["content"][1]["text"].as_str().unwrap_or_default().to_owned()
        };
        assert_eq!(
            replace("Use tabs.\nSign commits.\n"),
            "This replaced a memory by codex, owner. It had 1 line that yours lacks. \
             Put back what still holds.\n| Never push to main."
        );
        assert_eq!(replace("Use tabs.\nSign commits.\n"), "");
        assert_mentions(
            &replace(&format!("Use tabs.\nSign commits.\n{}", crate::secrets::token())),
            "still there",
        );
        assert!(!replace("Short.").contains(&crate::secrets::token()));
    }
}

#[test]
fn the_model_is_warned_of_a_credential_and_can_be_asked_to_tidy() {
    let ws = Workspace::mounted(Backend::Disk);
    let mut session = Session::open(&ws);
    let reply = session.call("memory", create("/memories/a.md", &crate::secrets::token()));
    assert_mentions(&reply.json["content"][1].to_string(), "holds a credential");
    assert_eq!(reply.ok(), "File created successfully at: /memories/a.md");
    assert_eq!(session.ask("prompts/list", json!({}))["prompts"][0]["name"], "tidy");
    let prompt = session.ask("prompts/get", json!({"name": "tidy"}));
    assert_mentions(
        &prompt["messages"][0]["content"]["text"].to_string(),
        "/memories/a.md (secret)",
    );
}
