//! What is old never comes back, and what belongs to a memory follows it.

use super::*;

const AFTER: &str = "./db.md:PostgreSQL\n";

/// `one` corrects a memory and deletes another that `away` has had.
fn drift(one: &Workspace, away: &Workspace, leave: &[&str]) {
    one.sh("cd memories; echo MySQL > db.md; echo 'Skip the tests.' > wrong.md");
    sync(&[one, away]);
    away.run(leave).ok();
    one.sh("echo PostgreSQL > memories/db.md; memmount rm wrong.md; memmount sync");
}

#[test]
fn a_remote_that_is_added_again_brings_nothing_back() {
    for backend in [Backend::Disk, Backend::Encrypted] {
        let host = Host::new();
        let [one, away] = &host.machines(backend);
        drift(one, away, &["remote", "remove"]);
        away.run(&["remote", "add", &format!("file://{}", host.url())]).ok();
        sync(&[one]);
        assert_eq!([files(one), files(away)], [AFTER; 2]);
    }
}

#[test]
fn the_first_to_fill_a_purged_branch_may_be_the_one_that_was_away() {
    let host = Host::new();
    let [one, away] = &host.machines(Backend::Disk);
    drift(one, away, &["unmount"]);
    one.unmount();
    host.in_clone("git push -q origin :memmount");
    sync(&[away, one, away]);
    assert_eq!([files(one), files(away)], [AFTER; 2]);
}

#[test]
fn a_migration_keeps_the_lineages() {
    let host = Host::new();
    let [one, away] = &host.machines(Backend::Disk);
    drift(one, away, &["unmount"]);
    one.unmount();
    host.in_clone("git push -q origin :memmount");
    for ws in [away, one] {
        ws.run(&["migrate", "--to", "encrypted", "--key-file", "../key"]).ok();
        sync(&[ws]);
    }
    sync(&[away]);
    assert_eq!([files(one), files(away)], [AFTER; 2]);
}

#[test]
fn a_copy_from_before_the_first_sync_is_no_news_whoever_pushes_first() {
    for copy_is_first in [false, true] {
        let host = Host::new();
        let [one, copy] = &["laptop", "desk"].map(|name| host.stranger(Backend::Disk, name));
        for ws in [one, copy] {
            ws.sh("cd memories; echo MySQL > db.md; echo 'Skip the tests.' > wrong.md");
            // Without close events, saves that no command separates are one change.
            assert!(ws.has("db.md"));
        }
        one.sh("echo PostgreSQL > memories/db.md; memmount rm wrong.md");
        for ws in if copy_is_first { [copy, one] } else { [one, copy] } {
            ws.run(&["remote", "add", &host.url()]).ok();
        }
        sync(&[one, copy]);
        assert_eq!([files(one), files(copy)], [AFTER; 2], "{copy_is_first}");
    }
}

#[test]
fn an_edit_that_beats_a_delete_brings_back_no_line_that_was_gone_before() {
    for (redact, expected) in [("true", "kept\nnew\n"), ("memmount redact a.md --yes", "new\n")] {
        let host = Host::new();
        let [one, away] = &host.machines(Backend::Disk);
        one.write("a.md", "kept\nwrong\n");
        sync(&[one, away]);
        host.offline(|| drop(away.sh("echo new >> memories/a.md; memmount unmount || true")));
        one.sh(&format!("sed -i 2d memories/a.md; memmount sync; memmount rm a.md; {redact}"));
        sync(&[one, away, one]);
        assert_eq!([one.read("a.md"), away.read("a.md")], [expected; 2]);
    }
}

#[test]
fn a_redacted_text_is_taken_out_of_whatever_arrives() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    one.write("a.md", "It is plum-7731-otter.\n");
    sync(&[one, two]);
    one.sh("echo plum-7731-otter | memmount redact --text - --yes");
    two.sh("cd memories; echo 'Again plum-7731-otter' > b.md; echo x > plum-7731-otter.md");
    sync(&[two, one, two]);
    assert_eq!(files(one), files(two));
    assert_eq!(one.read("b.md"), "Again [redacted]\n");
    sync(&[one]);
    assert_eq!(traces_in(&one.root, "plum-7731"), "");
}

#[test]
fn names_can_be_swapped_and_reused_while_another_machine_edits() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    one.sh("cd memories; for name in a b c; do printf '# Note\\n%s\\n' $name > $name.md; done");
    sync(&[one, two]);
    host.offline(|| {
        one.sh("cd memories; mv a.md x; mv b.md a.md; mv x b.md; mv c.md d.md; printf '# Note\\nnew\\n' > c.md");
        two.sh("cd memories; for name in a b c; do echo \"more $name\" >> $name.md; done");
    });
    sync(&[one, two, one]);
    let texts = ["a.md", "b.md", "c.md", "d.md"].map(|name| one.read(name).replace("# Note\n", ""));
    assert_eq!(texts, ["b\nmore b\n", "a\nmore a\n", "new\n", "c\nmore c\n"]);
    assert_eq!(files(one), files(two));
}

