//! The command line: output, exit codes, and what it leaves alone.

use crate::support::*;

on_every_backend!(
    status_describes_the_daemon,
    call_prints_the_content,
    call_relays_lines_from_stdin,
    a_closed_pipe_is_not_an_error,
);

#[test]
fn the_quick_start_works() {
    let ws = Workspace::new(Backend::Disk);
    // Capturing the output would hang if the daemon kept the pipe open.
    let transcript = ws.sh(r#"
        said=$(memmount mount 2>&1)
        memmount call '{"command":"create","path":"/memories/prefs.md","file_text":"- uses tabs\n"}'
        grep -r tabs memories
        vim -u NONE -es -c s/tabs/spaces/ -c wq memories/prefs.md
        memmount call '{"command":"view","path":"/memories/prefs.md","view_range":[1,1]}'
        said=$(memmount unmount 2>&1)
        cat memories/prefs.md"#);
    insta::assert_snapshot!(transcript.replace('\t', "→"), @r"
    File created successfully at: /memories/prefs.md
    memories/prefs.md:- uses tabs
    Here's the content of /memories/prefs.md with line numbers:
         1→- uses spaces
    - uses spaces
    ");
}

fn status_describes_the_daemon(ws: &Workspace) {
    ws.create("a.md", "123");
    ws.create("d/b.md", "4567");
    let status = ws.status();
    assert_eq!(status["running"], true);
    assert_eq!(status["backend"], ws.backend.name());
    assert_eq!(status["mountpoint"], json!(ws.root.join("memories")));
    assert_eq!(status["socket"], json!(ws.root.join(".memmount/tool.sock")));
    assert_eq!([&status["files"], &status["bytes"]], [2, 7]);
    assert_mentions(&ws.run(&["status"]).ok(), ws.backend.name());
}

fn call_prints_the_content(ws: &Workspace) {
    let request = delete("/memories/a.md").to_string();
    ws.create("a.md", "text");
    let printed = ws.run(&["call", &request]).ok();
    assert_eq!(printed, "Successfully deleted /memories/a.md\n");

    let output = ws.run(&["call", &request]);
    assert_eq!(output.code, Some(1));
    assert_eq!(output.stdout + &output.stderr, "Error: The path /memories/a.md does not exist\n");
    // JSON written over several lines is still one request.
    let pretty = format!("{:#}", view("/memories"));
    assert_mentions(&ws.run(&["call", &pretty]).ok(), "4K\t/memories");
}

fn call_relays_lines_from_stdin(ws: &Workspace) {
    let (first, last) = (create("/memories/a.md", "x"), view("/memories/a.md"));
    std::fs::write(ws.root.join("in"), format!("{first}\n\nnonsense\n{last}")).unwrap();
    let output = ws.try_sh("memmount call < in");
    let errors: Vec<_> = output.stdout.lines().map(|line| Reply::parse(line).is_error).collect();
    assert_eq!(errors, [false, true, false], "{output:#?}");
}

fn a_closed_pipe_is_not_an_error(ws: &Workspace) {
    ws.create("a.md", "text\n");
    let request = view("/memories/a.md");
    let output = ws.try_sh(&format!(
        "exec > >(true); wait $!
         memmount show a.md; memmount history a.md; memmount status; memmount --help
         memmount call '{request}'; echo '{request}' | memmount call"
    ));
    assert_eq!((output.code, output.stderr.as_str()), (Some(0), ""));
}

#[test]
fn wrong_usage_exits_2() {
    let ws = Workspace::new(Backend::Disk);
    ws.run(&["frobnicate"]).fails(2, "frobnicate");
    ws.run(&["mount", "--backend", "floppy"]).fails(2, "floppy");
    ws.run(&["show", "a.md", "--at", "soon"]).fails(2, "soon");
    ws.run(&["history"]).fails(2, "PATH");
}

#[test]
fn outside_a_workspace_nothing_is_created() {
    let ws = Workspace::new(Backend::Disk);
    assert_mentions(&ws.run(&["--help"]).ok(), "unmount");
    assert_eq!(ws.status()["running"], false);
    assert_eq!(ws.run(&["status"]).code, Some(3));
    assert_eq!(ws.run(&["unmount"]).code, Some(3));
    ws.run(&["call", &view("/memories").to_string()]).fails(3, "mount");
    assert_eq!(ws.sh("ls -A . ~ | grep -v :$"), "\n.gitconfig\n");
}
