//! `write`, `mv` and `rm`, with which a person or an editor works where there is no FUSE.

use crate::support::*;

fn served() -> Workspace {
    let ws = Workspace::new(Backend::Memory);
    ws.start(&["serve"]).ok();
    ws
}

fn save(ws: &Workspace, base: &str, text: &str) {
    let base = format!("{}:{}", sha256(base), base.len());
    ws.sh(&format!("printf '{text}' | memmount write a.md --base {base}"));
}

#[test]
fn a_memory_is_written_moved_and_deleted() {
    let ws = served();
    ws.sh(r"printf 'a\r\n\377' | memmount write notes/a.md; memmount pin notes/a.md");
    ws.sh(r"memmount mv notes/a.md b.md; cmp <(memmount show b.md) <(printf 'a\r\n\377')");
    assert_eq!(ws.rows(&["ls"])[0]["pinned"], true);
    assert_eq!(ws.waiting(), [""; 0]);

    ws.create("c.md", "c\n");
    ws.run(&["mv", "b.md", "c.md"]).fails(1, "c.md");
    ws.run(&["rm", "/memories"]).fails(1, "`memmount clear`");
    ws.sh("memmount rm c.md --json | jq .change > change");
    assert!(!ws.has("c.md"));
    ws.sh("memmount undo $(cat change)");
    assert_eq!(ws.view("c.md"), "c\n");
}

#[test]
fn every_change_reports_in_the_same_json() {
    let ws = served();
    ws.sh("mkdir ../notes; echo n > ../notes/n");
    let commands = [
        "write a",
        "mv a b",
        "pin b",
        "unpin b",
        "rm b",
        "restore b",
        "undo",
        "import ../notes",
        "clear -y",
    ];
    for (index, command) in commands.iter().enumerate() {
        let said = ws.sh(&format!("memmount {command} --json <<< text | jq -c '[keys, .change]'"));
        assert_eq!(said, format!("[[\"change\",\"personal\",\"summary\"],{}]\n", index + 1));
    }
}

#[test]
fn saves_of_an_outdated_buffer_keep_an_agents_edits() {
    let ws = served();
    ws.create("a.md", "one\ntwo\nthree\n");
    ws.tool(insert("/memories/a.md", 3, "agent\n")).ok();
    save(&ws, "one\ntwo\nthree\n", "two\nthree\n");
    assert_eq!(ws.view("a.md"), "two\nthree\nagent\n");
    // The buffer still lacks the agent's line.
    save(&ws, "two\nthree\n", "zero\ntwo\nthree\n");
    assert_eq!(ws.view("a.md"), "zero\ntwo\nthree\nagent\n");
}

#[test]
fn a_base_that_the_store_never_had_removes_no_line() {
    let ws = served();
    ws.create("a.md", "agent\n");
    save(&ws, "unknown\n", "mine\n");
    assert_eq!(ws.sh("memmount show a.md | sort"), "agent\nmine\n");
    ws.run(&["write", "a.md", "--base", "abc"]).fails(2, "SHA-256");
}

#[test]
fn appended_lines_follow_equal_ones_and_get_the_memorys_line_ends() {
    let ws = served();
    ws.sh(r"printf 'a\n}\n' | memmount write --append a.md; printf 'b\n}' | memmount write --append a.md");
    assert_eq!(
        ws.sh("memmount write --append a.md < /dev/null >&2; memmount show a.md"),
        "a\n}\nb\n}"
    );
    ws.create("b.md", "a\r\nb");
    ws.sh("echo b | memmount write --append b.md");
    assert_eq!(ws.sh("memmount show b.md"), "a\r\nb\r\nb\r\n");
}

#[test]
fn a_watcher_does_not_start_a_stopped_daemon() {
    let ws = served();
    ws.unmount();
    ws.try_sh("MEMMOUNT_NO_START=1 memmount ls").fails(3, "not running");
    assert_eq!(ws.daemons(), [0; 0]);
}

#[test]
fn a_save_that_evens_out_line_ends_clashes_only_where_both_changed_a_line() {
    let ws = Workspace::mounted(Backend::Disk);
    let base = "the first line\r\nthe second line\nthe third line\r\n";
    let save = |text: &str| -> Value {
        let version = format!("{}:{}", sha256(base), base.len());
        let script = format!("printf '{text}' | memmount write --json --base {version} a.md");
        serde_json::from_str(&ws.sh(&script)).unwrap()
    };
    ws.create("a.md", base);
    ws.create("a.md", &base.replace("second line", "second line, by an agent"));
    ws.tool(rename("/memories/a.md", "/memories/b.md")).ok();
    let saved = save("my first line\r\nthe second line\r\nthe third line\r\n");
    assert_eq!((&saved["conflict"], &saved["moved_to"]), (&Value::Null, &json!("/memories/b.md")));
    assert_eq!(
        ws.read("b.md"),
        "my first line\r\nthe second line, by an agent\r\nthe third line\r\n"
    );
    assert_eq!(save("the first line\nthe second line, by me\nthe third line\n")["conflict"], true);
}
