//! A project that tracks the mirror.

use super::*;

with_a_mirror!(
    checkouts_succeed_and_roll_nothing_back,
    a_stash_rolls_nothing_back,
    merges_and_rebases_succeed,
    a_conflict_on_the_stamp_alone_is_resolved,
    a_teammates_branch_is_adopted_without_a_write,
    tracking_both_is_warned_of,
);

/// Runs git, and gives the daemon its turn: a write that it should not make would break the next.
#[track_caller]
fn git(ws: &Workspace, command: &str) {
    ws.sh(&format!("git {command}"));
    let page = ws.page();
    // There is no event for "has looked and done nothing", so this waits out a round.
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert_eq!(ws.page(), page, "rewritten after git {command}");
}

fn commit(ws: &Workspace) {
    ws.synced();
    git(ws, "commit -qam change");
}

fn repository(ws: &Workspace) {
    ws.create("a.md", "a1");
    ws.create("m.md", "1\n2\n3\n4\n5\n6");
    ws.create("z.md", "z1");
    ws.synced();
    ws.sh(
        "git init -q; echo memories > .gitignore; echo 1 > code; git add -A; git commit -qm first",
    );
}

fn checkouts_succeed_and_roll_nothing_back(ws: &Workspace) {
    repository(ws);
    git(ws, "checkout -qb work");
    // An edit by hand leaves the old stamp in the commit.
    ws.sh("sed -i s/^a1/a2/ AGENTS.md");
    ws.wait_for_memory("a.md", "a2");
    commit(ws);
    ws.create("a.md", "a3");
    ws.create("new.md", "text");
    commit(ws);
    let head = ws.head();
    for target in ["main", "work~1", "main", "work"] {
        git(ws, &format!("checkout -q {target}"));
    }
    assert_eq!((ws.head(), ws.sh("git status --short")), (head, String::new()));
}

fn a_stash_rolls_nothing_back(ws: &Workspace) {
    repository(ws);
    ws.sh("sed -i s/^a1/a2/ AGENTS.md");
    ws.wait_for_memory("a.md", "a2");
    git(ws, "stash -q");
    assert_eq!(ws.view("a.md"), "a2");
    ws.create("a.md", "a3");
    ws.wait_for_page("a3");
    let head = ws.head();
    for command in ["stash -q", "stash pop -q", "checkout -q AGENTS.md", "stash pop -q"] {
        git(ws, command);
    }
    assert_eq!((ws.head(), ws.view("a.md")), (head, "a3".into()));
}

fn merges_and_rebases_succeed(ws: &Workspace) {
    repository(ws);
    ws.sh("git checkout -qb other; echo 2 > code; git commit -qam code; git checkout -q main");
    for text in ["a2", "a3"] {
        ws.create("a.md", text);
        commit(ws);
    }
    let head = ws.head();
    for command in [
        "branch copy",
        "rebase -q other --exec 'sleep 0.2'",
        "checkout -q other",
        "merge -q copy -m merge",
    ] {
        git(ws, command);
    }
    assert_eq!(ws.head(), head);

    // A memory that changes in the middle of a rebase is written after it.
    git(ws, "checkout -q main");
    ws.try_sh("git rebase -q HEAD~2 --exec false").fails(1, "false");
    ws.create("z.md", "z2");
    ws.run(&["sync"]).fails(1, "rebase");
    ws.sh("git rebase --abort");
    assert_mentions(&ws.wait_for_page("z2"), "a3");
}

fn a_conflict_on_the_stamp_alone_is_resolved(ws: &Workspace) {
    repository(ws);
    ws.sh("git checkout -qb other; memmount unmount
           sed -i 's/^a1/a2/; s/base:/base:0/' AGENTS.md; git commit -qam other; git checkout -q main");
    ws.resume();
    ws.create("m.md", "1\n2\nthree\n4\n5\n6");
    commit(ws);
    assert_mentions(&ws.try_sh("git merge other").stdout, "conflict");
    ws.wait_for_memory("a.md", "a2");
    wait_until("the markers are gone", || !ws.page().contains("<<<<<<<"));
    ws.sh("git commit -qam merge");
    assert_eq!(ws.synced().matches("base:").count(), 1);
    assert_eq!(ws.sh("git status --short"), "");
    assert_mentions(&ws.view("m.md"), "three");
}

fn a_teammates_branch_is_adopted_without_a_write(ws: &Workspace) {
    repository(ws);
    ws.sh("git clone -q . ../theirs; cd ../theirs; git checkout -qb theirs
           sed -i 's/^z1/z2/; s/base:/base:0/; s/a.md/b.md/' AGENTS.md; git commit -qam theirs");
    git(ws, "fetch -q ../theirs theirs:theirs");
    git(ws, "checkout -q theirs");
    ws.wait_for_memory("z.md", "z2");
    git(ws, "checkout -q main");
    assert_eq!(ws.sh("cd memories; grep -H . [abz].md"), "a.md:a1\nb.md:a1\nz.md:z2\n");
}

fn tracking_both_is_warned_of(ws: &Workspace) {
    repository(ws);
    ws.sh("git add -f memories; memmount unmount");
    assert_mentions(&ws.run(&["mount"]).stderr, "tracks both");
}
