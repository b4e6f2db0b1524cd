//! `memmount doctor` finds each fault, and its remedy works.

use crate::support::*;

/// The subjects that have this mark, and all that it printed.
fn marked(output: &Output, mark: &str) -> Vec<String> {
    let rows = output.stdout.lines().filter_map(|line| line.strip_prefix(mark));
    rows.map(|row| row.trim().split("  ").next().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_fault(output: Output, subject: &str, words: &[&str]) {
    output.fails(1, "found 1 fault");
    assert_eq!(marked(&output, "FAULT"), [subject]);
    words.iter().for_each(|word| assert_mentions(&output.stdout, word));
}

#[test]
fn a_healthy_machine_passes_and_nothing_is_created() {
    let ws = Workspace::new(Backend::Disk);
    let output = ws.run(&["doctor"]);
    assert_eq!(marked(&output, "ok"), ["FUSE", "fusermount3", "config", "mount", "mirror"]);
    // Any further notes are on agents that this machine has.
    assert_eq!((&*marked(&output, "note")[0], output.code), ("keyring", Some(0)));
    assert_eq!(ws.sh("ls -A"), "");
}

#[test]
fn a_mistyped_setting_is_named_with_its_line() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("memmount unmount; echo 'mirorr = \"AGENTS.md\"' >> .memmount/config.toml");
    assert_fault(ws.run(&["doctor"]), "config", &["line 2", "`mirorr`", "`mirror`"]);
    ws.sh("sed -i '$c protect = [\"a[\"]' .memmount/config.toml");
    assert_fault(ws.run(&["doctor"]), "config", &["protect", "a["]);
    ws.sh("sed -i '$d' .memmount/config.toml; chmod 755 .memmount");
    assert_fault(ws.run(&["doctor"]), "config", &["chmod 700"]);
}

#[test]
fn missing_fuse_is_a_fault_unless_the_workspace_only_serves() {
    let ws = Workspace::new(Backend::Disk);
    let hide = "mount -t tmpfs none /dev; touch /dev/null";
    let output = ws.sh_in_namespace(&format!("{hide}; memmount doctor"));
    assert_fault(output, "FUSE", &["modprobe fuse", "memmount serve"]);
    ws.sh("memmount serve; memmount stop");
    ws.sh_in_namespace(&format!("{hide}; memmount doctor")).ok();
    let without_helper = ws.try_sh("binary=$(command -v memmount); PATH=/none $binary doctor");
    assert_mentions(&without_helper.ok(), "apt install fuse3");
}

#[test]
fn a_dead_mount_is_found_also_behind_a_symlink() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("mkdir 'real place'; ln -s 'real place/' memories");
    ws.resume();
    // The guardian first, or it would clean up.
    ws.sh(&format!("kill -9 $(cat /proc/{0}/task/{0}/children)", ws.status()["pid"]));
    let daemon = ws.daemon();
    daemon.signal(Signal::KILL);
    wait_until("the daemon has ended", || daemon.has_ended());
    let remedy = format!("fusermount3 -uz '{}/real place'", ws.root.display());
    assert_fault(ws.run(&["doctor"]), "mount", &["dead mount", &remedy]);
    ws.sh(&format!("cd /; {remedy}; cd -; memmount doctor"));
}

#[test]
fn a_mount_is_really_tried_and_leaves_all_as_it_was() {
    let ws = Workspace::new(Backend::Encrypted);
    ws.start(&["mount", "deep/er/memories"]).ok();
    ws.unmount();
    let listing = || ws.sh("find . -path ./.memmount -prune -o -printf '%p %m\\n'");
    for change in ["true", "rm -r deep"] {
        ws.sh(change);
        let before = listing();
        assert_mentions(&ws.sh("memmount doctor"), "a trial mount works");
        let refused = ws.sh_in_namespace("setpriv --bounding-set -sys_admin memmount doctor");
        assert_fault(refused, "mount", &["cannot mount", "--cap-add SYS_ADMIN"]);
        assert_eq!((listing(), ws.is_mounted()), (before, false));
    }
}

#[test]
fn a_broken_mirror_is_found_whether_the_daemon_runs_or_not() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["mount", "--mirror", "AGENTS.md"]).ok();
    ws.create("a.md", "text");
    ws.sh("memmount sync; memmount doctor; sed -i '/^<.memory>/d' AGENTS.md; ! memmount sync");
    assert_fault(ws.run(&["doctor"]), "mirror", &["paused", "AGENTS.md", "line"]);
    ws.unmount();
    assert_fault(ws.run(&["doctor"]), "mirror", &["AGENTS.md", "line"]);
}

#[test]
fn a_lost_key_file_and_a_missing_server_are_found() {
    let ws = Workspace::mounted(Backend::SealedPostgres);
    ws.sh("memmount doctor; memmount unmount");
    let unset = ws.try_sh("MEMMOUNT_POSTGRES_URL= memmount doctor");
    assert_fault(unset, "PostgreSQL", &["is not set"]);
    assert_fault(ws.try_sh("rm ../key; memmount doctor"), "key file", &["--key-file"]);
}

#[test]
fn each_agent_is_said_to_be_connected_or_what_it_lacks() {
    let ws = Workspace::new(Backend::Disk);
    let agents = |script: &str| {
        let said = ws.sh(&format!("{{ {script}; }} >&2; {}", crate::connect::alone("doctor")));
        let rows = said.lines().skip_while(|line| !line.contains(" mirror ")).skip(1);
        Vec::from_iter(rows.flat_map(str::split_whitespace)).join(" ")
    };
    assert_eq!(agents("true"), "");
    assert_eq!(
        agents("mkdir ~/.codex"),
        "note Codex it is not connected Run `memmount connect codex`."
    );
    assert_eq!(
        agents("memmount connect codex --user; memmount connect claude --mcp-only"),
        "note Claude Code it is connected in this project, but lacks loading at the start, approval \
         of the memory tools, the hook and the tool hook Run `memmount connect claude`. \
         ok Codex it is connected for all your projects"
    );
    assert_mentions(
        &agents("memmount connect claude --user"),
        "but lacks loading at the start Run",
    );
    assert_mentions(&agents("memmount connect claude"), "ok Claude Code it is connected in this");
    let moved = agents("sed -i 's|: \"memmount\"|: \"/gone/memmount\"|' .mcp.json");
    assert_mentions(&moved, "runs /gone/memmount, which is not found");
    assert_mentions(&agents("echo { > .mcp.json"), "note Claude Code .mcp.json cannot be read");
}
