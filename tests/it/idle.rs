//! A daemon that nobody uses stops by itself, unless that would lose or hide something.

use std::time::Duration;

use crate::support::*;

/// A workspace whose daemon has started by itself, and stops after a second.
fn started(backend: Backend) -> Workspace {
    let ws = Workspace::mounted(backend);
    ws.unmount();
    ws.configure("idle_seconds = 1");
    ws.run(&["start"]).ok();
    ws
}

/// Asking for the status must not keep it.
fn wait_for_stop(ws: &Workspace) {
    wait_until("it has stopped", || ws.run(&["status"]).code == Some(3) && ws.daemons().is_empty());
}

/// A daemon that has started later and has stopped shows that the time has passed.
#[track_caller]
fn assert_stay(daemons: &[&Workspace]) {
    for _ in 0..2 {
        wait_for_stop(&started(Backend::Disk));
    }
    for (number, ws) in daemons.iter().enumerate() {
        assert_eq!(ws.status()["running"], true, "daemon {number}");
    }
}

#[test]
fn it_stops_leaves_the_files_and_the_next_call_starts_it() {
    let ws = started(Backend::Disk);
    ws.sh("echo one | memmount write a.md; timeout 0.2 memmount log --follow || true");
    let _unused = ws.client();
    wait_for_stop(&ws);
    assert!(!ws.is_mounted());
    assert_eq!(ws.sh("echo two >> memories/a.md; memmount show a.md"), "one\ntwo\n");
}

#[test]
fn it_stays_if_it_was_asked_for_or_is_in_use_or_would_hide_something() {
    let typed = started(Backend::Disk);
    typed.sh("memmount unmount; memmount mount");
    let typed_later = started(Backend::Disk);
    typed_later.sh("memmount mount");
    let migrated = Workspace::mounted(Backend::Disk);
    migrated.sh("export MEMMOUNT_PASSPHRASE='correct horse battery'
        echo 'idle_seconds = 1' >> .memmount/config.toml; head -c 32 /dev/urandom > ../key; chmod 600 ../key
        memmount unmount; memmount serve; memmount migrate --to encrypted --key-file ../key");
    assert_eq!(migrated.status()["asked_for"], true);
    let never = Workspace::mounted(Backend::Disk);
    never.sh("memmount unmount; echo 'idle_seconds = 0' >> .memmount/config.toml; memmount start");
    let (in_ram, without_files) = (started(Backend::Memory), started(Backend::Encrypted));
    let locked = Workspace::new(Backend::Disk);
    locked.sh("export MEMMOUNT_PASSPHRASE='correct horse battery'; memmount serve --backend encrypted; memmount unmount
        echo 'idle_seconds = 1' >> .memmount/config.toml; memmount start");
    let unpushed = started(Backend::Disk);
    unpushed.sh("git init -q --bare ../r.git; memmount remote add ../r.git; mv ../r.git ../away; echo 1 | memmount write a.md");
    let open = started(Backend::Disk);
    open.sh("echo 1 | memmount write a.md");
    let file = std::fs::File::open(open.path("a.md")).unwrap();
    let socket_made = || open.sh("stat -c %.9Y .memmount/control.sock");
    let before = socket_made();
    assert_stay(&[
        &typed,
        &typed_later,
        &never,
        &in_ram,
        &without_files,
        &locked,
        &unpushed,
        &open,
    ]);
    assert_eq!(socket_made(), before, "its sockets were gone for a moment");
    drop(file);
    wait_for_stop(&open);
}

#[test]
fn a_tool_hook_starts_it_again_and_the_conversation_goes_on() {
    let ws = started(Backend::Disk);
    ws.sh("memmount --personal serve; memmount --personal unmount
        echo 'idle_seconds = 1' >> ~/.local/share/memmount/.memmount/config.toml
        printf -- '---\\ncommands: [make]\\n---\\nOne' | memmount write a.md
        printf -- '---\\ncommands: [ninja]\\n---\\nTwo' | memmount write @user/b.md");
    let declines = |command: &str| {
        let input = json!({"command": command});
        let event = json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": input});
        ws.sh(&format!("memmount hook <<< '{event}'")).contains("deny")
    };
    assert!(declines("make"));
    wait_for_stop(&ws);
    wait_until("the personal note comes", || declines("ninja"));
    assert!(!declines("make"));
    wait_for_stop(&ws);
    assert_mentions(&ws.sh("memmount status --json || true"), "\"idle\":true");
    ws.run(&["unmount"]).ok();
    assert!(!declines("make") && ws.daemons().is_empty());
}

#[test]
fn writes_that_race_the_stop_are_all_kept() {
    std::thread::scope(|scope| {
        for door in 0..4 {
            scope.spawn(move || {
                let ws = started(Backend::Disk);
                for number in 0..8 {
                    // Around the moment of the stop.
                    std::thread::sleep(Duration::from_micros(fastrand::u64(985_000..1_010_000)));
                    let (name, path) = (format!("{number}.md"), format!("/memories/{number}.md"));
                    ws.sh(&match door {
                        0 => format!("printf text | memmount write {name}"),
                        1 => format!("memmount call '{}'", create(&path, "text")),
                        2 => crate::worktrees::create_over_mcp(&path, "text"),
                        _ => format!("printf text > memories/{name}; memmount ls"),
                    });
                }
                assert_eq!(
                    ws.sh("for n in {0..7}; do memmount show $n.md; done"),
                    "text".repeat(8)
                );
            });
        }
    });
}

#[test]
fn it_has_one_inotify_instance_and_few_threads() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; memmount mount --mirror AGENTS.md; echo 1 > memories/a.md; memmount sync");
    let process = format!("/proc/{}", ws.status()["pid"]);
    // A descriptor may close between the listing and the look at it.
    assert_eq!(ws.sh(&format!("(ls -l {process}/fd || true) | grep -c inotify")), "1\n");
    wait_until("threads have ended", || {
        std::fs::read_dir(format!("{process}/task")).unwrap().count() <= 10
    });
}

#[test]
fn a_daemon_that_stays_gives_the_model_back() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.run(&["model", "install", fetched_model()]).ok();
    ws.restart_with("idle_seconds = 2");
    ws.create("food.md", "The user is vegetarian, and allergic to peanuts.");
    let statm = format!("/proc/{}/statm", ws.status()["pid"]);
    let megabytes =
        || ws.sh(&format!("cut -d' ' -f2 {statm}")).trim().parse::<u64>().unwrap() / 256;
    for _ in 0..2 {
        assert_mentions(&ws.run(&["search", "what can they eat"]).ok(), "food.md");
        let loaded = megabytes();
        wait_until("the RAM is back", || megabytes() + 20 < loaded);
    }
}

#[test]
fn call_goes_on_after_a_pause_in_which_it_has_stopped() {
    let ws = started(Backend::Disk);
    let (first, second) = (create("/memories/a.md", "a"), create("/memories/b.md", "b"));
    ws.sh(&format!(
        "(echo '{first}'; until [ -e .memmount/idle ] && ! memmount status >&2; do sleep 0.1; done
          sleep 0.2; echo '{second}') | memmount call"
    ));
    assert_eq!(ws.sh("memmount show a.md; memmount show b.md"), "ab");
}

#[test]
fn a_daemon_keeps_no_file_of_the_shell_that_started_it() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("memmount unmount; memmount ls 3> ../held");
    for daemon in ws.daemons() {
        assert!(!ws.sh(&format!("ls -l /proc/{daemon}/fd")).contains("/held"));
    }
    assert!(!ws.daemons().is_empty());
}
