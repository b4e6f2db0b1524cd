//! Two clones, each with a store of its own, that pull from each other.

use super::project::*;
use super::*;

at_every_pace!(
    a_pull_deletes_renames_and_goes_back,
    different_memories_merge_rebase_and_autostash,
    one_memory_merges_by_lines_and_across_a_rename,
    a_pull_counts_though_the_branch_was_left_at_once,
    a_fresh_clone_only_looks_at_old_commits,
    a_resolved_conflict_applies,
    both_texts_stay_where_a_commit_meets_an_uncommitted_change,
    a_withheld_credential_is_neither_lost_nor_fought_over,
    clearing_reaches_the_other_clone,
    an_edit_after_a_restore_takes_nothing_back,
    a_line_in_the_place_of_a_restored_one_does_not_replace_it,
    an_edit_that_git_did_not_precede_takes_an_earlier_one_back,
    an_edit_counts_though_an_autostash_merged_it_at_once,
    a_second_delete_counts_after_new_lines_outweighed_the_first,
    a_second_delete_counts_after_a_rebase_dropped_the_first,
    a_delete_counts_right_after_a_stash_was_merged,
    a_deleted_memory_that_both_kept_under_two_names_is_one,
    an_edit_back_to_an_earlier_text_counts_though_git_took_it_at_once,
    committing_what_was_staged_earlier_takes_nothing_back,
);

/// Both have these memories, and nothing to commit after one more exchange.
#[track_caller]
fn assert_settled(one: &Project, two: &Project, expected: &str) {
    for (project, other) in [(one, two), (two, one)] {
        project.pull(other, "--no-rebase");
        project.synced();
        project.expect(expected);
        assert!(project.is_clean(), "{}", project.sh("git diff"));
    }
}

