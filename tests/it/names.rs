//! Who a change is signed by. Shells under the agents' names stand in for them here, and
//! `scripts/test-agents` runs the real ones.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

/// Each agent's command, its name, and what it sets in its shells.
const AGENTS: [(&str, &str, &str); 4] = [
    ("claude", "claude-code", "CLAUDECODE"),
    ("codex", "codex", "CODEX_THREAD_ID"),
    ("gemini", "gemini-cli", "GEMINI_CLI"),
    ("opencode", "opencode", "OPENCODE"),
];

/// Writes the file that it is given, from a thread with a name of its own.
const THREADED: &str = r#"
import pathlib, sys, threading
def write():
    pathlib.Path("/proc/thread-self/comm").write_text("worker 3")
    pathlib.Path(sys.argv[1]).write_text("text")
threading.Thread(target=write).start()
"#;

/// `../NAME` is a shell that goes by that name. `../threaded FILE` and `../detached FILE` write.
fn with_stand_ins(ws: Workspace) -> Workspace {
    let beside = |name| ws.root.with_file_name(name);
    for name in AGENTS.map(|(command, ..)| command).into_iter().chain(["runner"]) {
        symlink("/bin/bash", beside(name)).unwrap();
    }
    let python = ws.sh("python3 -c 'import sys; print(sys.executable)'");
    fs::write(beside("threaded"), format!("#!{python}{THREADED}")).unwrap();
    let orphan = r#"while [ -e /proc/$1 ]; do sleep 0.01; done; echo text > $2"#;
    let detached = format!(
        "#!/bin/bash\nbash -c 'bash -c \"$0\" - $$ $1 &' '{orphan}' $1
         until [ -s $1 ]; do sleep 0.01; done"
    );
    fs::write(beside("detached"), detached).unwrap();
    ws.sh("chmod +x ../threaded ../detached");
    ws
}

fn mounted() -> Workspace {
    with_stand_ins(Workspace::mounted(Backend::Disk))
}

#[track_caller]
fn actor(ws: &Workspace, name: &str) -> String {
    ws.history(name).remove(0).actor
}

#[test]
fn an_agent_has_one_name_on_every_door() {
    let ws = mounted();
    for (command, name, marker) in AGENTS {
        let request = create(&format!("/memories/{name}/call.md"), "text");
        fs::write(ws.root.join("request"), request.to_string()).unwrap();
        ws.sh(&format!(
            "../{command} -ec 'mkdir memories/{name}; echo text > memories/{name}/itself.md
                 export {marker}=1
                 ../runner -c \"../threaded memories/{name}/thread.md; true\"
                 ../detached memories/{name}/detached.md
                 memmount call < request
                 memmount mv {name}/call.md {name}/moved.md
                 memmount undo
                 rm memories/{name}/itself.md
                 true'"
        ));
        let history = ws.history(name);
        assert_eq!(history.len(), 8, "{history:#?}");
        assert!(history.iter().all(|version| version.actor == name), "{history:#?}");
    }
}

#[test]
fn an_agent_is_known_however_it_was_installed() {
    let ws = mounted();
    let write = "require('fs').promises.writeFile('memories/a.md', process.argv[1])";
    for (script, name) in [
        ("bin/gemini", "gemini-cli"),
        ("@google/gemini-cli/bundle/gemini.js", "gemini-cli"),
        ("@anthropic-ai/claude-code/cli.js", "claude-code"),
        ("gemini/notes.js", "node"),
    ] {
        ws.sh(&format!(
            "mkdir -p $(dirname {script}); echo \"{write}\" > {script}
             node --no-warnings {script} codex"
        ));
        assert_eq!(actor(&ws, "a.md"), name, "{script}");
    }
    for (program, name) in [
        ("claude/versions/2.1.0", "claude-code"),
        ("bin/codex-x86_64-unknown-linux-musl", "codex"),
        ("bin/opencode.exe", "opencode"),
        ("bin/claudette", "claudette"),
    ] {
        ws.sh(&format!(
            "mkdir -p $(dirname {program}); ln -s /bin/bash {program}
             {program} -c 'echo $0 > memories/a.md'"
        ));
        assert_eq!(actor(&ws, "a.md"), name, "{program}");
    }
}

#[test]
fn a_program_is_named_and_not_its_thread() {
    let ws = mounted();
    ws.sh("../threaded memories/a.md");
    assert_eq!(actor(&ws, "a.md"), "threaded");
}

