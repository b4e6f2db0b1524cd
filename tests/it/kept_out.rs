//! The memories are not the project's files, unless they are tracked.

use std::fs;

use crate::support::*;

on_every_backend!(no_git_command_takes_or_commits_a_memory);

const INIT: &str = "git init -q; echo 0 > code; git add code; git commit -qm first";
const OUR_COMMENT: &str = "# memmount: remove the next line with `memmount mount --tracked`";

fn started(before: &str, args: &[&str]) -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(before);
    ws.start(args).ok();
    ws
}

/// What `git add -A` would add.
fn untracked(ws: &Workspace) -> String {
    ws.sh("git ls-files -zo --exclude-standard :/ | xargs -0r")
}

fn wait_for_exclusion(ws: &Workspace) {
    wait_until("git ignores them", || untracked(ws).is_empty());
}

/// Each memory as `name:line`.
fn memories(ws: &Workspace) -> String {
    ws.sh("rm -rf ../out; memmount export --to ../out >&2; cd ../out; grep -r '' | sort | xargs")
}

fn no_git_command_takes_or_commits_a_memory(ws: &Workspace) {
    crate::git::init_project(ws);
    ws.create("a.md", "one\n");
    ws.create("d/b.md", "two\n");
    let head = ws.head();
    ws.sh("git switch -qc fix; echo 1 > code; git add -A; git commit -qm fix; git switch -q main
           touch junk; git stash -u; git stash -a; git reset --hard; git clean -fdX; git clean -fdx");
    assert_eq!(
        ws.sh("git rev-list --all --reflog --objects | cut -sd' ' -f2 | sort -u | xargs"),
        "code junk\n"
    );
    assert_eq!((ws.head(), ws.read("d/b.md")), (head, "two\n".into()));
}

#[test]
fn cleaning_ignored_files_takes_no_memory_from_the_plain_files() {
    for args in [&["serve"][..], &["mount", "--store", "plain"], &["serve", "deep/er/notes"]] {
        let ws = started(INIT, args);
        ws.create("a.md", "one\n");
        ws.create("d/b.md", "two\n");
        for clean in ["git clean -fdX", "git clean -fX", "git clean -fdx", "git stash -a"] {
            ws.create("a.md", &format!("{clean}\n"));
            assert_eq!(untracked(&ws), "");
            ws.sh(clean);
            assert_eq!(memories(&ws), format!("a.md:{clean} d/b.md:two\n"), "{args:?}");
        }
    }
}

#[test]
fn a_later_git_init_is_followed_also_above_the_workspace() {
    for top in [".", ".."] {
        let mut ws = Workspace::new(Backend::Disk);
        ws.move_to("top/project");
        ws.start(&["serve"]).ok();
        ws.create("a.md", "one\n");
        ws.sh(&format!("git init -q {top}"));
        wait_for_exclusion(&ws);
    }
}

#[test]
fn only_the_folder_itself_is_excluded_wherever_it_is() {
    for (dir, other) in [
        ("memories", "../memories"),
        ("memories", "src/memories"),
        ("../shared notes ", "../shared notes"),
        ("[ab]*?", "axy"),
        ("#!a\\b{c,d}", "#!abc"),
    ] {
        let mut ws = Workspace::new(Backend::Disk);
        ws.move_to("top/a [sub]folder");
        ws.sh(&format!("git init -q ..; mkdir -p '{other}'; touch '{other}/code'"));
        ws.start(&["serve", dir]).ok();
        ws.create("a.md", "one\n");
        assert_eq!(untracked(&ws), format!("{other}/code\n"), "{dir}");
    }
}

#[test]
fn the_list_of_a_jj_repository_without_git_is_written() {
    let store = ".jj/repo/store";
    let as_jj_makes_it = format!("git init -q --bare {store}/git; printf git > {store}/git_target");
    let ws = started(&as_jj_makes_it, &["serve"]);
    ws.create("a.md", "one\n");
    let others =
        format!("git --git-dir {store}/git --work-tree . ls-files -ox .jj --exclude-standard");
    assert_eq!(ws.sh(&others), "");
}

#[test]
fn the_exclusion_follows_a_link_and_a_move() {
    let mut ws = Workspace::new(Backend::Disk);
    ws.move_to("top/old");
    ws.sh("git init -q ..; mkdir real; ln -s real memories; git add memories");
    ws.start(&["serve"]).ok();
    ws.create("a.md", "one\n");
    assert_eq!(untracked(&ws), "");
    ws.move_to("top/new");
    wait_until("git ignores them", || untracked(&ws) == "memories\n");
}

#[test]
fn tracking_is_turned_on_and_off_and_the_users_lines_stay() {
    for own in ["*.log\r\n/build/\r\n", "*.log"] {
        let ws = Workspace::new(Backend::Disk);
        ws.sh(INIT);
        let list = ws.root.join(".git/info/exclude");
        fs::write(&list, own).unwrap();
        ws.sh("touch a.log; memmount mount; echo one > memories/a.md");
        assert_eq!(untracked(&ws), "");
        let first = fs::read_to_string(&list).unwrap();
        assert!(first.starts_with(own));
        ws.sh("memmount unmount; memmount mount");
        assert_eq!(fs::read_to_string(&list).unwrap(), first);

        ws.sh(
            "memmount unmount; sed -i 's/\\r*$/\\r/' .git/info/exclude; memmount mount --tracked",
        );
        assert!(!fs::read_to_string(&list).unwrap().contains(OUR_COMMENT));
        ws.sh("memmount unmount; memmount serve");
        assert_eq!(untracked(&ws), "memories/a.md\n");
        ws.sh("memmount unmount; memmount serve --no-tracked");
        assert_eq!(untracked(&ws), "");
    }
}

#[test]
fn a_rule_of_the_users_stays_and_is_pointed_out() {
    let ws = started(&format!("{INIT}; echo /memories/ > .git/info/exclude"), &["serve"]);
    assert_mentions(&ws.sh("memmount stop; memmount serve --tracked 2>&1"), "git ignore memories");
    assert_eq!(ws.sh("cat .git/info/exclude"), "/memories/\n.memmount/\n");
    let said = ws.sh("memmount stop; echo '!*/' > .gitignore; memmount serve --no-tracked 2>&1");
    assert_mentions(&said, "lets git add the memories");
}

#[test]
fn an_encrypted_store_stays_out_also_when_tracked() {
    let ws = Workspace::new(Backend::Encrypted);
    ws.sh(INIT);
    assert_mentions(&ws.start(&["mount", "--tracked"]).stderr, "stays out of git");
    ws.create("a.md", "one\n");
    assert_eq!(untracked(&ws), "");
    ws.run(&["migrate", "--to", "disk"]).ok();
    assert_eq!(untracked(&ws), "memories/a.md\n");
}

#[test]
fn a_former_folder_stays_out_while_it_has_files() {
    let ws = started(INIT, &["mount"]);
    ws.create("a.md", "one\n");
    ws.sh("memmount unmount; memmount mount notes; memmount unmount; memmount mount");
    assert_eq!(ws.sh("cat memories/a.md notes/a.md"), "one\none\n");
    assert_eq!(untracked(&ws), "");
    ws.sh(
        "memmount unmount; rm -r memories; memmount mount; mkdir memories; touch memories/app.py",
    );
    assert_eq!(untracked(&ws), "memories/app.py\n");
}

#[test]
fn a_source_folder_at_an_unused_mount_point_is_not_hidden() {
    let source = format!("{INIT}; mkdir memories; touch memories/app.py");
    let ws = started(&source, &["serve", "--store", "plain"]);
    ws.create("a.md", "one\n");
    assert_eq!(untracked(&ws), "memories/app.py\n");
}

#[test]
fn a_workspace_of_the_last_release_is_kept_out_unless_git_tracks_it() {
    for (commit, expected) in [("", ""), ("git add -A; git commit -qm notes", "memories/b.md\n")] {
        let ws = started(INIT, &["mount"]);
        ws.create("a.md", "one\n");
        ws.sh(&format!(
            "memmount unmount; rm .memmount/git.json; echo .memmount/ > .git/info/exclude
             {commit}\nmemmount ls"
        ));
        ws.create("b.md", "two\n");
        assert_eq!(untracked(&ws), expected);
    }
}

#[test]
fn a_clone_tracks_its_memories_until_a_commit_ends_that() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(&format!(
        "mkdir ../origin; cd ../origin; {INIT}; git branch older
         mkdir memories; echo one > memories/a.md; git add -A; git commit -qm notes
         git clone -q . ../project"
    ));
    assert_mentions(&ws.start(&["mount"]).stderr, "git rm -r --cached memories");
    ws.sh("git branch kept; git switch -q older; memmount unmount; memmount mount; git switch -q main");
    ws.create("b.md", "two\n");
    assert_eq!(untracked(&ws), "memories/b.md\n");

    ws.sh("git rm -qr --cached memories; git commit -qm out; memmount unmount; memmount mount");
    assert_eq!(untracked(&ws), "");
    ws.sh("git switch -q kept; git switch -q main");
    assert_eq!(memories(&ws), "a.md:one b.md:two\n");

    ws.sh("git add -f memories/a.md; git commit -qm in; memmount unmount; memmount mount");
    assert_eq!(untracked(&ws), "memories/b.md\n");
}

