//! The disk backend's plain files, which are a way in like any other.

use std::fs;

use crate::support::*;

#[test]
fn they_match_the_mount_after_unmount() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("old/a.md", "a");
    ws.create("gone/b.md", "b");
    ws.tool(rename("/memories/old", "/memories/new")).ok();
    ws.tool(delete("/memories/gone")).ok();
    ws.sh("cd memories; echo c > c; chmod 750 c; mkdir empty; ln -s c link; echo d > c~");
    let describe =
        "find memories -mindepth 1 -printf '%p %y %m %l\\n' | sort; grep -r . memories | sort";
    let mounted = ws.sh(describe);
    ws.unmount();
    assert_eq!(ws.sh(describe), mounted);
}

#[test]
fn an_existing_folder_is_adopted_in_place() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("mkdir -p .vscode/memory/d; cd .vscode/memory
           echo text > d/a.md; chmod 640 d/a.md; touch -d @1000000000 d/a.md; echo short > d/a.md.tldr");
    ws.start(&["mount", ".vscode/memory"]).ok();
    assert_eq!(ws.view("d/a.md"), "text\n");
    assert_eq!(ws.actions("d/a.md"), ["create via folder"]);
    assert_eq!(
        ws.sh("cd .vscode/memory/d; stat -c '%a %Y' a.md; cat a.md.tldr"),
        "640 1000000000\nshort\n"
    );
    assert!(!ws.run(&["history", "d/a.md.tldr", "--json"]).stdout.contains("change"));
}

#[test]
fn adoption_names_the_files_that_it_would_hide() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(
        "mkdir memories; cd memories; echo text > a.md; truncate -s 65M huge; touch $'odd\\tname'",
    );
    let output = ws.start(&["mount"]);
    output.fails(1, "huge");
    output.fails(1, "odd");
    assert!(!ws.is_mounted());
    assert_eq!(ws.list(""), ["a.md", "huge", "odd\tname"]);
}

#[test]
fn edits_made_while_stopped_become_versions() {
    let ws = Workspace::mounted(Backend::Disk);
    for name in ["edited", "reverted", "emptied", "deleted", "untouched"] {
        ws.create(name, "one");
        ws.create(name, "two");
    }
    ws.unmount();
    // After a clean stop nothing lags, so even an earlier or empty text is an edit.
    ws.sh("cd memories; printf new > edited; printf one > reverted; : > emptied; rm deleted
           mkdir d; printf new > d/added");
    ws.resume();

    for (name, text) in [("edited", "new"), ("reverted", "one"), ("emptied", "")] {
        assert_eq!(ws.texts(name), [text, "two", "one"]);
        assert_eq!(ws.actions(name)[0], "edit via folder");
    }
    assert_eq!(ws.actions("deleted")[0], "delete via folder");
    assert_eq!(ws.actions("d/added"), ["create via folder"]);
    assert_eq!(ws.history("untouched").len(), 2);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_noticed() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "one");
    ws.unmount();
    ws.sh("touch -r memories/a.md stamp; printf two > memories/a.md; touch -r stamp memories/a.md");
    ws.resume();
    assert_eq!(ws.view("a.md"), "two");
}

#[test]
fn under_serve_they_work_both_ways() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["serve"]).ok();
    assert_works_both_ways(&ws, "memories");
}

#[test]
fn in_a_separate_folder_they_work_both_ways() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["mount", "--store", "plain"]).ok();
    assert_works_both_ways(&ws, "plain");
    assert_eq!(ws.list(""), ["new"]);
    assert_eq!(ws.read("new/deep/b.md"), "b\n");
}

fn assert_works_both_ways(ws: &Workspace, folder: &str) {
    let plain = ws.root.join(folder).join("a.md");
    ws.create("a.md", "one\n");
    wait_until("it is written out", || fs::read(&plain).is_ok_and(|bytes| bytes == b"one\n"));

    ws.sh(&format!("sed -i s/one/two/ {folder}/a.md"));
    wait_until("the edit is read", || ws.view("a.md") == "two\n");
    assert_eq!(ws.actions("a.md"), ["edit via folder", "create via tool"]);

    ws.sh(&format!("cd {folder}; mkdir -p new/deep; echo b > new/deep/b.md; rm a.md"));
    wait_until("the new file is read", || {
        ws.has("new/deep/b.md") && ws.view("new/deep/b.md") == "b\n"
    });
    wait_until("the removal is read", || !ws.has("a.md"));
}

