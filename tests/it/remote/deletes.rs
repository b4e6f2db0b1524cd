//! One checkout cannot empty the others.

use super::*;

fn filled(host: &Host) -> [Workspace; 2] {
    let [one, two] = host.machines(Backend::Disk);
    one.sh("cd memories; for name in a b c d; do echo $name > $name.md; done; memmount pin a.md");
    one.create("b.md", "b\nan agent's\n");
    sync(&[&one, &two]);
    [one, two]
}

#[test]
fn a_delete_of_most_files_waits_through_a_restart_and_can_be_taken_back() {
    for delete in
        ["rm memories/*", "for f in memories/[abc].md; do unlink $f; done", "mv memories/* .."]
    {
        let host = Host::new();
        let [one, two] = &filled(&host);
        let before = files(one);
        two.sh(&format!("{delete}; memmount sync; memmount unmount; memmount mount"));
        sync(&[two, one]);
        assert_eq!(files(one), before, "{delete}");
        assert_mentions(&warnings(two), "`memmount sync --confirm-deletes`");
        assert_mentions(&two.sh("memmount sync 2>&1"), "Not everything was pushed");
        let tip = host.tip();
        two.run(&["undo", "--deletes"]).ok();
        sync(&[two]);
        assert_eq!((files(two), two.waiting(), host.tip()), (before, one.waiting(), tip));
        assert_eq!(two.tool(json!({"command": "pins"})).ok(), "/memories/a.md");
        two.run(&["undo", "--deletes"]).fails(1, "no deletes are held");
    }
}

#[test]
fn new_files_make_up_for_no_deleted_ones() {
    let host = Host::new();
    let [one, two] = &filled(&host);
    two.sh("cd memories; rm *; for name in v w x y z; do echo $name > $name.md; done");
    sync(&[two, one]);
    assert_eq!(one.list("").len(), 9);
}

#[test]
fn a_person_can_mean_it() {
    for delete in [
        "rm memories/*; memmount sync --confirm-deletes",
        "rm memories/*; memmount sync; memmount clear --yes",
        "memmount clear --yes",
    ] {
        let host = Host::new();
        let [one, two] = &filled(&host);
        two.sh(delete);
        sync(&[two, one]);
        assert_eq!((files(one), warnings(two)), (String::new(), "[]".into()), "{delete}");
    }
}

#[test]
fn a_few_deletes_spread_and_so_do_other_changes_while_many_are_held() {
    let host = Host::new();
    let [one, two] = &filled(&host);
    two.sh(
        "rm memories/[ab].md; memmount sync; rm memories/*; memmount sync; echo e > memories/e.md",
    );
    sync(&[two, one]);
    assert_eq!(one.list(""), ["c.md", "d.md", "e.md"]);
}

#[test]
fn a_sync_pauses_while_git_tracks_the_memories_and_holds_what_git_rolled_back() {
    let host = Host::new();
    let [one, two] = &filled(&host);
    two.sh("git init -q; git commit -q --allow-empty -m start; cp memories/c.md ../old");
    one.write("c.md", "corrected\n");
    sync(&[one, two]);
    two.sh(
        "git add -f memories; git commit -qm track; cat ../old > memories/c.md; rm memories/d.md",
    );
    two.run(&["sync"]).fails(1, "git rm -r --cached memories");
    two.sh("git rm -rqf --cached memories; git commit -qm untrack");
    sync(&[two, one]);
    assert_eq!((one.read("c.md"), one.has("d.md")), ("corrected\n".into(), true));
    two.run(&["undo", "--deletes"]).ok();
    assert_eq!(files(two), files(one));
}