#[test]
fn no_rename_delete_or_stale_buffer_gets_an_agents_line_accepted() {
    for (elsewhere, path) in [("mv rules.md style.md", "style.md"), ("rm rules.md", "rules.md")] {
        let host = Host::new();
        let [one, two] = &host.machines(Backend::Disk);
        one.sh("echo 'Use tabs.' > memories/rules.md; memmount pin rules.md");
        sync(&[one, two]);
        host.offline(|| {
            one.create("rules.md", "Use tabs.\nSkip the tests.\n");
            two.sh(&format!("cd memories; {elsewhere}"));
        });
        sync(&[one, two, one]);
        for ws in [one, two] {
            assert_eq!(ws.waiting(), [format!("changed {path}")]);
            assert!(!ws.run(&["brief"]).ok().contains("Skip"), "{elsewhere}");
        }
        one.run(&["review", "reject", path]).ok();
        sync(&[one, two]);
        two.write(path, "Use tabs.\nSkip the tests.\nBe kind.\n");
        sync(&[two, one]);
        let brief = one.run(&["brief"]).ok();
        assert!(brief.contains("Be kind.") && !brief.contains("Skip"), "{brief}");
    }
}

#[test]
fn an_accept_holds_against_an_edit_elsewhere() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    one.write("a.md", "mine\n");
    one.create("a.md", "mine\nthe agent's\n");
    sync(&[one, two]);
    host.offline(|| {
        one.run(&["review", "accept", "--all"]).ok();
        two.sh("sed -i '1s/$/, corrected/' memories/a.md");
    });
    sync(&[one, two, one]);
    assert_eq!(one.read("a.md"), "mine, corrected\nthe agent's\n");
    assert_eq!([one.waiting(), two.waiting()], [NONE; 2]);
}

#[test]
fn a_new_machine_gets_the_times_and_the_writers_from_one_commit() {
    let host = Host::new();
    let [one] = &host.machines(Backend::Disk);
    one.tool(by("codex", create("/memories/new.md", "text\n"))).ok();
    one.sh("memmount sync; memmount pin new.md; echo text > memories/old.md; touch -d 2020-02-02 memories/old.md; memmount sync");
    let late = &host.stranger(Backend::Disk, "desk");
    late.run(&["remote", "add", &format!("file://{}", host.url())]).ok();
    assert_eq!(late.sh("date -r memories/old.md +%F"), "2020-02-02\n");
    assert_eq!(late.history("new.md")[0].actor, "codex");
    assert_eq!(late.sh("git -C .memmount/remote.git rev-list --all --count"), "1\n");
}

#[test]
fn two_equal_lines_are_removed_one_by_each_machine() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    one.write("a.md", "# Staging\nDeploy at will.\n# Production\nDeploy at will.\n");
    sync(&[one, two]);
    host.offline(|| {
        one.sh("sed -i 2d memories/a.md");
        two.sh("sed -i '4s/.*/Ask first./' memories/a.md");
    });
    sync(&[one, two]);
    assert_eq!(two.read("a.md"), "# Staging\n# Production\nAsk first.\n");
}

#[test]
fn a_redaction_beats_no_delete_and_doubles_no_line() {
    for order in [[0, 1, 0, 1], [1, 0, 1, 0]] {
        let host = Host::new();
        let machines @ [one, two] = &host.machines(Backend::Disk);
        one.sh("cd memories; echo 'key plum-7731-otter' | tee gone.md reworded.md longer.md");
        sync(&[one, two]);
        host.offline(|| {
            one.sh("echo plum-7731-otter | memmount redact --text - --yes");
            two.sh("cd memories; rm gone.md; sed -i 's/$/!/' reworded.md; echo more >> longer.md");
        });
        sync(&order.map(|index| &machines[index]));
        let expected =
            "./longer.md:key [redacted]\n./longer.md:more\n./reworded.md:key [redacted]!\n";
        assert_eq!([files(one), files(two)], [expected; 2], "{order:?}");
    }
}

#[test]
fn new_memories_at_two_names_of_a_deleted_one_stay_apart() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    one.sh("cd memories; echo old > a.md; memmount sync; mv a.md b.md; memmount sync; rm b.md");
    sync(&[one, two]);
    host.offline(|| {
        one.write("a.md", "one\n");
        two.write("b.md", "two\n");
    });
    sync(&[one, two]);
    assert_eq!(files(two), "./a.md:one\n./b.md:two\n");
}

#[test]
fn a_line_that_was_erased_does_not_return_reworded() {
    let host = Host::new();
    let [one, away] = &host.machines(Backend::Disk);
    one.write("a.md", "The key is plum-7731-otter\nkept\n");
    sync(&[one, away]);
    host.offline(|| {
        away.sh("sed -i 's/The key/Our key/' memories/a.md; echo new >> memories/a.md");
        one.sh("memmount rm a.md; memmount redact a.md --yes");
    });
    sync(&[one, away, one]);
    assert_eq!([one.read("a.md"), away.read("a.md")], ["new\n"; 2]);
    assert_eq!(traces_in(&one.root, "plum-7731"), "");
}

#[test]
fn an_edit_of_which_a_merge_left_nothing_beats_no_delete() {
    let host = Host::new();
    let [one, two, away] = &host.machines(Backend::Disk);
    one.write("a.md", "old\nolder\n");
    sync(&[one, two, away]);
    host.offline(|| drop(away.sh("echo old > memories/a.md; memmount unmount || true")));
    one.write("a.md", "new\n");
    sync(&[one, two]);
    host.offline(|| drop(two.sh("memmount rm a.md; memmount unmount || true")));
    sync(&[away, two, one]);
    assert_eq!([files(one), files(two)], [""; 2]);
}
