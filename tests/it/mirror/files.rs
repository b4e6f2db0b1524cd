//! The file as people, formatters and other tools leave it.

use std::path::Path;

use super::*;

with_a_mirror!(
    any_way_of_saving_gives_the_same_memories,
    prettier_changes_no_memory,
    a_mangled_conflict_pauses,
    joined_tags_delete_nothing,
    a_fence_quotes_conflict_markers,
    a_conflict_of_git_in_a_fence_is_never_taken,
    other_encodings_pause,
    a_mode_and_a_symlink_stay,
    a_save_in_progress_is_left_alone,
    an_unwritable_file_fails_no_command,
    it_can_be_imported,
);

fn any_way_of_saving_gives_the_same_memories(ws: &Workspace) {
    ws.create("a.md", "line one  \nwith CR\r\n</memories>\n");
    ws.create("b.md", "text");
    let (clean, head) = (format!("# Title\n\n{}", ws.synced()), ws.head());
    let styles: [fn(&str) -> String; 5] = [
        |page| page.replace('\n', "\r\n"),
        |page| format!("\u{feff}{page}"),
        |page| format!("\u{feff}{}", page.strip_prefix("# Title\n\n").unwrap()),
        |page| page.trim_end().to_owned(),
        |page| page.replace(">\n", "> \t\n"),
    ];
    for style in styles {
        ws.save(style(&clean));
        ws.synced();
        assert_eq!(ws.head(), head);
    }
    for (number, style) in styles[..4].iter().enumerate() {
        ws.save(&clean);
        ws.create("b.md", &format!("text {number}"));
        let expected = style(&ws.synced());
        ws.create("b.md", "text");
        ws.synced();
        ws.save(style(&clean));
        ws.create("b.md", &format!("text {number}"));
        assert_eq!(ws.synced(), expected);
    }
}

fn prettier_changes_no_memory(ws: &Workspace) {
    ws.create("a.md", "# Notes\n\n* __init__ and *this*\n\n|a|b|\n|-|-|\n\n<!-- prettier-ignore-end -->\n\n1) __last__");
    ws.create("b.md", "```py\nx=1\n```\n\n+ __item__\n");
    // As Markdown, each but the first leaves a code block open.
    for last in ["text", "Run:\n```sh\na\n\nb\n```\n", "\n~~~~ open", "\n<script>"] {
        ws.save("\n");
        ws.create("c.md", last);
        let (page, head) = (ws.synced(), ws.head());
        ws.save(format!("* __own__\n{page}\n* __text__\n"));
        ws.sh("prettier --write AGENTS.md");
        assert_eq!(ws.synced(), format!("- **own**\n{page}\n- **text**\n"));
        assert_eq!(ws.head(), head);
    }
}

fn a_mangled_conflict_pauses(ws: &Workspace) {
    let mangled = include_str!("../../fixtures/mirror/mangled-conflict.md");
    for (page, line) in
        [(mangled.to_owned(), "line 7"), (mangled.replace("<<<<<<< HEAD\n", ""), "line 12")]
    {
        ws.save(&page);
        ws.run(&["sync"]).fails(1, &format!("{line}: a git conflict marker"));
        assert_eq!((ws.page(), ws.list("").len()), (page, 0));
    }
}

fn joined_tags_delete_nothing(ws: &Workspace) {
    ws.create("a.md", "one");
    ws.create("b.md", "two");
    let (page, head) = (ws.synced(), ws.head());
    ws.save(page.replace("</memory>\n\n<memory", "</memory><memory"));
    ws.run(&["sync"]).fails(1, "line 5: a tag shares this line");
    assert_eq!(ws.head(), head);
}

fn a_fence_quotes_conflict_markers(ws: &Workspace) {
    let quote = "```\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\n```";
    for set_up in ["true", "git init -q; git add AGENTS.md; git commit -qm first"] {
        ws.create("a.md", "text");
        let page = ws.synced();
        ws.sh(set_up);
        ws.save(page.replace("\ntext\n", &format!("\n{}\n", quote.trim_end_matches('`'))));
        ws.run(&["sync"]).fails(1, "line 5: a git conflict marker");
        ws.save(page.replace("\ntext\n", &format!("\n{quote}\n")));
        assert_mentions(&ws.synced(), "\n&lt;<<<<<< HEAD\n");
        assert_eq!(ws.view("a.md"), quote);
    }
}