#[test]
fn a_link_in_a_worktree_stays_out_when_tracking_is_turned_on() {
    let ws = started(&format!("{INIT}; git worktree add -q ../tree"), &["mount"]);
    ws.sh("cd ../tree; memmount mount; echo one > memories/a.md");
    assert_eq!(untracked(&ws), "");
    ws.sh("memmount unmount; memmount mount --tracked");
    assert_eq!(untracked(&ws), "memories/a.md\n");
    assert_eq!(ws.sh("git -C ../tree status --short"), "");
}

/// The branch `theirs` tracks the folder, and `main` has memories of two of its names.
fn beside_a_tracking_branch(start: &str) -> Workspace {
    let ws = started(
        &format!(
            "{INIT}; git switch -qc theirs; mkdir -p memories/d; cd memories
             echo theirs | tee a.md d/only.md deleted.md; echo same > same.md; cd ..
             git add -A; git commit -qm notes; git switch -q main"
        ),
        &[start],
    );
    ws.create("a.md", "mine\n");
    ws.create("same.md", "same\n");
    ws.run(&["pin", "a.md"]).ok();
    ws
}

#[test]
fn a_visit_to_a_branch_that_tracks_the_folder_leaves_the_memories_as_they_were() {
    let (there, back) = ("git switch -q theirs", "git switch -q main");
    for start in ["mount", "serve"] {
        for visit in [
            format!("{there}; {back}"),
            format!("{there}; memmount ls; {back}; {there}; {back}"),
            format!("git config core.autocrlf true; {there}; memmount ls; {back}"),
            format!("{there}; memmount stop; memmount ls; git add -A; {back}"),
            format!("{there}; memmount stop; {back}"),
            format!("memmount stop; {there}; {back}"),
            "git reset -q --hard theirs; memmount ls; git reset -q --hard HEAD~".to_owned(),
        ] {
            let ws = beside_a_tracking_branch(start);
            ws.create("b.md", "kept\n");
            ws.create("deleted.md", "wrong\n");
            ws.run(&["rm", "deleted.md"]).ok();
            ws.sh(&visit);
            assert_eq!(memories(&ws), "a.md:mine b.md:kept same.md:same\n", "{start}: {visit}");
            let pins = ws.tool(json!({"command": "pins"})).json["pins"].clone();
            assert_eq!(pins, json!(["/memories/a.md"]), "{start}: {visit}");
            assert_eq!(untracked(&ws), "");
        }
    }
}

