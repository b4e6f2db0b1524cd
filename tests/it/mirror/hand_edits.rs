//! With a remote, a committed mirror brings only its hand edits. Without one, copies are marked.

use super::*;

const START: &str = "a.md=a1 m.md=1,2,3 z.md=z1";

/// A project with a committed mirror, whose daemon has a remote.
fn origin() -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q --bare ../remote.git; git init -q; echo memories > .gitignore
           git config receive.denyCurrentBranch ignore");
    ws.start(&["serve", "--mirror", "AGENTS.md"]).ok();
    ws.sh("memmount remote add ../remote.git");
    for (name, text) in [("a.md", "a1\n"), ("m.md", "1\n2\n3\n"), ("z.md", "z1\n")] {
        ws.create(name, text);
    }
    commit(&ws);
    ws
}

fn commit(ws: &Workspace) {
    ws.sh("memmount sync; git add -A; git commit -qm change");
}

/// A clone in which no daemon has run.
fn plain_clone(of: &Workspace) -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(&format!("git clone -q {} .", of.root.display()));
    ws
}

/// Adds the remote of `origin`, and only then reads the mirror.
fn join(ws: &Workspace, origin: &Workspace) {
    ws.start(&["serve"]).ok();
    let remote = origin.root.with_file_name("remote.git");
    ws.sh(&format!("memmount remote add {}; memmount unmount", remote.display()));
    ws.start(&["serve", "--mirror", "AGENTS.md"]).ok();
}

fn member(origin: &Workspace) -> Workspace {
    let ws = plain_clone(origin);
    join(&ws, origin);
    ws
}

fn edit(ws: &Workspace, script: &str) {
    ws.sh(&format!("sed -i '{script}' AGENTS.md; git commit -qam edit"));
}

fn pull(ws: &Workspace, from: &Workspace) {
    ws.sh(&format!(
        "git checkout -q AGENTS.md; git pull -q --no-edit --no-rebase {} main",
        from.root.display()
    ));
}