fn a_conflict_of_git_in_a_fence_is_never_taken(ws: &Workspace) {
    ws.create("a.md", "```\nport 1\n```");
    ws.synced();
    ws.sh("git init -q; git add AGENTS.md; git commit -qm first; memmount sync; memmount unmount
           git switch -qc topic; sed -i 's/port 1/port 2/' AGENTS.md; git commit -qam two
           git switch -q main; sed -i 's/port 1/port 3/' AGENTS.md; git commit -qam three; git tag three");
    // As with our merge driver, and as in a clone that has none.
    for driver in ["true", "rm .git/info/attributes"] {
        let pop = "git switch -q --detach main~; sed -i 's/port 1/port 4/' AGENTS.md; git stash -q
                   git switch -q main; git stash pop || true";
        let reset = format!("{pop}; git reset -q");
        let scripts = [
            "git merge topic || true",
            "git merge topic || git add AGENTS.md",
            "git merge topic || git commit -qam unresolved",
            pop,
            &reset,
        ];
        // After a reset, only the driver's labels tell.
        for script in &scripts[..if driver == "true" { 5 } else { 4 }] {
            ws.sh(&format!("git reset -q --hard three; {driver} || true; {script}"));
            ws.resume();
            ws.run(&["sync"]).fails(1, "line 5: a git conflict marker");
            assert!(!ws.view("a.md").contains("<<<"), "{script}");
            ws.unmount();
        }
    }
}

/// Kills the daemon as it writes the mirror: before the swap, and with the old file displaced.
fn a_kill_leaves_no_copy(ws: &Workspace, mirror: &Path) {
    let (secret, folder) = ("plum-7731-otter", mirror.parent().unwrap());
    let git = format!("git -C {}", folder.display());
    let start = format!("memmount serve --mirror {}", mirror.display());
    for call in ["renameat2", "unlink,unlinkat"] {
        ws.sh(&format!(
            "{git} init -q; {start}; echo {secret} | memmount write a.md; memmount sync"
        ));
        let (daemon, pid) = (ws.daemon(), ws.status()["pid"].to_string());
        let staged =
            format!("find {} .memmount/ -name '.memmount-??????.tmp' -size +0", folder.display());
        ws.sh(&format!(
            "strace -f -o /dev/null -e inject={call}:delay_enter=300ms -p {pid} &> ../strace &
             until grep -q attached ../strace; do sleep 0.01; done
             echo {call} | memmount write b.md &> /dev/null &
             until [[ $({staged} || true) ]] && {{ [[ {call} = renameat2 ]] || grep -qx {call} {}; }}
             do sleep 0.01; done
             kill -9 {pid}; wait",
            mirror.display()
        ));
        wait_until("the daemon has ended", || daemon.has_ended());
        assert_ne!(ws.sh(&staged), "");
        let seen = ws.sh(&format!("{git} status --porcelain --untracked-files=all"));
        assert!(!seen.contains("tmp"), "{seen}");

        ws.sh("memmount serve --no-mirror; memmount unmount");
        assert_eq!(ws.sh(&staged), "");
        ws.sh(&format!(
            "{start}; echo {secret} | memmount redact --text - --yes; memmount unmount"
        ));
        assert_eq!(ws.traces(secret) + &traces_in(folder, secret), "");
    }
}

#[test]
fn a_kill_leaves_no_copy_in_the_project() {
    let ws = Workspace::new(Backend::Disk);
    a_kill_leaves_no_copy(&ws, &ws.root.join("AGENTS.md"));
}

#[test]
fn a_kill_leaves_no_copy_on_another_file_system() {
    let (ws, other) = (Workspace::new(Backend::Disk), tempfile::tempdir_in("/dev/shm").unwrap());
    a_kill_leaves_no_copy(&ws, &other.path().join("AGENTS.md"));
}

#[test]
fn the_copies_of_an_older_release_are_removed() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("mkdir docs; ln -s docs/real.md AGENTS.md; touch {.,docs}/.memmount-{a1B2c3,mine}.tmp");
    ws.start(&["serve", "--mirror", "AGENTS.md"]).ok();
    let left = "find . -name '.memmount-*' | sort";
    assert_eq!(ws.sh(left), "./.memmount-mine.tmp\n./docs/.memmount-mine.tmp\n");
    // As a checkout brings back one that was committed.
    ws.sh("echo plum-7731 | tee .memmount-a1B2c3.tmp | memmount write a.md
           echo plum-7731 | memmount redact --text - --yes");
    assert_eq!(ws.traces("plum-7731"), "");
}

fn other_encodings_pause(ws: &Workspace) {
    let latin = b"# Notes\ncaf\xe9\n";
    ws.save(latin);
    ws.create("a.md", "text");
    ws.run(&["sync"]).fails(1, "line 2: this is not UTF-8");
    assert_eq!(fs::read(ws.root.join("AGENTS.md")).unwrap(), latin);
}

#[test]
fn repeated_front_matter_is_left_as_it_is() {
    let ws = Workspace::new(Backend::Disk);
    let front = "---\napplyTo: '**'\n---\n\n".repeat(60);
    let path = ws.root.join("memory.instructions.md");
    fs::write(&path, format!("{front}<memories hint=\"x\">\n{}</memories>", block("a.md", "text")))
        .unwrap();
    ws.start(&["mount", "--mirror", "memory.instructions.md"]).ok();
    ws.create("b.md", "more");
    ws.synced();
    assert!(fs::read_to_string(path).unwrap().starts_with(&format!("{front}<!-- prettier")));
    assert_eq!(ws.read("a.md"), "text");
}

fn a_mode_and_a_symlink_stay(ws: &Workspace) {
    ws.sh("mkdir docs; mv AGENTS.md docs/real.md; chmod 640 docs/real.md; ln -s docs/real.md AGENTS.md");
    ws.create("a.md", "one");
    ws.wait_for_page("one");
    assert_eq!(
        ws.sh("readlink AGENTS.md; stat -c %a docs/real.md; ls -A docs"),
        "docs/real.md\n640\nreal.md\n"
    );
    ws.sh("sed -i s/^one/two/ docs/real.md");
    ws.wait_for_memory("a.md", "two");
    ws.sh("ln docs/real.md hard.md; echo three | memmount write a.md; memmount sync; grep -x three hard.md");
}

fn a_save_in_progress_is_left_alone(ws: &Workspace) {
    use std::io::Write;
    let mut editor = fs::File::create(ws.root.join("AGENTS.md")).unwrap();
    editor.write_all(b"First half, ").unwrap();
    ws.create("a.md", "text");
    ws.run(&["sync"]).fails(1, "open for writing");
    editor.write_all(b"second half\n").unwrap();
    drop(editor);
    assert!(ws.wait_for_page("a.md").starts_with("First half, second half\n"));
}

fn an_unwritable_file_fails_no_command(ws: &Workspace) {
    ws.sh("rm AGENTS.md; mkdir AGENTS.md");
    ws.create("a.md", "text");
    wait_until("status says so", || ws.mirror_status().contains("not a file"));
    ws.sh("rmdir AGENTS.md");
    ws.wait_for_page("a.md");
}

fn it_can_be_imported(ws: &Workspace) {
    ws.create("d/a.md", "text\r\n</memory>");
    fs::write(ws.root.join("copy.md"), ws.synced()).unwrap();
    ws.run(&["import", "copy.md", "--into", "old"]).ok();
    assert_eq!(ws.read("old/d/a.md"), "text\r\n</memory>");
    ws.sh("echo plain > plain.md");
    ws.run(&["import", "plain.md"]).ok();
    assert_eq!(ws.read("plain.md"), "plain\n");
}

#[test]
fn two_workspaces_never_share_one_file() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("mkdir ../other; ln -s ~/AGENTS.md .; ln -s ~/AGENTS.md ../other");
    ws.start(&["serve", "--mirror", "AGENTS.md"]).ok();
    ws.create("a.md", "first project");
    ws.unmount();
    let other = "cd ../other; trap 'memmount unmount' EXIT; memmount serve --mirror AGENTS.md
                 echo second > memories/a.md; memmount sync";
    ws.try_sh(other).fails(1, "is the mirror of the workspace");
    assert_mentions(&ws.synced(), "first project");

    ws.unmount();
    ws.start(&["serve", "--no-mirror"]).ok();
    ws.sh(other);
    assert_mentions(&ws.page(), "second");
}