#[test]
fn a_process_that_runs_another_program_gets_another_name() {
    let ws = mounted();
    ws.sh(r#"echo text > memories/a.md
             GEMINI_CLI=1 exec bash -c 'echo text > memories/b.md
                                        GEMINI_CLI= exec ../threaded memories/c.md'"#);
    let actors = ["a.md", "b.md", "c.md"].map(|name| actor(&ws, name));
    assert_eq!(actors, ["bash", "gemini-cli", "threaded"]);
}

#[test]
fn an_ancestor_without_its_variable_counts_only_through_shells() {
    let ws = mounted();
    ws.sh(r#"../codex -c 'sh -c "../threaded memories/hook.md; true"; true'"#);
    assert_eq!(actor(&ws, "hook.md"), "codex");
    ws.sh(r#"../codex -c '../runner -c "../threaded memories/a.md; memmount pin a.md; :"; :'"#);
    let actors: Vec<_> = ws.history("a.md").into_iter().map(|version| version.actor).collect();
    assert_eq!(actors, ["owner", "threaded"]);
}

#[test]
fn the_inner_of_two_agents_is_named() {
    let ws = mounted();
    let nested = |outer: &str, inner: &str, writer: &str| {
        let enter = |command| match command {
            "claude" => "export CLAUDECODE=1 CLAUDE_PID=$$",
            "opencode" => "export OPENCODE=1 OPENCODE_PID=$$",
            "codex" => "export CODEX_THREAD_ID=7",
            _ => "export GEMINI_CLI=1",
        };
        let name = format!("{outer}-{inner}-{writer}.md");
        let write = format!("../runner -c '../{writer} memories/{name}; :'");
        fs::write(ws.root.join("inner"), format!("{}; {write}; :", enter(inner))).unwrap();
        ws.sh(&format!("../{outer} -c '{}; ../{inner} inner; :'", enter(outer)));
        actor(&ws, &name)
    };
    for (outer, ..) in AGENTS {
        for (inner, name, _) in AGENTS {
            assert_eq!(nested(outer, inner, "threaded"), name, "{inner} in {outer}");
            // Without ancestors, it takes an agent that tells its id.
            if [outer, inner].iter().any(|it| ["claude", "opencode"].contains(it)) {
                assert_eq!(nested(outer, inner, "detached"), name, "{inner} in {outer}, detached");
            }
        }
    }
}

#[test]
fn a_pin_waits_for_git_that_an_agent_runs() {
    let ws = mounted();
    ws.sh("cd memories; git init -q; git commit -qm empty --allow-empty; git switch -qc more
           echo text > a.md; git add a.md; git commit -qm a; cd ..; memmount pin a.md
           CLAUDECODE=1 ../claude -ec 'git -C memories switch -q main; :'");
    assert_eq!(actor(&ws, "a.md"), "git");
    // Else the mount takes the two switches for one save.
    ws.unmount();
    ws.resume();
    ws.sh("CLAUDECODE=1 ../claude -ec 'git -C memories switch -q more; :'");
    let listed: Value = serde_json::from_str(&ws.run(&["ls", "a.md", "--json"]).ok()).unwrap();
    assert_eq!(listed[0]["pinned"], true);
}

#[test]
fn a_daemon_that_an_agent_started_signs_the_persons_edits_as_theirs() {
    let ws = with_stand_ins(Workspace::new(Backend::Disk));
    ws.sh("CLAUDECODE=1 ../claude -ec 'memmount serve --mirror AGENTS.md; :'");
    ws.daemon();
    ws.sh("echo first > memories/a.md");
    wait_until("the mirror has it", || ws.try_sh("grep first AGENTS.md").code == Some(0));
    ws.sh("sed -i s/^first$/second/ AGENTS.md; memmount sync; memmount pin a.md");
    let history: Vec<_> =
        ws.history("a.md").iter().map(|it| format!("{} via {}", it.actor, it.via)).collect();
    assert_eq!(history, ["owner via cli", "owner via mirror", "owner via folder"]);
}

#[test]
fn names_over_mcp_become_the_usual_ones_and_old_names_still_match() {
    let ws = mounted();
    for (old, name) in [("codex-mcp-client", "codex"), ("gemini-cli-mcp-client", "gemini-cli")] {
        ws.tool(by(old, create(&format!("/memories/{name}.md"), "text"))).ok();
        assert_eq!(actor(&ws, &format!("{name}.md")), name);
        // The last door that stores such a name as it comes.
        ws.unmount();
        ws.sh(&format!("USER={old} memmount mount; memmount pin {name}.md"));
        ws.daemon();
        for filter in [old, name] {
            let log = ws.log(&["--actor", filter]);
            let actors: Vec<_> = log.iter().map(|event| &event["actor"]).collect();
            assert_eq!(actors, [name, old], "{filter}");
        }
    }
}
