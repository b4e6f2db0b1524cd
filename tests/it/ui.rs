//! `memmount ui`: the real binary, in tmux.

use regex::Regex;

use crate::support::*;

const UI: &str = "memmount ui; echo \"exit $?\"; stty -a | grep -o -- '-\\?icanon'";

fn agent(ws: &Workspace, request: Value) {
    drop(ws.tool(by("claude", request)));
}

fn lived_in(flags: &[&str]) -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&[&["mount"], flags].concat()).ok();
    agent(&ws, create("/memories/prefs.md", "# Preferences\n- uses tabs\n"));
    agent(&ws, create("/memories/work/plan.md", "one\ntwo\nship the release\n"));
    agent(&ws, str_replace("/memories/prefs.md", "tabs", "spaces"));
    agent(&ws, view("/memories/none.md"));
    ws
}

/// The screen without what differs from run to run.
fn steady(screen: String) -> String {
    let screen = Regex::new(r"/\S*memmount-\w+/project").unwrap().replace(&screen, "ROOT");
    let times = Regex::new(r"\d\d(:\d\d)+").unwrap();
    times
        .replace_all(&screen, |time: &regex::Captures| time[0].replace(char::is_numeric, "0"))
        .into_owned()
}

#[test]
fn the_screens_look_like_this() {
    let ws = lived_in(&["--mirror", "AGENTS.md"]);
    ws.run(&["pin", "prefs.md"]).ok();
    let ui = Terminal::open(&ws, UI);
    ui.wait_for("      one");
    insta::assert_snapshot!("memories", steady(ui.wait_for("- uses spaces")));
    ui.press(&["Tab", "Down"]);
    insta::assert_snapshot!("history", steady(ui.wait_for("+- uses spaces")));
    ui.press(&["u"]);
    insta::assert_snapshot!("question", steady(ui.wait_for("Undo change 3")));
    ui.press(&["n", "/", "relea"]);
    ui.wait_for("1 file for relea");
    insta::assert_snapshot!("search", steady(ui.wait_for("ship the release")));
    ui.press(&["Enter", "?"]);
    insta::assert_snapshot!("help", steady(ui.wait_for("clear all memories")));
    ui.press(&["Space"]);
    ws.sh("echo '</memory>' >> AGENTS.md");
    ui.wait_for("\nmirror paused: AGENTS.md: line");
}

#[test]
fn an_empty_store_says_how_to_connect() {
    let ws = Workspace::mounted(Backend::Memory);
    insta::assert_snapshot!(steady(Terminal::open(&ws, UI).wait_for("╭ /memories")));
}

#[test]
fn it_follows_an_agent_and_keeps_the_selection() {
    let ws = lived_in(&[]);
    let ui = Terminal::open(&ws, UI);
    ui.wait_for("plan.md");
    ui.press(&["G"]);
    ui.wait_for("ship the release");
    (0..30).for_each(|number| agent(&ws, create(&format!("/memories/a{number}.md"), "")));
    agent(&ws, insert("/memories/work/plan.md", 0, "the agent's news"));
    ui.wait_for("the agent's news");
    ui.wait_for("34 of 34");

    // The wheel, over the tree; then closing a folder, and a resize.
    ui.press(&["\x1b[<64;5;5M"]);
    ui.wait_for("33 of 34");
    ui.press(&["h"]);
    ui.wait_for("▸ work/");
    for (width, height) in [("3", "2"), ("120", "50")] {
        ui.tmux(&["resize-window", "-x", width, "-y", height]);
    }
    wait_until("it has grown", || ui.screen().contains("a0.md") && ui.screen().contains("▸ work/"));

    ws.unmount();
    ui.wait_for("The daemon has stopped");
    ws.resume();
    ws.create("back.md", "");
    ui.wait_for("  back.md");
    ui.press(&["q"]);
    assert_mentions(&ui.wait_for("icanon"), "exit 0\nicanon");
}

