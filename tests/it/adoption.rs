//! A folder that has files becomes the memories only if someone chose it.

use crate::support::*;
use crate::worktrees::create_over_mcp;

fn with_a_source_folder() -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; mkdir memories sub; echo code > memories/app.py
           git add -A; git commit -qm app; git init -q --bare ../host.git");
    ws
}

#[test]
fn no_start_by_the_way_takes_it_or_leaves_anything() {
    let ws = with_a_source_folder();
    let over_mcp = create_over_mcp("/memories/a.md", "text").replace("[[", "echo $reply >&2; [[");
    let mirror = "memmount start --mirror AGENTS.md";
    let (remote, native) = ("memmount remote add ../host.git", "memmount connect claude --native");
    for script in [&over_mcp, "cd sub; memmount start", mirror, remote, native] {
        for _ in 0..2 {
            ws.try_sh(script).fails(1, "memories has files already");
        }
        assert_eq!(ws.sh("git status --short --ignored; find . -name .memmount"), "", "{script}");
    }
    let hook =
        ws.sh(r#"echo '{"hook_event_name":"SessionStart"}' | memmount hook; test ! -e .memmount"#);
    assert!(hook.contains("additionalContext") && !hook.contains("app.py"), "{hook}");
}

#[test]
fn both_commands_of_the_refusal_work() {
    for (index, adopts) in [(1, true), (3, false)] {
        let ws = with_a_source_folder();
        let said = ws.run(&["start"]).stderr;
        ws.sh(&format!("cd sub; {}", said.split('`').nth(index).unwrap()));
        ws.sh(&format!("memmount unmount; {}", create_over_mcp("/memories/a.md", "text")));
        assert_eq!(ws.has("app.py"), adopts);
    }
}

#[test]
fn a_config_that_names_no_folder_chooses_none() {
    let ws = with_a_source_folder();
    ws.sh("mkdir -m 700 .memmount; echo 'review = \"required\"' > .memmount/config.toml");
    ws.run(&["ls"]).fails(1, "memories has files already");
}

#[test]
fn a_named_folder_and_the_personal_one_are_adopted() {
    let ws = with_a_source_folder();
    ws.sh("memmount start memories; memmount start");
    assert_eq!(ws.view("app.py"), "code\n");
    let shown = ws.sh("dir=~/.local/share/memmount/memories; mkdir -p $dir; echo me > $dir/a.md
                       memmount --personal start; memmount --personal show a.md");
    assert_eq!(shown, "me\n");
}
