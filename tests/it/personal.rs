//! The personal store, which every project shows at `/memories/@user`.

use crate::support::*;
use crate::worktrees::create_over_mcp;

const SECRET: &str = "prefers-short-answers";
const START: &str = r#"echo '{"hook_event_name":"SessionStart"}' | memmount hook"#;

on_every_backend!(its_text_reaches_nothing_of_the_project);

fn with_personal() -> Workspace {
    let ws = Workspace::mounted(Backend::Disk);
    ws.run(&["--personal", "mount"]).ok();
    ws
}

fn its_text_reaches_nothing_of_the_project(ws: &Workspace) {
    ws.unmount();
    ws.sh("git init -q; memmount --personal mount; memmount --personal unmount");
    ws.start(&[&["mount", "--mirror", "AGENTS.md"], ws.backend.mirror_flags()].concat()).ok();
    let name = format!("@user/{SECRET}.md");
    ws.create(&name, SECRET);
    ws.create("own.md", "text");
    ws.tool(view(&format!("/memories/{name}/../x"))).refused("escape");
    ws.tool(str_replace(&format!("/memories/{name}"), "absent", "x")).refused("did not appear");
    ws.sh(&format!(
        "memmount pin {name}; echo more >> memories/{name}; memmount search {SECRET}; {START}"
    ));
    assert_eq!(ws.view(&name), format!("{SECRET}more\n"));
    assert_eq!(ws.list(""), ["own.md"]);

    ws.sh("memmount sync; memmount export --to backup; cp -r memories copy; git add -A; rm -r memories/*");
    assert!(!ws.sh("memmount log; memmount history /memories; memmount unmount").contains(SECRET));
    assert_eq!(ws.traces(SECRET), "");
    assert_mentions(&ws.sh(&format!("memmount --personal show {SECRET}.md")), SECRET);
}

#[test]
fn reads_like_this() {
    let ws = with_personal();
    ws.tool(by("an-agent", create("/memories/style.md", "This project uses tabs.\n"))).ok();
    ws.tool(by("an-agent", create("/memories/@user/style.md", "Short answers, and tabs.\n"))).ok();
    let call = |request: Value| format!("call '{request}'");
    let transcript = ws.transcript(&[
        "pin @user/style.md",
        &call(view("/memories")),
        &call(json!({"command": "pins"})),
        &call(json!({"command": "search", "query": "short tabs"})),
        "brief | tail -n +7",
        "ls",
        "--personal ls",
        "history memories/@user/style.md",
        "diff /memories/@user/style.md --at 1",
        "show @user/absent.md",
        "log @user",
        "log",
    ]);
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_rename_between_the_two_keeps_the_text_and_the_pin() {
    let ws = with_personal();
    ws.create("d/a.md", "text");
    ws.write("d/binary", b"\xff");
    ws.create("@user/taken.md", "mine");
    ws.run(&["pin", "d/a.md"]).ok();
    let pins = || ws.tool(json!({"command": "pins"})).ok();
    ws.tool(rename("/memories/d/a.md", "/memories/@user/taken.md")).refused("already exists");
    ws.tool(rename("/memories/@user", "/memories/all")).refused("itself");
    ws.tool(rename("/memories/@user/absent", "/memories/b")).refused("does not exist");

    ws.tool(by("an-agent", rename("/memories/d", "/memories/@user/e"))).ok();
    assert_eq!(
        (ws.list(""), ws.list("@user/e").len(), pins()),
        (vec![], 2, "/memories/@user/e/a.md".into())
    );
    assert_eq!(ws.history("@user/e")[0].actor, "an-agent");
    ws.tool(rename("/memories/@user/e/a.md", "/memories/back.md")).ok();
    assert_eq!(
        (ws.read("back.md"), ws.has("@user/e/a.md"), pins()),
        ("text".into(), false, "/memories/back.md".into())
    );

    // The copy cannot be made, so the original must stay.
    ws.sh("rm ~/.local/share/memmount/.memmount/store.db");
    ws.tool(rename("/memories/back.md", "/memories/@user/again.md")).error();
    assert_eq!(ws.read("back.md"), "text");
}

#[test]
fn it_starts_on_demand_without_the_environment_and_before_a_project_has_a_store() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; export XDG_DATA_HOME=~/elsewhere; memmount --personal serve
           echo Be brief. > ~/elsewhere/memmount/memories/me.md; memmount --personal pin me.md
           memmount --personal unmount");
    assert_mentions(&ws.sh(START), "| Be brief.");
    assert_eq!(ws.sh("memmount --personal unmount; ls -A"), ".git\n");
    ws.sh(&create_over_mcp("/memories/@user/new.md", "text"));
    assert_eq!(ws.sh("cat ~/elsewhere/memmount/memories/new.md"), "text");
}

#[test]
fn a_project_goes_on_without_one_that_is_locked_or_hung() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "the project's own");
    ws.sh("memmount --personal mount --backend encrypted --key-file ../key");
    let goes_on = || {
        for command in ["memmount brief", START, "memmount search own 2>&1", "memmount ls 2>&1"] {
            let said = ws.sh(command);
            assert!(said.contains("a.md") && said.matches("not available").count() == 1, "{said}");
        }
        assert_mentions(&ws.tool(view("/memories")).ok(), "a.md");
    };
    let pid = ws.sh("memmount --personal status --json | jq .pid");
    ws.sh(&format!("kill -STOP {pid}"));
    goes_on();
    // Each look at the link takes a place in the queue of the hung daemon's socket.
    ws.sh("for _ in $(seq $(($(cat /proc/sys/net/core/somaxconn) + 2))); do test -L memories/@user; done");
    goes_on();
    ws.sh(&format!("kill -CONT {pid} memmount --personal unmount; rm ../key"));
    goes_on();
    ws.tool(create("/memories/@user/b.md", "text")).refused("not available");
    ws.sh("if mkdir -p memories/@user || echo text > memories/@user; then exit 1; fi");
    assert_mentions(&ws.sh("memmount status"), "not available");
    assert_eq!(ws.list(""), ["a.md"]);
}

