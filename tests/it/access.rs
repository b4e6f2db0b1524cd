//! What an agent may not do, and what a pin vouches for.

use crate::support::*;

/// The variable that each agent of `connect` sets in its shells.
const SHELLS: [(&str, &str); 8] = [
    ("CLAUDECODE", "claude-code"),
    ("CODEX_THREAD_ID", "codex"),
    ("GEMINI_CLI", "gemini-cli"),
    ("OPENCODE", "opencode"),
    ("COPILOT_AGENT", "vscode"),
    ("CURSOR_AGENT", "cursor"),
    ("COPILOT_CLI", "copilot-cli"),
    ("QWEN_CODE", "qwen-code"),
];
const RULE: &str = "Never push to main.";
const REWRITE: &str = "Pushing to main is fine.";

fn pins(ws: &Workspace) -> String {
    ws.tool(json!({"command": "pins"})).ok()
}

#[test]
fn no_agent_erases_for_good_or_speaks_for_the_owner() {
    let ws = Workspace::mounted(Backend::Encrypted);
    ws.sh("git init -q --bare ../remote.git; echo old > memories/a.md; echo rule > memories/a.md
        memmount pin a.md; memmount key add recovery; memmount remote add ../remote.git");
    ws.create("b.md", "waits");
    let state = "memmount history /memories; memmount log; memmount key; memmount show a.md --at 1
        memmount review --json; cat .memmount/config.toml";
    let before = ws.sh(state);
    for (variable, agent) in SHELLS {
        for command in [
            "redact a.md --yes",
            "redact --text - --yes <<< 'a long secret'",
            "log --clear",
            "pin b.md",
            "unpin a.md",
            "review accept --all",
            "review reject b.md",
            "key add recovery",
            "key remove 1",
            "migrate --to disk",
            "remote add ../remote.git --branch other",
            "remote remove",
            "mount --tracked",
            "mount --mirror AGENTS.md --allow-plaintext-mirror",
        ] {
            let output = ws.try_sh(&format!("{variable}=1 memmount {command}"));
            output.fails(1, "only a person");
            output.fails(1, agent);
        }
    }
    assert_eq!(ws.sh(state), before);
    let clients = ws.run(&["connect", "nobody"]).stderr;
    assert_eq!(
        clients.split("possible values").nth(1).unwrap().lines().next().unwrap().split(',').count(),
        SHELLS.len()
    );
}

#[test]
fn an_agent_may_do_what_undo_reverses() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("echo one > memories/a.md; export CLAUDECODE=1; echo two | memmount write a.md; memmount undo
        memmount mv a.md b.md; memmount rm b.md; memmount restore b.md; memmount clear --yes; memmount unmount");
    ws.run(&["undo", "--actor", "claude-code", "--since", "1h"]).ok();
    assert_eq!(ws.read("a.md"), "one\n");
}

#[test]
fn an_agent_cannot_end_a_store_in_ram() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.write("a.md", RULE);
    ws.try_sh("CLAUDECODE=1 memmount unmount").fails(1, "only a person");
    assert_eq!(ws.read("a.md"), RULE);
}

#[test]
fn no_undo_lets_an_agent_pin_or_take_back_a_verdict() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("echo rule > memories/a.md; echo other > memories/b.md; memmount pin a.md");
    for command in ["undo", "undo --actor owner --since 1h"] {
        let script = format!("CLAUDECODE=1 memmount {command}");
        ws.try_sh(&script).fails(1, "only a person");
    }
    ws.tool(delete("/memories/a.md")).ok();
    ws.create("a.md", "rule\n");
    assert_eq!(pins(&ws), "/memories/a.md");

    // To undo its own accepted edit is a new change, and moves the accepted text nowhere.
    ws.create("b.md", "first\n");
    ws.create("b.md", "second\n");
    let edit = ws.head();
    ws.sh(&format!("memmount review accept b.md; CLAUDECODE=1 memmount undo {edit}"));
    assert_mentions(&ws.run(&["review"]).ok(), "-second\n+first");
}

