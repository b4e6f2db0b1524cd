//! A project that tracks the mirror: what a look and what a commit do to the memories.

use super::project::*;
use super::*;

at_every_pace!(
    checkouts_succeed_and_roll_nothing_back,
    a_teammates_branch_is_only_looked_at,
    a_branch_that_is_ahead_is_not_written_over,
    a_stash_rolls_nothing_back,
    a_merged_stash_brings_no_deleted_line_back,
    an_aborted_rebase_or_merge_changes_nothing,
    a_commit_may_return_to_an_earlier_text,
    a_revert_applies,
    a_commit_of_an_older_render_rolls_nothing_back,
    a_squash_brings_no_deleted_line_back,
    a_delete_counts_though_its_memory_came_by_a_squash,
    a_rebase_brings_no_deleted_line_back,
    a_staged_squash_waits_for_its_commit,
    an_edit_on_another_branch_takes_only_itself,
    an_edit_under_a_forgotten_stamp_keeps_committed_lines,
    an_edit_under_a_forgotten_stamp_brings_no_memory_back,
);

fn checkouts_succeed_and_roll_nothing_back(project: &Project) {
    project.git("checkout -qb work");
    // An edit by hand leaves the old stamp in the commit.
    project.sh("sed -i s/^a1/a2/ AGENTS.md");
    project.commit();
    project.put("a.md", "a3\n");
    project.put("new.md", "text\n");
    project.commit();
    let head = project.change();
    for target in ["main", "work~1", "main", "work"] {
        project.git(&format!("checkout -q {target}"));
        assert!(project.is_clean(), "rewritten on {target}");
    }
    assert_eq!(project.change(), head);
}

fn a_teammates_branch_is_only_looked_at(project: &Project) {
    let mate = project.teammate();
    mate.put("a.md", "a1\ntheirs\n");
    mate.delete("z.md");
    mate.commit();
    project.put("a.md", "mine\na1\n");
    project.commit();
    let head = project.change();
    project.git(&format!("fetch -q {} main:review", mate.root.display()));
    for target in ["review", "main", "--detach review", "main"] {
        project.git(&format!("switch -q {target}"));
        assert!(project.is_clean());
    }
    assert_eq!(project.change(), head);
    project.git("merge -q review -m merge");
    project.expect("a.md=mine,a1,theirs m.md=1,2,3");
    project.synced();
    assert!(project.is_clean());
}

fn a_branch_that_is_ahead_is_not_written_over(project: &Project) {
    let mate = project.teammate();
    mate.put("z.md", "z1\ntheirs\n");
    mate.commit();
    project.git(&format!("fetch -q {} main:review", mate.root.display()));
    project.git("switch -q review");
    project.put("a.md", "a2\n");
    assert_mentions(&project.run(&["sync"]).stderr, "sync --take");
    assert_mentions(&project.mirror_status(), "not written");
    assert!(project.is_clean());
    project.run(&["sync", "--take"]).ok();
    project.expect("a.md=a2 m.md=1,2,3 z.md=z1,theirs");
    assert!(project.page().contains("a2") && project.page().contains("theirs"));
}

fn a_stash_rolls_nothing_back(project: &Project) {
    project.sh("sed -i s/^a1/a2/ AGENTS.md");
    project.synced();
    project.git("stash -q");
    assert!(project.is_clean(), "rewritten after the stash");
    project.put("a.md", "a1\n");
    project.put("z.md", "z1\nshort-lived\n");
    project.synced();
    project.git("stash -q");
    project.put("z.md", "z1\n");
    let head = project.change();
    for command in ["stash pop -q", "checkout -q AGENTS.md", "stash pop -q", "commit -qam popped"] {
        project.git(command);
    }
    project.synced();
    assert_eq!(project.change(), head);
    project.expect(START);
}

fn a_merged_stash_brings_no_deleted_line_back(project: &Project) {
    project.put("a.md", "a1\nwrong\n");
    project.synced();
    project.git("stash -q");
    project.put("a.md", "a1\n");
    project.put("z.md", "z2\n");
    project.commit();
    project.git("stash pop -q");
    project.expect("a.md=a1 m.md=1,2,3 z.md=z2");
}

