//! The setting `secrets`, and `memmount redact --text`.

use crate::support::*;

on_every_backend!(a_redacted_text_is_nowhere_and_the_rest_stays);

const SECRET: &str = "hunter2-4f9a1c";

pub fn token() -> String {
    ["ghp", "_R7q2Lm9Xv4Tz8Kc1Wb6Ny3Hd5Fs0Pj2Ge7Ua"].concat()
}

/// The control for every test that finds no trace of a secret.
#[test]
fn traces_are_found_where_grep_sees_none() {
    let ws = Workspace::mounted(Backend::Postgres);
    // Wherever this is cut, a cut runs through it.
    let long = incompressible(20_000);
    ws.create("a.md", &buried(SECRET));
    ws.create("b.md", &long);
    ws.sh("git init -q; cp memories/?.md .; git add ?.md; rm ?.md; memmount unmount");
    assert_eq!(ws.try_sh(&format!("grep -ra {SECRET} .")).code, Some(1));
    let root = ws.root.display();
    for word in [SECRET, &long] {
        assert_eq!(
            ws.traces(word),
            format!("{root}/.git\n{root}/.memmount/store.db\nthe server\n")
        );
    }
    assert_eq!(ws.traces("hunter3-4f9a1c"), "");
}

fn a_redacted_text_is_nowhere_and_the_rest_stays(ws: &Workspace) {
    ws.unmount();
    ws.sh(&format!("echo 'Outside the section: {SECRET}' > AGENTS.md"));
    ws.run(&[&["mount", "--mirror", "AGENTS.md"], ws.backend.mirror_flags()].concat()).ok();
    let large = incompressible(30_000);
    ws.write("a.md", format!("key: {SECRET}\n"));
    ws.create("a.md", &format!("key: {SECRET}\nmore\n"));
    ws.create("gone.md", &format!("{large}{SECRET}"));
    ws.create("packed.md", &buried(SECRET));
    ws.create(&format!("{SECRET}/b.md"), "clean\n");
    ws.tool(view(&format!("/memories/{SECRET}.txt"))).error();
    ws.sh(&format!("cd memories; cat {SECRET}/b.md; rm gone.md packed.md; printf '\\0{SECRET}' > .a.md.swp; memmount review; memmount search key; memmount sync"));
    assert_mentions(&ws.traces(SECRET), "AGENTS.md");

    ws.try_sh(&format!("echo {SECRET} | memmount redact --text -")).fails(1, "--yes");
    ws.try_sh("echo key | memmount redact --text - --yes").fails(1, "6 characters");
    ws.run(&["redact", "--text", SECRET, "--yes"]).fails(2, "stdin");
    let said =
        ws.sh(&format!("printf '\\xef\\xbb\\xbf{SECRET}\\r\\n' | memmount redact --text - --yes"));
    assert_mentions(&said, "git's commits");
    assert_eq!(ws.traces(SECRET), "");

    let check = || {
        assert_eq!(ws.texts("a.md"), ["key: [redacted]\nmore\n", "key: [redacted]\n"]);
        assert_eq!(ws.texts("gone.md"), [format!("{large}[redacted]")]);
        assert_eq!(ws.texts("______________/b.md"), ["clean\n"]);
        assert_eq!(ws.waiting(), ["new ______________/b.md", "changed a.md"]);
        assert_mentions(&ws.run(&["check"]).ok(), "whole");
    };
    check();
    ws.unmount();
    assert_eq!(ws.traces(SECRET), "");
    if ws.backend.name() != "memory" {
        ws.resume();
        check();
        ws.run(&["review", "reject", "a.md"]).ok();
        assert_eq!(ws.read("a.md"), "key: [redacted]\n");
    }
}

#[test]
fn a_secret_of_several_lines_is_found_however_they_end() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.write("a.md", "x\r\nBEGIN\r\nabcdef\r\nEND\r\n");
    ws.sh("printf 'BEGIN\\nabcdef\\nEND\\n' | memmount redact --text - --yes");
    assert_eq!(ws.texts("a.md"), ["x\r\n[redacted]\r\n"]);
}

#[test]
fn a_person_is_told_how_to_clear_a_false_alarm_and_the_model_is_not() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("git init -q --bare ../remote.git; memmount remote add ../remote.git; memmount unmount");
    ws.start(&["mount", "--mirror", "AGENTS.md"]).ok();
    let mut request = create("/memories/a.md", &format!("Oven\n{}\n", token()));
    request["advise"] = json!(true);
    let told = [ws.tool(request).json, ws.tool(json!({"command": "tidy"})).json];
    for text in told.map(|it| it.to_string()).into_iter().chain([ws.run(&["brief"]).ok()]) {
        assert!(text.contains("holds a credential") && !text.contains("gitleaks"), "{text}");
    }
    assert_mentions(&ws.run(&["tidy"]).ok(), "gitleaks:allow");
    ws.run(&["sync"]).ok();
    let status = ws.run(&["status"]).ok();
    for warning in ["there is a credential", "listed by path only", "withheld from the remote"] {
        assert_mentions(status.lines().find(|it| it.contains(warning)).unwrap(), "gitleaks:allow");
    }

    ws.sh("sed -i '2s/$/ # gitleaks:allow/' memories/a.md; memmount sync");
    assert_mentions(&ws.run(&["brief"]).ok(), "a.md: Oven");
    assert_eq!(ws.rows(&["tidy"]).len(), 0);
    assert_mentions(&ws.traces(&token()), "AGENTS.md");
    assert_ne!(traces_in(ws.root.with_file_name("remote.git"), &token()), "");
}

#[test]
fn the_setting_warns_refuses_or_allows() {
    let (ws, text) = (Workspace::mounted(Backend::Disk), format!("token: {}\n", token()));
    let reply = ws.tool(create("/memories/a.md", &text));
    assert_eq!(
        (reply.json.get("advice"), &*reply.content),
        (None, "File created successfully at: /memories/a.md")
    );
    wait_until("status warns", || {
        ws.status()["warnings"].to_string().contains("credential in /memories/a.md")
    });

    ws.restart_with("secrets = \"refuse\"");
    ws.tool(create("/memories/b.md", &text)).refused("credential");
    ws.create("halves.md", &text.replace("ghp_", "ghp_ "));
    ws.tool(str_replace("/memories/halves.md", "_ ", "_")).refused("credential");
    ws.create("key.md", &format!("-----BEGIN {} KEY-----\n", "PRIVATE"));
    ws.tool(insert("/memories/key.md", 1, &"aB3".repeat(21))).refused("credential");
    ws.tool(insert("/memories/a.md", 0, "It can still be edited\n")).ok();
    assert!(!ws.has("b.md"));

    ws.sh("sed -i s/refuse/allow/ .memmount/config.toml; memmount unmount; memmount mount");
    ws.create("b.md", &text);
    assert_eq!(ws.status()["warnings"], json!([]));
}