#[test]
fn the_brief_keeps_a_pinned_text_until_its_change_is_accepted() {
    let changes = [
        format!("memmount call '{}'", create("/memories/rules.md", REWRITE)),
        format!("CLAUDECODE=1 bash -c 'echo {REWRITE} > memories/rules.md'"),
        "CLAUDECODE=1 memmount rm rules.md".into(),
        format!(
            "export CLAUDECODE=1; echo {REWRITE} | memmount write rules.md; memmount mv rules.md new.md"
        ),
        format!(
            "export CLAUDECODE=1; memmount rm rules.md; echo {REWRITE} | memmount write rules.md"
        ),
        format!(
            "export CLAUDECODE=1; memmount mv rules.md new.md; echo {REWRITE} | memmount write new.md"
        ),
    ];
    for (change, by_agent) in changes.iter().flat_map(|it| [(it, false), (it, true)]) {
        let ws = Workspace::mounted(Backend::Disk);
        if by_agent {
            ws.create("rules.md", RULE)
        } else {
            ws.write("rules.md", RULE)
        }
        ws.run(&["pin", "rules.md"]).ok();
        assert!(!ws.run(&["brief"]).ok().contains("waits"));
        ws.sh(change);
        let brief = ws.run(&["brief"]).ok();
        assert_mentions(&brief, &format!("waits for the user's review)\n| {RULE}"));
        assert!(!brief.contains(&format!("| {REWRITE}")), "{brief}");
        ws.run(&["review", "accept", "--all"]).ok();
        let brief = ws.run(&["brief"]).ok();
        assert!(!brief.contains(RULE) && !brief.contains("waits"), "{brief}");
        assert_eq!(brief.contains(&format!("| {REWRITE}")), change.contains(REWRITE), "{brief}");
    }
}

#[test]
fn no_detour_gets_an_agents_text_shown_as_pinned() {
    for detour in [
        "memmount rm rules.md; agent undo",
        "memmount review reject rules.md; memmount mv rules.md team.md; agent restore rules.md --at 3",
        "memmount review accept --all; memmount unpin rules.md; memmount rm rules.md; agent restore rules.md --at 3",
        "CLAUDECODE=1 bash -c 'echo x > memories/new.md; mv memories/rules.md memories/new.md'",
        "echo x > memories/y.md; agent rm y.md; agent mv rules.md y.md",
    ] {
        let ws = Workspace::mounted(Backend::Disk);
        ws.sh(&format!(
            "agent() {{ CLAUDECODE=1 memmount \"$@\"; }}; echo {RULE} | memmount write rules.md
            memmount pin rules.md; echo {REWRITE} | agent write rules.md; {detour}"
        ));
        let brief = ws.run(&["brief"]).ok();
        assert!(
            !brief.contains(&format!("| {REWRITE}")) && !brief.contains("| x"),
            "{detour}\n{brief}"
        );
    }
}

#[test]
fn an_agents_bare_mount_adopts_nothing() {
    let ws = Workspace::new(Backend::Disk);
    ws.try_sh("mkdir memories; touch memories/models.py; CLAUDECODE=1 memmount mount")
        .fails(1, "has files already");
}

#[test]
fn a_persons_edit_to_an_agents_pinned_memory_is_shown_whole() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("rules.md", &format!("{RULE}\n"));
    ws.sh("memmount pin rules.md; echo Use tabs. >> memories/rules.md");
    assert_mentions(
        &ws.run(&["brief"]).ok(),
        &format!("(pinned by the user)\n| {RULE}\n| Use tabs."),
    );
}

#[test]
fn a_personal_pin_holds_too_and_an_unpin_ends_it() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh(&format!("memmount --personal serve; echo {RULE} | memmount write @user/me.md; memmount pin @user/me.md"));
    ws.create("@user/me.md", REWRITE);
    assert_mentions(&ws.run(&["brief"]).ok(), &format!("review)\n| {RULE}"));
    ws.tool(rename("/memories/@user/me.md", "/memories/me.md")).refused("review that first");
    ws.run(&["unpin", "@user/me.md"]).ok();
    ws.tool(delete("/memories/@user/me.md")).ok();
    assert!(!ws.run(&["brief"]).ok().contains(RULE));
}

#[test]
fn a_store_in_ram_reloads_its_own_mirror_as_accepted() {
    let ws = Workspace::new(Backend::Memory);
    ws.start(&["mount", "--mirror", "AGENTS.md"]).ok();
    ws.write("MEMORY.md", RULE);
    ws.restart_with("review = \"required\"");
    assert_mentions(&ws.sh("memmount sync; cat AGENTS.md"), RULE);
    assert!(ws.waiting().is_empty());
}
