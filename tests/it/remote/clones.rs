//! What people do to the branch in plain clones.

use super::*;

#[test]
fn a_merge_between_two_clones_brings_no_corrected_line_back() {
    let host = Host::new();
    let [ws] = &host.machines(Backend::Disk);
    ws.write("a.md", "start\n");
    sync(&[ws]);
    host.in_clone("echo other > b.md; git add .; git commit -qm other; mv ../../clone ../../late");
    for port in [1, 2] {
        host.in_clone(&format!(
            "printf 'start\\nport {port}\\n' > a.md; git commit -qam port; git push -q"
        ));
        sync(&[ws]);
    }
    host.0.sh("cd late; git pull -q --no-rebase --no-edit; git push -q");
    sync(&[ws]);
    assert_eq!(files(ws), "./a.md:start\n./a.md:port 2\n./b.md:other\n");
}

#[test]
fn a_commit_with_a_new_message_is_the_same_change() {
    let host = Host::new();
    let [ws] = &host.machines(Backend::Disk);
    ws.write("a.md", "start\n");
    sync(&[ws]);
    host.in_clone("echo planted | tee -a a.md b.md; git add .; git commit -qm one; git push -q");
    ws.sh("memmount sync; memmount review reject a.md b.md; memmount sync");
    host.0.sh("cd clone; git commit -q --amend -m two; git push -qf");
    sync(&[ws]);
    assert_eq!(files(ws), "./a.md:start\n");
}

#[test]
fn a_rename_waits_for_review_and_takes_an_edit_along() {
    let host = Host::new();
    let [ws] = &host.machines(Backend::Disk);
    ws.sh("echo 'Use tabs.' > memories/a.md; memmount pin a.md; memmount sync");
    ws.restart_with("review = \"required\"");
    host.in_clone("git mv a.md b.md; git commit -qm rename; git push -q");
    sync(&[ws]);
    assert_eq!(ws.waiting(), ["deleted a.md", "new b.md"]);
    assert_mentions(&ws.run(&["brief"]).ok(), "## /memories/a.md (pinned");
    ws.sh("memmount review accept --all; memmount sync");
    host.in_clone("git mv b.md c.md; git commit -qm rename");
    host.offline(|| drop(ws.sh("echo more >> memories/b.md; memmount unmount || true")));
    host.0.sh("cd clone; git push -q");
    sync(&[ws]);
    assert_eq!(files(ws), "./c.md:Use tabs.\n./c.md:more\n");
}

#[test]
fn most_memories_are_not_deleted_one_commit_at_a_time() {
    let host = Host::new();
    let [ws] = &host.machines(Backend::Disk);
    ws.sh("cd memories; for name in a b c d; do echo $name > $name.md; done; memmount sync");
    host.in_clone(
        "for name in a b c; do git rm -q $name.md; git commit -qm $name; done; git push -q",
    );
    sync(&[ws]);
    assert_eq!((ws.list("").len(), host.in_clone("ls | wc -l")), (4, "4\n".into()));
}
