//! The mirror reaches the agents that would miss it, and the hook then does not repeat it.

use super::{read, settings, without_space, write};
use crate::support::*;

const GEMINI: &str = ".gemini/settings.json";

fn mirrored() -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["serve", "--mirror", "AGENTS.md"]).ok();
    ws.create("rules.md", "# Rules\nPINNED-TEXT\n");
    ws.sh("memmount pin rules.md; memmount sync");
    ws
}

#[test]
fn claude_gets_an_import_only_beside_its_own_file() {
    let ws = mirrored();
    assert_eq!(ws.sh("memmount connect claude >&2; find -name CLAUDE.md"), "");
    for (name, old, new) in [
        ("CLAUDE.md", "# Mine\r\ntext", "# Mine\r\ntext\r\n\r\n@AGENTS.md"),
        ("CLAUDE.md", "text\r", "text\r\n\n@AGENTS.md"),
        ("CLAUDE.md", "", "@AGENTS.md\n"),
        ("CLAUDE.md", "@AGENTS.md\n", "@AGENTS.md\n"),
        ("CLAUDE.md", "See @./AGENTS.md too\n", "See @./AGENTS.md too\n"),
        ("CLAUDE.md", "```\n@AGENTS.md\n```\n", "```\n@AGENTS.md\n```\n\n@AGENTS.md\n"),
        (".claude/CLAUDE.md", "text\n", "text\n\n@../AGENTS.md\n"),
    ] {
        write(&ws, name, old);
        assert_eq!(ws.sh(&format!("memmount connect claude >&2; cat {name}")), new);
        assert_eq!(ws.sh(&format!("memmount disconnect >&2; cat {name}; rm {name}")), old);
    }
    ws.sh("ln -s AGENTS.md CLAUDE.md; memmount connect claude");
    assert!(!read(&ws, "AGENTS.md").contains("@AGENTS.md"));
}

#[test]
fn gemini_keeps_the_files_that_it_loads() {
    let ws = mirrored();
    for (user, old, names) in [
        ("{}", "{}", json!(["GEMINI.md", "AGENTS.md"])),
        (r#"{"context": {"fileName": "MINE.md"}}"#, "{}", json!(["MINE.md", "AGENTS.md"])),
        ("{}", r#"{"context": {"fileName": "A.md"}}"#, json!(["A.md", "AGENTS.md"])),
        ("{}", r#"{"context": {"fileName": ["AGENTS.md"]}}"#, json!(["AGENTS.md"])),
    ] {
        write(&ws, &format!("../home/{GEMINI}"), user);
        write(&ws, GEMINI, old);
        ws.run(&["connect", "gemini"]).ok();
        assert_eq!(settings(&ws, GEMINI)["context"]["fileName"], names);
        ws.run(&["disconnect"]).ok();
        assert_eq!(without_space(&read(&ws, GEMINI)), without_space(old));
    }
}

#[test]
fn the_hook_leaves_out_only_what_every_hooked_agent_loads() {
    let ws = mirrored();
    let repeats = |script: &str| {
        let hook = "memmount hook <<< '{\"hook_event_name\": \"SessionStart\"}'";
        ws.sh(&format!("{{ {script}; }} >&2; {hook}")).contains("PINNED-TEXT")
    };
    assert!(repeats("true"));
    assert!(!repeats("for it in claude codex gemini opencode; do memmount connect $it; done"));
    assert!(repeats("mkdir below; cd below"));
    assert!(repeats("touch CLAUDE.md"));
    assert!(!repeats("memmount connect claude"));
    assert!(repeats("touch AGENTS.override.md"));
    assert!(repeats(
        "rm AGENTS.override.md; sed -i '1i project_doc_max_bytes = 50' .codex/config.toml"
    ));
    assert!(!repeats("memmount disconnect codex"));
    assert!(repeats("memmount disconnect gemini; memmount connect gemini --user"));
    assert!(repeats("memmount disconnect --user; memmount connect vscode"));
}