#[test]
fn bytes_not_yet_read_are_never_overwritten() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["serve"]).ok();
    let names = ["a.md", "b.md", "c.md", "d.md"];
    for name in names {
        ws.create(name, "start\n");
        wait_until("it is written out", || ws.path(name).exists());
        ws.write(name, "person\n");
        ws.create(name, "agent\n");
    }
    ws.unmount();
    ws.resume();
    for name in names {
        let texts = ws.texts(name).concat();
        assert_mentions(&texts, "person");
        assert_mentions(&texts, "agent");
    }
}

#[test]
fn no_symlink_leads_out_of_the_folder() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("mkdir outside; printf private > outside/a.md");
    ws.start(&["serve"]).ok();
    ws.create("d/a.md", "one");
    wait_until("it is written out", || ws.path("d/a.md").exists());
    ws.sh("rm -r memories/d; ln -s ../outside memories/d");
    // Either reply is right, depending on whether the daemon has seen the link yet.
    let _ = ws.tool(create("/memories/d/a.md", "two"));
    ws.unmount();
    ws.resume();
    assert_eq!(ws.sh("cat outside/*"), "private");
    assert!(!ws.texts("d/a.md").contains(&"private".into()));
}

#[test]
fn lag_after_a_crash_is_mended_and_an_edit_is_kept() {
    let ws = Workspace::mounted(Backend::Disk);
    let daemon = ws.daemon();
    for name in ["missing", "empty", "earlier", "edited"] {
        ws.create(name, "one");
        ws.create(name, "two");
    }
    ws.crash(&daemon);
    // What a power cut can leave of files that were never synced.
    ws.sh("cd memories; rm -f missing; : > empty; printf one > earlier; printf new > edited");
    ws.resume();
    assert_eq!(ws.texts("edited"), ["new", "two", "one"]);
    for name in ["missing", "empty", "earlier"] {
        assert_eq!(ws.texts(name), ["two", "one"], "{name}");
    }
    ws.unmount();
    assert_eq!(ws.sh("cd memories; cat missing empty earlier"), "twotwotwo");
}

#[test]
fn a_missing_folder_is_refused_and_a_fresh_one_is_refilled() {
    for folder in ["memories", "plain"] {
        let ws = Workspace::new(Backend::Disk);
        ws.start(&["mount", "--store", folder]).ok();
        ws.create("d/a.md", "text");
        ws.unmount();
        fs::remove_dir_all(ws.root.join(folder)).unwrap();
        ws.run(&["mount"]).fails(1, folder);

        fs::create_dir(ws.root.join(folder)).unwrap();
        ws.resume();
        assert_eq!(ws.actions("d/a.md"), ["create via tool"]);
        ws.unmount();
        assert_eq!(ws.sh(&format!("cat {folder}/d/a.md")), "text");
    }
}

#[test]
fn they_are_a_complete_store_without_the_journal() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("d/a.md", "one");
    ws.create("d/a.md", "two");
    ws.unmount();
    ws.sh("rm -r .memmount");
    ws.resume();
    assert_eq!(ws.texts("d/a.md"), ["two"]);
}

#[test]
fn edits_whose_events_overflow_the_queue_are_found() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["serve", "--mirror", "AGENTS.md"]).ok();
    ws.create("a.md", "old\n");
    ws.run(&["sync"]).ok();
    let queue = std::fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    let daemon = ws.daemon();
    daemon.signal(Signal::STOP);
    // Two names in turn, since equal events in a row are merged.
    for number in 0..queue.trim().parse::<usize>().unwrap() {
        for folder in [ws.path(""), ws.root.clone()] {
            let path = folder.join(format!("{}~", number % 2));
            std::fs::File::options().append(true).create(true).open(path).unwrap();
        }
    }
    ws.write("b.md", "unannounced");
    ws.sh("sed -i s/^old$/new/ AGENTS.md");
    daemon.signal(Signal::CONT);
    wait_until("both are read", || ws.has("b.md") && ws.view("a.md") == "new\n");
}