#[test]
fn the_files_come_back_with_no_command_also_if_git_removed_the_whole_folder() {
    for start in ["mount", "serve"] {
        let ws = beside_a_tracking_branch(start);
        ws.sh("git switch -q theirs; memmount ls; git switch -q main");
        let is_back = || fs::read_to_string(ws.path("a.md")).is_ok_and(|text| text == "mine\n");
        wait_until("the memory is back", is_back);
        assert_eq!(memories(&ws), "a.md:mine same.md:same\n", "{start}");
        ws.sh("rm memories/same.md; git commit -q --allow-empty -m next");
        assert_eq!(memories(&ws), "a.md:mine\n", "{start}");
    }
}

#[test]
fn memories_that_were_added_by_force_outlast_the_branch() {
    for start in ["mount", "serve"] {
        let ws = started(INIT, &[start]);
        ws.sh("echo one > memories/a.md; echo two > memories/b.md; memmount ls; git switch -qc fix
               git add -f memories/a.md; git commit -qm fix; git switch -q main");
        assert_eq!(memories(&ws), "a.md:one b.md:two\n", "{start}");
    }
}

#[test]
fn a_search_that_names_the_folder_finds_the_memories() {
    let ws = started(INIT, &["mount"]);
    ws.create("d/a.md", "tabs\n");
    let found = ws.sh("rg -l tabs memories; grep -rl tabs memories; cd memories; rg -l tabs .");
    assert_eq!(found, "memories/d/a.md\nmemories/d/a.md\n./d/a.md\n");
}