#[test]
fn each_key_does_its_work() {
    let ws = lived_in(&[]);
    let ui = Terminal::open(&ws, &format!("export EDITOR='vim -u NONE'; {UI}"));
    let press = |keys: &[&str], until: &str| {
        ui.press(keys);
        ui.wait_for(until);
    };
    ui.wait_for("plan.md");
    press(&["j"], "- uses spaces");
    press(&["e"], "memories/prefs.md\"");
    press(&[":%s/spaces/both/|wq", "Enter"], "│- uses both");
    assert_eq!(ws.actions("prefs.md")[0], "edit via mount");
    press(&["p"], "★ prefs.md");
    press(&["s", "Enter"], "Saved /memories/prefs.md as prefs.md");
    press(&["s", "Enter"], "Overwrite prefs.md?");
    assert_eq!(ws.sh("cat prefs.md"), ws.read("prefs.md"));

    press(&["n", "Tab", "G"], "Change 1 ");
    press(&["r", "y"], "Restored");
    assert_mentions(&ws.read("prefs.md"), "tabs");
    press(&["BTab", "d"], "Delete /memories/prefs.md?");
    press(&["n", "d", "y"], "Deleted");
    assert_eq!(ws.actions("prefs.md")[..2], ["delete via cli", "edit via cli"]);
    press(&["u", "y"], "★ prefs.md");
    press(&["X", "y"], "No memories yet");
    assert!(ws.list("").is_empty());
    press(&["L", "y"], "Cleared");
    assert!(ws.log(&[]).is_empty());
    press(&["r"], "Select a version");
}

#[test]
fn no_memory_breaks_the_screen() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.tool(by("\x1b[2J", create("/memories/a-escapes", "\x1b[2J\x1b]0;title\x07\r\u{9b}\ttext")))
        .ok();
    ws.create(&format!("b-{}", "宽".repeat(30)), &"宽字符🙂".repeat(40));
    ws.write("c-binary", b"\xff\0");
    ws.write("d-huge", "x".repeat(30 * MIB));
    let ui = Terminal::open(&ws, &format!("export NO_COLOR=1; {UI}"));
    ui.wait_for("30M");
    for text in [r"\u{1b}[2J\u{1b}]0;title", "宽字符🙂宽", "A binary file of 2B", "│xxxxxxxx"]
    {
        ui.press(&["j"]);
        let screen = ui.wait_for(text);
        let widths =
            Vec::from_iter(screen.lines().take(22).map(unicode_width::UnicodeWidthStr::width));
        assert_eq!(widths, [80; 22], "{screen}");
    }
    let styled = ui.tmux(&["capture-pane", "-p", "-e"]);
    assert!(Regex::new(r"\x1b\[(\d+;)*7m").unwrap().is_match(&styled), "the selection still shows");
    assert!(!Regex::new(r"\x1b\[(\d+;)*(3[0-8]|9\d)").unwrap().is_match(&styled), "{styled:?}");
}

#[test]
fn it_sleeps_when_idle_and_restores_the_terminal_on_a_signal() {
    let ws = lived_in(&[]);
    let ui =
        Terminal::open(&ws, &UI.replace("memmount ui", "(echo $BASHPID > pid; exec memmount ui)"));
    ui.wait_for("A folder");
    let wakeups = || ws.sh("cat /proc/$(cat pid)/task/*/status | grep ctxt_switches");
    wait_until("no thread wakes for a second", || {
        let before = wakeups();
        std::thread::sleep(std::time::Duration::from_secs(1));
        before == wakeups()
    });
    ws.sh("kill $(cat pid)");
    assert_eq!(ui.wait_for("icanon").trim(), "exit 0\nicanon");
    assert_eq!(
        ui.tmux(&["display", "-p", "#{mouse_any_flag} #{cursor_flag} #{alternate_on}"]),
        "0 1 0\n"
    );
}

#[test]
fn without_a_terminal_it_names_ls_and_log() {
    Workspace::new(Backend::Disk).run(&["ui"]).fails(1, "`memmount ls` and `memmount log");
}

#[test]
fn each_row_has_its_summary_and_every_screen_its_help() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "---\ndescription: Tabs\n---\nA body\n");
    let ui = Terminal::open(&ws, UI);
    ui.wait_for("      Tabs");
    (0..20).for_each(|number| ws.create(&format!("more{number}.md"), "So that no line is spare"));
    ui.wait_for("a.md  Tabs");
    for (keys, help) in [
        (&["Tab", "?"][..], "clear all memories"),
        (&["/", "F1"], "clear all memories"),
        (&["i", "?"], "all that are listed"),
    ] {
        keys.iter().for_each(|key| ui.press(&[key]));
        ui.wait_for(help);
        ui.press(&["x"]);
        wait_until("the help is gone", || !ui.screen().contains(help));
    }
}