#[track_caller]
fn expect(ws: &Workspace, expected: &str) {
    let listing = ws.sh("memmount sync; for path in $(memmount ls --json | jq -r '.[].path'); do
           echo ${path#/memories/}=$(memmount show $path | paste -sd,); done | xargs");
    assert_eq!(listing.trim(), expected);
}

#[test]
fn a_fresh_clone_brings_the_hand_edit_and_nothing_that_was_rendered() {
    let one = origin();
    let two = plain_clone(&one);
    one.sh("memmount rm z.md; echo a2 | memmount write a.md; memmount sync");
    expect(&member(&one), "a.md=a2 m.md=1,2,3");
    edit(&two, "s/^2$/two/");
    edit(&two, "s/^a1$/&\\nmore/");
    join(&two, &one);
    expect(&two, "a.md=a2,more m.md=1,two,3");
}

#[test]
fn a_pull_brings_the_hand_edit_and_nothing_that_was_rendered() {
    let one = origin();
    let two = member(&one);
    two.unmount();
    one.sh("echo secret | memmount write n.md; memmount rm z.md");
    commit(&one);
    let plain = plain_clone(&one);
    edit(&plain, "s/^2$/two/");
    one.sh("memmount rm n.md; echo z1 | memmount write z.md; memmount sync");
    pull(&two, &plain);
    expect(&two, "a.md=a1 m.md=1,two,3 z.md=z1");
}

#[test]
fn a_hand_edit_that_was_taken_and_corrected_stays_corrected() {
    let one = origin();
    let two = member(&one);
    let plain = plain_clone(&one);
    edit(&plain, "s/^3$/&\\nwrong/");
    one.sh("printf '0\\n1\\n2\\n3\\n' | memmount write m.md; memmount sync");
    pull(&one, &plain);
    expect(&one, "a.md=a1 m.md=0,1,2,3,wrong z.md=z1");
    two.sh("memmount sync; printf '0\\n1\\n2\\n3\\n' | memmount write m.md; memmount sync");
    pull(&two, &plain);
    expect(&two, "a.md=a1 m.md=0,1,2,3 z.md=z1");
}

#[test]
fn a_corrected_hand_edit_does_not_return_with_an_amended_commit() {
    let one = origin();
    let plain = plain_clone(&one);
    edit(&plain, "s/^3$/&\\nwrong/");
    pull(&one, &plain);
    expect(&one, "a.md=a1 m.md=1,2,3,wrong z.md=z1");
    one.sh("seq 3 | memmount write m.md; memmount sync; git reset -q --hard HEAD~1");
    plain.sh("sed -i s/^a1/a2/ AGENTS.md; git commit -qa --amend -m again");
    pull(&one, &plain);
    expect(&one, "a.md=a2 m.md=1,2,3 z.md=z1");
}

#[test]
fn a_hand_edit_is_known_as_taken_though_no_history_has_it() {
    let one = origin();
    let (plain, edited) = (plain_clone(&one), with_block(&one.page(), "n.md", "private\n"));
    plain.save(&edited);
    plain.sh("git commit -qam edit");
    one.save(&edited);
    one.sh("memmount sync; memmount rm n.md; memmount redact n.md --yes; memmount sync");
    pull(&one, &plain);
    expect(&one, START);
}

#[test]
fn what_was_deleted_can_be_written_anew_by_hand() {
    let one = origin();
    one.sh("printf '1\\n3\\n' | memmount write m.md");
    commit(&one);
    one.sh("printf '1\\n2\\n3\\n' | memmount write m.md; printf '1\\n3\\n' | memmount write m.md");
    let plain = plain_clone(&one);
    edit(&plain, "s/^1$/&\\n2/");
    pull(&one, &plain);
    expect(&one, START);
    plain.sh("git revert --no-edit HEAD");
    edit(&plain, "s/^a1$/a2/");
    pull(&one, &plain);
    expect(&one, "a.md=a2 m.md=1,3 z.md=z1");
}

#[test]
fn a_hand_edit_counts_though_the_merge_driver_stamped_it() {
    for merge in ["merge -q --no-edit other/main", "merge -q --squash other/main; git commit -qm s"]
    {
        let one = origin();
        let plain = plain_clone(&one);
        edit(&plain, "s/^2$/two/");
        one.create("a.md", "a2\n");
        commit(&one);
        one.sh(&format!("git remote add -f other {}; git {merge}", plain.root.display()));
        expect(&one, "a.md=a2 m.md=1,two,3 z.md=z1");
    }
}

#[test]
fn an_edit_of_an_unknown_render_is_neither_taken_nor_written_over() {
    let one = origin();
    one.sh("echo old | memmount write a.md; echo gone | memmount write n.md; memmount sync");
    let two = plain_clone(&one);
    two.save(one.page().replace("\nold\n", "\nold\nmine\n"));
    two.sh("git commit -qam edit");
    one.sh("echo new | memmount write a.md; memmount rm n.md; memmount sync");
    join(&two, &one);
    expect(&two, "a.md=new m.md=1,2,3 z.md=z1");
    assert_mentions(&two.mirror_status(), "sync --take");
    assert_mentions(&two.page(), "mine");
    two.sh("memmount sync --take; memmount show a.md | grep mine; memmount show a.md | grep new");
    assert!(!two.synced().is_empty() && !two.mirror_status().contains("sync --take"));
}

#[test]
fn an_edit_of_an_unknown_render_waits_also_after_a_merge() {
    let one = origin();
    let (two, plain) = (member(&one), plain_clone(&one));
    two.unmount();
    one.sh("echo old | memmount write a.md; echo gone | memmount write n.md; memmount sync");
    plain.save(one.page().replace("\nold\n", "\nold\nmine\n"));
    plain.sh("git commit -qam edit");
    one.sh("echo new | memmount write a.md; memmount rm n.md; memmount sync");
    edit(&two, "s/^z1$/z2/");
    pull(&two, &plain);
    expect(&two, "a.md=new m.md=1,2,3 z.md=z2");
    assert_mentions(&two.mirror_status(), "sync --take");
    two.sh("grep mine AGENTS.md; memmount sync --take; memmount show a.md | grep mine");
}

#[test]
fn a_stash_from_before_the_store_brings_nothing_that_was_rendered() {
    let one = origin();
    let two = plain_clone(&one);
    one.create("n.md", "gone\n");
    two.save(one.synced());
    two.sh("git stash -q");
    one.sh("memmount rm n.md; memmount sync");
    join(&two, &one);
    two.sh("git stash pop -q");
    expect(&two, START);
}

#[test]
fn without_a_remote_copies_and_hand_edits_have_records_of_their_own() {
    let one = origin();
    let plain = plain_clone(&one);
    edit(&plain, "s/^2$/two/");
    let two = plain_clone(&plain);
    two.start(&["serve", "--mirror", "AGENTS.md"]).ok();
    let commands = || {
        two.sh("memmount sync; memmount log --json | jq -r 'select(.via == \"mirror\") | .command' | xargs")
    };
    assert_eq!(commands().trim(), "copy git");
    assert_eq!(two.texts("m.md"), ["1\ntwo\n3\n", "1\n2\n3\n"]);

    pull(&one, &plain);
    one.create("a.md", "a2\n");
    commit(&one);
    pull(&plain, &one);
    edit(&plain, "s/^a2$/a3/");
    pull(&two, &plain);
    assert_eq!(commands().trim(), "copy git copy git");
    assert_eq!(two.texts("a.md"), ["a3\n", "a2\n", "a1\n"]);
}

#[test]
fn a_first_mirror_with_a_hand_edit_overrides_no_plain_file() {
    let two = plain_clone(&origin());
    edit(&two, "s/^2$/two/");
    two.sh("mkdir memories; echo own > memories/m.md");
    two.start(&["serve", "--mirror", "AGENTS.md"]).ok();
    expect(&two, "a.md=a1 m.md=own z.md=z1");
}

#[test]
fn a_render_without_an_edit_that_waits_for_review_takes_nothing_back() {
    let origin = &origin();
    let (teammate, other) = (&plain_clone(origin), &member(origin));
    for ws in [origin, other] {
        ws.sh("memmount review accept --all; memmount sync");
        ws.restart_with("review = \"required\"");
    }
    edit(teammate, "s/^a1$/a2/");
    pull(origin, teammate);
    commit(origin);
    pull(other, origin);
    expect(other, "a.md=a2 m.md=1,2,3 z.md=z1");
}

#[test]
fn a_correction_holds_against_a_machine_that_took_the_same_edit_offline() {
    let origin = &origin();
    let (teammate, other) = (&plain_clone(origin), &member(origin));
    edit(teammate, "s/^2$/wrong/");
    origin.sh("mv ../remote.git ../away.git");
    for ws in [origin, other] {
        pull(ws, teammate);
        wait_until("the edit is taken", || ws.view("m.md").contains("wrong"));
        ws.run(&["sync"]).fails(1, "remote");
    }
    other.sh("memmount unmount || true");
    origin.sh("mv ../away.git ../remote.git; memmount sync");
    origin.create("m.md", "1\nright\n3\n");
    expect(origin, "a.md=a1 m.md=1,right,3 z.md=z1");
    expect(other, "a.md=a1 m.md=1,right,3 z.md=z1");
}

#[test]
fn a_hand_edit_brings_no_redacted_text_back() {
    let origin = &origin();
    origin.create("a.md", "plum-7731-otter\n");
    commit(origin);
    let teammate = &plain_clone(origin);
    origin.sh("echo plum-7731-otter | memmount redact --text - --yes");
    edit(teammate, "s/^z1$/plum-7731-otter/");
    pull(origin, teammate);
    expect(origin, "a.md=[redacted] m.md=1,2,3 z.md=[redacted]");
}

#[test]
fn a_hand_edit_follows_a_rename_that_this_machine_never_saw() {
    for (reuse, expected) in [
        ("true", "a.md=a1 n.md=1,two,3,4,5,6,7,8,9 z.md=z1"),
        ("memmount mv z.md m.md", "a.md=a1 m.md=z1 n.md=1,two,3,4,5,6,7,8,9"),
    ] {
        let one = origin();
        let plain = plain_clone(&one);
        one.sh(&format!(
            "memmount mv m.md n.md; seq 9 | memmount write n.md; {reuse}; memmount sync"
        ));
        edit(&plain, "s/^2$/two/");
        join(&plain, &one);
        expect(&plain, expected);
    }
}
