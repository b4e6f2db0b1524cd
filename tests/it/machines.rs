//! Machines that are not like the developer's. What needs a second kernel is in
//! `scripts/test-as-user`.

use std::fs;

use crate::support::*;

#[test]
fn the_mount_has_no_noatime_and_reading_changes_nothing() {
    let ws = Workspace::mounted(Backend::Disk);
    let options = ws.sh("grep \" $PWD/memories \" /proc/mounts");
    assert!(!options.contains("noatime"), "{options}");
    ws.sh("mkdir memories/d; echo text > memories/d/a.md; ln -s d/a.md memories/link
           touch -had 2001-01-01 memories/{d,d/a.md,link}");
    let state = || ws.sh("stat -c '%x %y %z' memories/{d,d/a.md,link}; memmount log");
    let before = state();
    ws.sh("cat memories/link; ls -lR memories; grep -r text memories");
    assert_eq!(state(), before);
}

#[test]
fn a_start_without_a_mount_says_why() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.unmount();
    let status = ws.sh_in_namespace(
        "setpriv --bounding-set -sys_admin memmount ls; memmount status; memmount stop",
    );
    let status = status.ok();
    assert_mentions(&status, "not mounted: cannot mount");
    assert_mentions(&status, "--cap-add SYS_ADMIN");
    ws.start(&["serve"]).ok();
    assert_eq!(ws.status()["warnings"], json!([]));
}

#[test]
fn a_mount_is_removed_after_its_symlink_has_gone() {
    let ws = Workspace::new(Backend::Memory);
    let mount_and_unlink = || {
        ws.sh("mkdir -p ../real; ln -s ../real memories");
        ws.start(&["mount"]).ok();
        ws.sh("rm memories");
        assert!(ws.is_mounted());
    };
    mount_and_unlink();
    ws.unmount();
    assert!(!ws.is_mounted());
    mount_and_unlink();
    ws.crash(&ws.daemon());
}

#[test]
fn a_disk_without_sockets_is_refused_with_a_remedy_that_works() {
    // Our own mount is such a disk.
    let ws = Workspace::mounted(Backend::Memory);
    ws.sh("mkdir 'memories/my app'");
    let serve = || ws.run(&["-C", "memories/my app", "serve"]);
    serve().fails(1, "no socket can be made");
    assert_eq!(ws.sh("ls -A 'memories/my app'"), "");

    ws.sh("mkdir -m 700 'memories/my app/.memmount'");
    let refusal = serve().stderr;
    let remedy = refusal.lines().find(|line| line.contains("mkdir -p")).expect(&refusal);
    let (request, command) = (create("/memories/a.md", "text"), "memmount -C ~/memmount/my*");
    ws.sh(&format!("{remedy}; {command} call '{request}'; {command} stop"));
    assert_eq!(ws.read("my app/memories/a.md"), "text");
}

#[test]
fn at_an_inotify_limit_edits_are_seen_and_the_limit_is_named() {
    for (limit, other) in [("watches", "instances"), ("instances", "watches")] {
        let ws = Workspace::new(Backend::Disk);
        // This is the namespace's own limit.
        let said = ws.sh_in_namespace(&format!(
            "echo 0 > /proc/sys/user/max_inotify_{limit}
             memmount serve --mirror AGENTS.md 2>&1; echo first > memories/a.md; memmount show a.md
             memmount sync; sed -i s/first/second/ AGENTS.md
             until grep -q second memories/a.md; do sleep 0.1; done
             memmount status; memmount stop"
        ));
        let said = said.ok();
        assert_mentions(&said, "first\n");
        assert_mentions(&said, "cannot watch memories");
        let is_named = |it| said.contains(&format!("fs.inotify.max_user_{it}"));
        // `notify` has words of its own.
        assert!(cfg!(feature = "portable") || (is_named(limit) && !is_named(other)), "{said}");
    }
}

#[test]
fn a_server_whose_binary_was_replaced_starts_a_daemon() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(
        "git init -q; memmount mount --mirror AGENTS.md; memmount sync; git add AGENTS.md
           git commit -qm first; memmount unmount; git config --remove-section merge.memmount || :",
    );
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let call = json!({"name": "memory", "arguments": create("/memories/a.md", "text")});
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call});
    let reply = ws.sh(&format!(
        r#"cp "$(command -v memmount)" ../installed; coproc ../installed mcp
           echo '{hello}' >&"${{COPROC[1]}}"; read -r <&"${{COPROC[0]}}"
           memmount unmount || :; cp ../installed ../new; mv ../new ../installed
           printf '%s\n' '{ready}' '{call}' >&"${{COPROC[1]}}"; head -n 1 <&"${{COPROC[0]}}""#
    ));
    assert_mentions(&reply, "File created successfully");
    let name = if cfg!(feature = "portable") { "installed\n" } else { "memmount\n" };
    assert_eq!(ws.sh(&format!("cat /proc/{}/comm", ws.status()["pid"])), name);
    assert_mentions(&ws.sh("memmount sync; git config merge.memmount.driver"), "/installed' merge");
}

#[test]
fn the_mirror_waits_for_a_cherry_pick_in_a_reftable_repository() {
    let ws = Workspace::new(Backend::Disk);
    // git has reftable from 2.45. An older one can only show that the same holds without it.
    let has_reftable = ws.try_sh("git init -h").stdout.contains("ref-format");
    if !has_reftable {
        ws.execute("git", &["init", "-q", "--ref-format=reftable"]).fails(129, "unknown option");
        eprintln!("this git has no reftable, so the test runs with refs in files");
    }
    ws.sh(if has_reftable { "git init -q --ref-format=reftable" } else { "git init -q" });
    ws.start(&["mount", "--mirror", "AGENTS.md"]).ok();
    ws.create("a.md", "first\n");
    ws.sh("memmount sync; echo base > code; git add code AGENTS.md; git commit -qm base
           git checkout -qb other; echo theirs > code; git commit -qam theirs
           git checkout -q main; echo ours > code; git commit -qam ours
           memmount sync; ! git cherry-pick other");
    assert_eq!(ws.root.join(".git/CHERRY_PICK_HEAD").exists(), !has_reftable);

    let page = || fs::read_to_string(ws.root.join("AGENTS.md")).unwrap_or_default();
    let before = page();
    ws.create("b.md", "meanwhile\n");
    ws.sh("memmount sync || :");
    assert_eq!(page(), before);
    ws.sh("git cherry-pick --abort");
    wait_until("the mirror has caught up", || page().contains("meanwhile"));
}