fn an_aborted_rebase_or_merge_changes_nothing(project: &Project) {
    let mate = project.teammate();
    mate.put("a.md", "theirs\n");
    mate.put("new.md", "text\n");
    mate.commit();
    project.put("a.md", "mine\n");
    project.commit();
    let head = project.change();
    project.git(&format!("fetch -q {} main:review", mate.root.display()));
    for operation in ["rebase", "merge", "cherry-pick"] {
        project.git(&format!("{operation} review && exit 1 || true"));
        assert_mentions(&project.page(), "<<<<<<< ours");
        project.git(&format!("{operation} --abort"));
    }
    // This one stops with a file that can be read.
    project.git("rebase review -X ours || git checkout -q review AGENTS.md");
    project.git("rebase --abort");
    project.synced();
    assert_eq!((project.change(), project.is_clean()), (head, true));
}

fn a_commit_may_return_to_an_earlier_text(project: &Project) {
    project.put("a.md", "tabs\n");
    project.commit();
    for _ in 0..2 {
        project.put("a.md", "spaces\n");
        project.commit();
        project.script("sed -i s/^spaces/tabs/ AGENTS.md; git commit -qam back");
        project.expect("a.md=tabs m.md=1,2,3 z.md=z1");
    }
    // The commit does not differ from the one before in that memory, but the file did.
    project.put("a.md", "uncommitted\n");
    project.put("z.md", "z2\n");
    project.synced();
    project.script("sed -i s/^uncommitted/tabs/ AGENTS.md; git commit -qam back");
    project.expect("a.md=tabs m.md=1,2,3 z.md=z2");
}

fn a_revert_applies(project: &Project) {
    project.put("a.md", "a2\n");
    project.put("new.md", "text\n");
    project.delete("z.md");
    project.commit();
    project.git("revert --no-edit HEAD");
    project.expect(START);
    project.git("revert --no-edit HEAD");
    project.expect("a.md=a2 m.md=1,2,3 new.md=text");
    project.git("checkout -q HEAD~3 -- AGENTS.md");
    project.git("commit -qm 'as it was'");
    project.expect(START);
    project.git("reset -q --hard HEAD~1");
    project.expect(START);
}

fn a_commit_of_an_older_render_rolls_nothing_back(project: &Project) {
    project.put("a.md", "staged\n");
    project.synced();
    project.git("add AGENTS.md");
    project.put("a.md", "a1\n");
    project.synced();
    for command in [
        "commit -qm staged",
        "commit -q --amend -m again",
        "reset -q --soft HEAD~1",
        "commit -qm more",
    ] {
        project.git(command);
    }
    project.synced();
    project.expect(START);
}

fn a_squash_brings_no_deleted_line_back(project: &Project) {
    let mate = project.teammate();
    project.git("switch -qc work");
    project.put("a.md", "a1\nwrong\n");
    project.put("wrong.md", "wrong\n");
    project.commit();
    mate.put("z.md", "z1\ntheirs\n");
    mate.commit();
    mate.git(&format!(
        "pull -q --squash --no-rebase {} work; git commit -qm squash",
        project.root.display()
    ));
    mate.expect("a.md=a1,wrong m.md=1,2,3 wrong.md=wrong z.md=z1,theirs");
    project.put("a.md", "a1\n");
    project.delete("wrong.md");
    project.commit();
    project.git("switch -q main");
    project.pull(&mate, "--ff-only");
    project.expect("a.md=a1 m.md=1,2,3 z.md=z1,theirs");
}

fn a_delete_counts_though_its_memory_came_by_a_squash(project: &Project) {
    let mate = project.teammate();
    project.git("switch -qc work");
    project.put("wrong.md", "wrong\n");
    project.commit();
    mate.git(&format!("pull -q --squash {} work; git commit -qm squash", project.root.display()));
    mate.delete("wrong.md");
    mate.put("z.md", "z2\n");
    mate.commit();
    project.git("switch -q main");
    project.pull(&mate, "--ff-only");
    project.expect("a.md=a1 m.md=1,2,3 z.md=z2");
}

fn a_rebase_brings_no_deleted_line_back(project: &Project) {
    project.git("switch -qc work");
    project.put("a.md", "a1\nwrong\n");
    project.commit();
    project.git("switch -q main");
    project.put("z.md", "z2\n");
    project.commit();
    project.put("a.md", "a1\n");
    project.commit();
    project.git("switch -q work");
    project.git("rebase -q main");
    project.expect("a.md=a1 m.md=1,2,3 z.md=z2");
}

fn a_staged_squash_waits_for_its_commit(project: &Project) {
    let mate = project.teammate();
    mate.delete("z.md");
    mate.commit();
    project.pull(&mate, "--squash --no-rebase");
    project.put("a.md", "a2\n");
    assert_mentions(&project.run(&["sync"]).stderr, "staged");
    project.git("commit -qam squash");
    project.expect("a.md=a2 m.md=1,2,3");
    project.wait_for_page("a2");
}