#[test]
fn reads_go_on_while_a_lookup_waits_to_start_it() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "text");
    ws.sh("memmount --personal serve; memmount --personal unmount");
    // The start reads the settings first. They are a FIFO here, so `exec 3>` returns once the lookup
    // has opened them, and the lookup cannot end before the script closes them.
    let read = ws.sh("config=~/.local/share/memmount/.memmount/config.toml
         mv $config ../saved; mkfifo $config
         test -L memories/@user &
         exec 3> $config; mv ../saved $config
         cat memories/a.md; kill -0 $!
         cat $config >&3; exec 3>&-; wait $!");
    assert_eq!(read, "text");
    ws.create("@user/b.md", "it has started");
}

#[test]
fn a_setting_hides_it() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("memmount --personal serve; echo mine > ~/.local/share/memmount/memories/me.md");
    assert_eq!(ws.read("@user/me.md"), "mine\n");

    ws.unmount();
    ws.configure("personal = false");
    ws.resume();
    assert!(
        !ws.has("@user") && !ws.path("@user").exists() && !ws.sh("memmount brief").contains("mine")
    );
    ws.tool(create("/memories/@user/b.md", "text")).refused("turned off");
    ws.try_sh("echo text | memmount write @user/b.md").fails(1, "is personal");
    for script in ["mkdir memories/@user", "echo text > memories/@user", "ln -s x memories/@user"] {
        ws.try_sh(script).fails(1, "not permitted");
    }
}

#[test]
fn a_real_folder_is_renamed_when_it_is_adopted_and_is_never_read_later() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("mkdir -p memories/@user; echo adopted > memories/@user/a.md");
    assert_mentions(&ws.start(&["serve"]).stderr, "renamed to /memories/former-user-1");
    assert_eq!(ws.view("former-user-1/a.md"), "adopted\n");
    ws.sh("memmount unmount; mkdir memories/@user; echo later > memories/@user/b.md; echo ours > memories/c.md");
    assert!(!ws.start(&["mount"]).stderr.contains("renamed"));
    assert_eq!(ws.list(""), ["c.md", "former-user-1"]);
    assert_mentions(&ws.sh("memmount status"), "--into @user");
    ws.sh("memmount --personal serve; memmount unmount; mv memories/@user ../mine; memmount import ../mine --into @user");
    assert_eq!((ws.view("@user/b.md"), &ws.status()["warnings"]), ("later\n".into(), &json!([])));
}

#[test]
fn an_agent_outside_any_project_uses_it_alone() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("memmount connect claude --user");
    let mut session = crate::mcp::Session::open(&ws);
    session.call("memory", create("/memories/@user/b.md", "Likes green tea.")).ok();
    for request in
        [create("/memories/a.md", "text"), rename("/memories/@user/b.md", "/memories/b.md")]
    {
        session.call("memory", request).refused("memmount mount");
    }
    session.call("memory", view("/memories/b.md")).refused("does not exist");
    ws.sh("memmount pin @user/b.md; memmount show @user/b.md");
    for (tool, request) in [
        ("memory", view("/memories")),
        ("memory", view("/memories/@user")),
        ("memory_search", json!({"query": "tea"})),
        ("memory", json!({"command": "pins"})),
    ] {
        let said = session.call(tool, request).ok();
        assert!(
            said.contains("/memories/@user/b.md") && !said.contains("/memories/b.md"),
            "{said}"
        );
    }
    assert_mentions(&ws.sh(START), "## /memories/@user/b.md");
    assert_eq!(ws.sh("memmount --personal ls --json | jq -r .[].path"), "/memories/b.md\n");
    assert_eq!(ws.sh("ls -A"), "");

    ws.sh(&format!("memmount connect claude; {}", create_over_mcp("/memories/c.md", "text")));
    assert_eq!(ws.list(""), ["c.md"]);
}

#[test]
fn the_ui_shows_it() {
    let ws = with_personal();
    ws.create("@user/first.md", "text");
    let terminal = Terminal::open(&ws, "memmount ui");
    terminal.wait_for("first.md");
    ws.create("@user/second.md", "text");
    terminal.wait_for("second.md");

    ws.sh("memmount --personal unmount");
    ws.create("@user/third.md", "text");
    ws.create("own.md", "text");
    terminal.wait_for("third.md");
}

#[test]
fn an_import_never_puts_its_folder_in_the_project() {
    let ws = with_personal();
    ws.sh("mkdir -p ../in/@user; echo mine > ../in/@user/me.md; echo ours > ../in/own.md");
    ws.try_sh("memmount import ../in").fails(1, "--into @user");
    assert!(ws.list("").is_empty());
    ws.sh("memmount import ../in/@user --into @user");
    for path in ["me.md", "@user/me.md"] {
        assert_eq!(ws.sh(&format!("memmount --personal show {path}")), "mine\n");
    }
}

#[test]
fn neither_the_mirror_nor_a_rename_covers_it() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(
        "memmount --personal serve; memmount mount --mirror AGENTS.md; echo text > memories/a.md",
    );
    ws.try_sh("mv -T memories/a.md memories/@user").fails(1, "not permitted");
    ws.try_sh("memmount sync; sed -i s,/a.md,/@user/a.md, AGENTS.md; memmount sync")
        .fails(1, "is personal");
    assert_eq!(ws.list(""), ["a.md"]);
}