fn a_pull_deletes_renames_and_goes_back(project: &Project) {
    project.put("a.md", "a2\n");
    project.put("d/gone.md", "text\n");
    project.run(&["pin", "m.md"]).ok();
    project.commit();
    let mate = project.teammate();
    mate.put("a.md", "a1\n");
    mate.delete("d");
    mate.call(rename("/memories/m.md", "/memories/n.md"));
    mate.commit();
    assert_settled(project, &mate, "a.md=a1 n.md=1,2,3 z.md=z1");
    assert_eq!(project.run(&["call", r#"{"command":"pins"}"#]).ok().trim(), "/memories/n.md");
}

fn different_memories_merge_rebase_and_autostash(project: &Project) {
    let mate = project.teammate();
    let mut expected = START.to_owned();
    for (round, options) in ["--no-rebase", "--rebase", "--rebase --autostash"].iter().enumerate() {
        // Next to each other in the file, where git by itself would stop.
        mate.put(&format!("z{round}a.md"), "theirs\n");
        mate.commit();
        project.put(&format!("z{round}b.md"), "mine\n");
        if options.contains("autostash") {
            drop(project.synced())
        } else {
            project.commit()
        }
        project.pull(&mate, options);
        project.synced();
        project.git("commit -qam rest || true");
        expected += &format!(" z{round}a.md=theirs z{round}b.md=mine");
        assert_settled(&mate, project, &expected);
    }
    assert_eq!(project.sh("git stash list"), "");
}

fn one_memory_merges_by_lines_and_across_a_rename(project: &Project) {
    let mate = project.teammate();
    mate.put("m.md", "1\n3\ntheirs\n");
    mate.sh("sed -i '1i Their own text' AGENTS.md");
    mate.commit();
    project.call(rename("/memories/m.md", "/memories/n.md"));
    project.put("n.md", "1\n2\n3\nmine\n");
    project.commit();
    assert_settled(project, &mate, "a.md=a1 n.md=1,3,mine,theirs z.md=z1");
    assert!(project.page().starts_with("Their own text\n"));
}

fn a_pull_counts_though_the_branch_was_left_at_once(project: &Project) {
    let mate = project.teammate();
    mate.delete("z.md");
    mate.commit();
    project.git("switch -qc work");
    project.pull(&mate, "--ff-only; git switch -q main");
    project.expect("a.md=a1 m.md=1,2,3");
    assert!(project.is_clean());
}

fn a_fresh_clone_only_looks_at_old_commits(project: &Project) {
    project.git("switch -qc side");
    project.put("side.md", "text\n");
    project.commit();
    project.git("switch -q main");
    project.put("a.md", "a2\n");
    project.delete("z.md");
    project.delete("side.md");
    project.commit();
    let mate = project.teammate();
    for command in [
        "checkout -q HEAD~1",
        "switch -q side",
        "switch -q main",
        "restore --source HEAD~1 AGENTS.md",
    ] {
        mate.git(command);
        mate.expect("a.md=a2 m.md=1,2,3");
    }
}

fn a_resolved_conflict_applies(project: &Project) {
    let mate = project.teammate();
    mate.put("a.md", "theirs\n");
    mate.put("z.md", "z2\n");
    mate.commit();
    project.put("a.md", "mine\n");
    project.commit();
    project.pull(&mate, "--no-rebase && exit 1 || true");
    assert_eq!(project.page().matches("<<<<<<<").count(), 1);
    project.script("sed -i '/^<<<<<<</,/^>>>>>>>/c agreed' AGENTS.md; git commit -qam merge");
    assert_settled(&mate, project, "a.md=agreed m.md=1,2,3 z.md=z2");
}

fn both_texts_stay_where_a_commit_meets_an_uncommitted_change(project: &Project) {
    let mate = project.teammate();
    mate.put("a.md", "theirs\n");
    mate.delete("z.md");
    mate.commit();
    project.put("a.md", "mine\n");
    project.put("z.md", "z1\nnews\n");
    project.synced();
    project.git("restore AGENTS.md");
    project.pull(&mate, "--ff-only");
    project.synced();
    assert_mentions(&project.mirror_status(), "both texts");
    project.expect("a.md=mine,theirs m.md=1,2,3 z.md=z1,news");
}

fn a_withheld_credential_is_neither_lost_nor_fought_over(project: &Project) {
    let mate = project.teammate();
    project.put("a.md", "a1\npostgres://app:Zq8vN2xLp4Rt@db\n");
    project.put("db.md", "postgres://app:Zq8vN2xLp4Rt@db\n");
    project.commit();
    assert!(!project.page().contains("Zq8vN2xLp4Rt"));
    mate.pull(project, "--ff-only");
    mate.put("z.md", "z2\n");
    mate.commit();
    project.pull(&mate, "--ff-only");
    project.synced();
    assert!(project.is_clean() && mate.is_clean());
    assert_mentions(&project.run(&["show", "db.md"]).ok(), "Zq8vN2xLp4Rt");

    project.put("a.md", "mended\n");
    project.delete("db.md");
    project.commit();
    assert_settled(&mate, project, "a.md=mended m.md=1,2,3 z.md=z2");
}

fn clearing_reaches_the_other_clone(project: &Project) {
    let mate = project.teammate();
    mate.script("sed -i '/^<memory /,/^<.memory>/d' AGENTS.md; git commit -qam wiped");
    project.pull(&mate, "--ff-only");
    project.expect(START);
    project.commit();
    mate.git("restore AGENTS.md");
    mate.pull(project, "--ff-only");
    mate.run(&["clear", "--yes"]).ok();
    mate.commit();
    project.pull(&mate, "--ff-only");
    assert_eq!(project.run(&["sync"]).code.zip(Some(project.list(""))), Some((0, vec![])));
}

fn an_edit_after_a_restore_takes_nothing_back(project: &Project) {
    let mut added = String::new();
    for (round, (discard, then)) in [
        ("restore AGENTS.md", "true"),
        ("reset -q --hard", "git commit -qam edit"),
        ("checkout -- .", "git stash -q"),
        ("checkout -- .", "git stash -q; git stash pop -q"),
    ]
    .into_iter()
    .enumerate()
    {
        project.script(&format!("sed -i 's/^1$/&\\nfirst{round}/' AGENTS.md"));
        project.synced();
        project.git(&format!("{discard}; sed -i 's/^3$/&\\nnext{round}/' AGENTS.md; {then}"));
        added = format!(",first{round}{added}");
        let next = String::from_iter((0..=round).rev().map(|round| format!(",next{round}")));
        project.expect(&format!("a.md=a1 m.md=1{added},2,3{next} z.md=z1"));
        project.synced();
        project.git("commit -qam rest");
    }
    project.script("sed -i 's/z.md/y.md/' AGENTS.md");
    project.synced();
    project.git("restore AGENTS.md; sed -i 's/^a1$/a2/' AGENTS.md; git commit -qam edit");
    project.change();
    assert_eq!(project.sh("cd memories; ls; cat a.md"), "a.md\nm.md\ny.md\na2\n");
}

fn a_line_in_the_place_of_a_restored_one_does_not_replace_it(project: &Project) {
    project.script("sed -i 's/^1$/&\\nfirst/' AGENTS.md");
    project.synced();
    project.git("restore AGENTS.md; sed -i 's/^1$/&\\nnext/' AGENTS.md");
    project.expect("a.md=a1 m.md=1,first,next,2,3 z.md=z1");
}

fn an_edit_that_git_did_not_precede_takes_an_earlier_one_back(project: &Project) {
    project.script("sed -i 's/^1$/&\\nslip/' AGENTS.md");
    project.synced();
    project.script("sed -i '/^slip$/d; s/^a1$/&\\ntpyo/' AGENTS.md");
    project.expect("a.md=a1,tpyo m.md=1,2,3 z.md=z1");
    project.script("sed -i 's/tpyo/typo/' AGENTS.md; git stash -q; git stash pop -q");
    project.expect("a.md=a1,typo m.md=1,2,3 z.md=z1");
}

fn an_edit_counts_though_an_autostash_merged_it_at_once(project: &Project) {
    let mate = project.teammate();
    for way in ["--no-rebase", "--rebase"] {
        mate.put("z.md", &format!("z{way}\n"));
        mate.commit();
        project.git("commit -q --allow-empty -m diverged");
        project.put("a.md", &format!("a{way}\n"));
        project.put("m.md", "1\n2\n3\nwrong\n");
        project.synced();
        let pull = format!("git pull -q --no-edit --autostash {way} {} main", mate.root.display());
        project.script(&format!("sed -i '/^wrong$/d' AGENTS.md; {pull}"));
        project.expect(&format!("a.md=a{way} m.md=1,2,3 z.md=z{way}"));
        project.commit();
    }
}

fn a_second_delete_counts_after_new_lines_outweighed_the_first(project: &Project) {
    let mate = project.teammate();
    project.delete("z.md");
    project.commit();
    mate.put("z.md", "z1\nnews\n");
    mate.commit();
    project.pull(&mate, "--no-rebase");
    project.expect("a.md=a1 m.md=1,2,3 z.md=z1,news");
    mate.delete("z.md");
    mate.commit();
    assert_settled(project, &mate, "a.md=a1 m.md=1,2,3");
}

fn a_second_delete_counts_after_a_rebase_dropped_the_first(project: &Project) {
    let mate = project.teammate();
    project.delete("z.md");
    project.put("a.md", "a2\n");
    project.commit();
    mate.put("z.md", "z1\nnews\n");
    mate.commit();
    project.pull(&mate, "--rebase");
    project.expect("a.md=a2 m.md=1,2,3 z.md=z1,news");
    mate.delete("z.md");
    mate.commit();
    assert_settled(project, &mate, "a.md=a2 m.md=1,2,3");
}

fn a_delete_counts_right_after_a_stash_was_merged(project: &Project) {
    let mate = project.teammate();
    mate.put("z.md", "z2\n");
    mate.commit();
    project.put("a.md", "a2\n");
    project.put("m.md", "1\n2\nuncommitted\n");
    project.synced();
    let pull = format!("git pull -q --rebase --autostash {} main", mate.root.display());
    project.script(&format!("{pull}; sed -i '/m.md\">$/,/^<.memory>$/d' AGENTS.md"));
    project.expect("a.md=a2 z.md=z2");
}

fn a_deleted_memory_that_both_kept_under_two_names_is_one(project: &Project) {
    let mate = project.teammate();
    for (ours, theirs) in [("n.md", "m.md"), ("n.md", "o.md")] {
        let old = if theirs == "m.md" { theirs } else { ours };
        project.put(old, "1\n2\n3\n");
        project.synced();
        project.git("commit -qam again || true");
        mate.pull(project, "--ff-only");
        project.delete(old);
        project.commit();
        project.put(ours, "1\n3\nmine\n");
        mate.delete(old);
        mate.put(theirs, "1\ntheirs\n2\n3\n");
        mate.commit();
        project.synced();
        project.git("restore AGENTS.md");
        project.pull(&mate, "--no-rebase");
        let new = if old == ours { theirs } else { ours };
        project.expect(&format!("a.md=a1 {new}=1,theirs,3,mine z.md=z1"));
        project.commit();
    }
}

fn an_edit_back_to_an_earlier_text_counts_though_git_took_it_at_once(project: &Project) {
    for (text, command) in [("a2", "commit -qam back"), ("a3", "stash -q")] {
        project.put("a.md", &format!("{text}\n"));
        project.synced();
        project.script("sed -i 's/^1$/&\\nslip/' AGENTS.md");
        project.synced();
        project.script(&format!("sed -i '/^slip$/d' AGENTS.md; git {command}"));
        project.expect(&format!("a.md={text} m.md=1,2,3 z.md=z1"));
    }
}

fn committing_what_was_staged_earlier_takes_nothing_back(project: &Project) {
    project.put("a.md", "a2\n");
    project.synced();
    project.git("add AGENTS.md; sed -i 's/^3$/&\\n4/' AGENTS.md");
    project.synced();
    project.git("commit -qm staged; git restore AGENTS.md");
    project.expect("a.md=a2 m.md=1,2,3,4 z.md=z1");
}

#[test]
fn hosts_of_a_shared_store_roll_nothing_back_by_a_pull() {
    let (one, mut two) = (Workspace::new(Backend::Postgres), Workspace::new(Backend::Postgres));
    two.url = one.url.clone();
    one.sh("git init -q; echo memories > .gitignore");
    one.start(&["serve", "--mirror", "AGENTS.md"]).ok();
    let commit = |text: &str| {
        one.create("a.md", text);
        one.sh("memmount sync; git add -A; git commit -qm change");
    };
    commit("first\n");
    two.sh(&format!("git clone -q {} .", one.root.display()));
    two.start(&["serve", "--mirror", "AGENTS.md"]).ok();
    two.unmount();
    commit("second\n");
    one.create("a.md", "third\n");
    two.sh("git pull -q; memmount sync");
    assert_eq!([one.view("a.md"), two.view("a.md")], ["third\n"; 2]);
}

#[test]
fn a_pull_counts_though_the_reflog_has_expired() {
    for pace in [Pace::Watched, Pace::Stopped] {
        let project = Project::new(pace);
        let mate = project.teammate();
        mate.delete("z.md");
        mate.commit();
        project.script("memmount unmount || true; git reflog expire --expire=all --all");
        project.git("switch -qc work");
        project.pull(&mate, "--ff-only; git switch -q main");
        project.expect("a.md=a1 m.md=1,2,3");
    }
}
