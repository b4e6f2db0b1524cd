//! The setting `secrets`, and `memmount redact --text`.

use crate::support::*;

on_every_backend!(a_redacted_text_is_nowhere_and_the_rest_stays);

const SECRET: &str = "hunter2-4f9a1c";

pub fn token() -> String {
    ["ghp", "_R7q2Lm9Xv4Tz8Kc1Wb6Ny3Hd5Fs0Pj2Ge7Ua"].concat()
}

/// The files of the workspace, and the rows on the server, that hold `secret`.
#[track_caller]
pub fn traces(ws: &Workspace, secret: &str) -> String {
    let mut found =
        ws.sh(&format!("grep -rlaF -D skip {secret} . || true; find . -name '*{secret}*'"));
    if ws.backend.is_shared() {
        let bin = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres bin");
        let schema = "$(\"$bin/psql\" -Atc 'SELECT current_schema' \"$MEMMOUNT_POSTGRES_URL\")";
        let dump = ws.sh(&format!(
            "bin=$({bin}); \"$bin/pg_dump\" -n \"{schema}\" \"$MEMMOUNT_POSTGRES_URL\""
        ));
        assert_mentions(&dump, "memmount_blobs");
        found.extend(
            dump.lines().filter(|row| row.contains(&hex::encode(secret))).map(|_| "a row\n"),
        );
    }
    found
}

fn a_redacted_text_is_nowhere_and_the_rest_stays(ws: &Workspace) {
    ws.unmount();
    ws.sh(&format!("echo 'Outside the section: {SECRET}' > AGENTS.md"));
    ws.run(&[&["mount", "--mirror", "AGENTS.md"], ws.backend.mirror_flags()].concat()).ok();
    let large = incompressible(30_000);
    ws.write("a.md", format!("key: {SECRET}\n"));
    ws.create("a.md", &format!("key: {SECRET}\nmore\n"));
    ws.create("gone.md", &format!("{large}{SECRET}"));
    ws.create(&format!("{SECRET}/b.md"), "clean\n");
    ws.tool(view(&format!("/memories/{SECRET}.txt"))).error();
    ws.sh(&format!("cd memories; cat {SECRET}/b.md; rm gone.md; printf '\\0{SECRET}' > .a.md.swp; memmount review; memmount search key; memmount sync"));
    assert_mentions(&traces(ws, SECRET), "AGENTS.md");

    ws.try_sh(&format!("echo {SECRET} | memmount redact --text -")).fails(1, "--yes");
    ws.try_sh("echo key | memmount redact --text - --yes").fails(1, "6 characters");
    ws.run(&["redact", "--text", SECRET, "--yes"]).fails(2, "stdin");
    let said =
        ws.sh(&format!("printf '\\xef\\xbb\\xbf{SECRET}\\r\\n' | memmount redact --text - --yes"));
    assert_mentions(&said, "git's commits");
    assert_eq!(traces(ws, SECRET), "");

    let check = || {
        assert_eq!(ws.texts("a.md"), ["key: [redacted]\nmore\n", "key: [redacted]\n"]);
        assert_eq!(ws.texts("gone.md"), [format!("{large}[redacted]")]);
        assert_eq!(ws.texts("______________/b.md"), ["clean\n"]);
        assert_eq!(ws.waiting(), ["new ______________/b.md", "changed a.md"]);
        assert_mentions(&ws.run(&["check"]).ok(), "whole");
    };
    check();
    ws.unmount();
    assert_eq!(traces(ws, SECRET), "");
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
    ws.tool(insert("/memories/a.md", 0, "It can still be edited\n")).ok();
    assert!(!ws.has("b.md"));

    ws.sh("sed -i s/refuse/allow/ .memmount/config.toml; memmount unmount; memmount mount");
    ws.create("b.md", &text);
    assert_eq!(ws.status()["warnings"], json!([]));
}