fn an_edit_on_another_branch_takes_only_itself(project: &Project) {
    project.git("branch old");
    project.put("m.md", "1\n3\n4\n");
    project.put("new.md", "text\n");
    project.commit();
    project.git("switch -q old");
    project.script("sed -i 's/^1$/one/' AGENTS.md");
    project.expect("a.md=a1 m.md=one,3,4 new.md=text z.md=z1");
}

fn an_edit_under_a_forgotten_stamp_keeps_committed_lines(project: &Project) {
    project.sh("sed 's/base:/base:0/; s/^1$/one/' AGENTS.md > ../buffer");
    project.put("m.md", "1\n2\n3\n4\n");
    project.put("new.md", "text\n");
    project.commit();
    project.script("cp ../buffer AGENTS.md");
    project.expect("a.md=a1 m.md=one,2,3,4 new.md=text z.md=z1");
}

fn an_edit_under_a_forgotten_stamp_brings_no_memory_back(project: &Project) {
    project.sh("sed 's/base:/base:0/; s/^1$/one/' AGENTS.md > ../buffer");
    project.delete("z.md");
    project.commit();
    project.script("cp ../buffer AGENTS.md");
    project.expect("a.md=a1 m.md=one,2,3");
}

#[test]
fn a_commit_in_the_middle_of_a_round_hides_no_later_delete() {
    let project = Project::new(Pace::Watched);
    project.unmount();
    // This git commits right after the daemon has read the reflog.
    project.sh(r#"mkdir ../bin; real=$(command -v git)
        cat > ../bin/git <<END
#!/bin/sh
$real "\$@" || exit
case "\$*" in *"log --walk-reflogs"*) rm ../armed && $real commit -qam raced;; esac
exit 0
END
        chmod +x ../bin/git; PATH=$PWD/../bin:$PATH memmount serve"#);
    for name in ["kept.md", "deleted.md"] {
        project.put(name, name);
        project.synced();
    }
    project.sh("touch ../armed; memmount sync; test ! -e ../armed");
    let mate = project.teammate();
    mate.delete("deleted.md");
    mate.commit();
    project.pull(&mate, "--squash --no-rebase");
    project.git("commit -qm squash");
    project.expect("a.md=a1 kept.md=kept.md m.md=1,2,3 z.md=z1");
}

#[test]
fn a_memory_that_changes_during_a_rebase_is_written_after_it() {
    let project = Project::new(Pace::Watched);
    project.put("a.md", "a2\n");
    project.commit();
    project.try_sh("git rebase -q HEAD~1 --exec false").fails(1, "false");
    project.put("z.md", "z2\n");
    project.run(&["sync"]).fails(1, "rebase");
    project.sh("git rebase --abort");
    assert_mentions(&project.wait_for_page("z2"), "a2");
}

#[test]
fn without_the_driver_a_conflict_on_the_stamp_alone_is_resolved() {
    let project = Project::new(Pace::Watched);
    let mate = project.teammate();
    mate.put("z.md", "z2\nz1\n");
    mate.commit();
    project.put("a.md", "a2\n");
    project.commit();
    project.sh("echo 'AGENTS.md merge=text' >> .git/info/attributes");
    project.pull(&mate, "--no-rebase && exit 1 || true");
    wait_until("the markers are gone", || !project.page().contains("<<<<<<<"));
    project.git("commit -qam merge");
    project.expect("a.md=a2 m.md=1,2,3 z.md=z2,z1");
    assert_eq!(project.synced().matches("base:").count(), 1);
    assert!(project.is_clean());
}

#[test]
fn git_merges_by_lines_once_memmount_is_gone() {
    let project = Project::new(Pace::Watched);
    project.unmount();
    project.sh(
        "sed -i \"s|'/[^']*'|/no/memmount|\" .git/config; grep -q /no/memmount .git/config
         git switch -qc other; sed -i s/^a1/a2/ AGENTS.md; git commit -qam other
         git switch -q main; sed -i s/^z1/z2/ AGENTS.md; git commit -qam main; git merge -q other -m merge",
    );
    assert!(project.page().contains("a2") && project.page().contains("z2"));
}

#[test]
fn tracking_both_is_warned_of() {
    let project = Project::new(Pace::Watched);
    project.sh("git add -f memories; memmount unmount");
    assert_mentions(&project.run(&["mount"]).stderr, "tracks both");
}
