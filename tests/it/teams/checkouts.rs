//! What one member does to a checkout leaves the team's store whole.

use super::hosts;
use crate::git::init_project;
use crate::support::*;

/// Holds no folder open, and deletes from several threads.
const BY_PATH: &str = "python3 -c '
import concurrent.futures, os, pathlib
files = [path for path in pathlib.Path(\"memories\").rglob(\"*\") if path.is_file()]
list(concurrent.futures.ThreadPoolExecutor(3).map(os.remove, files))'";

/// Gives a store `count` memories, in a pinned folder if `folder` names one.
fn fill(mate: &Workspace, count: usize, folder: &str) -> String {
    mate.sh(&format!(
        "mkdir -p many/{folder}; for n in $(seq {count}); do echo $n > many/{folder}/$n.md; done
         chmod 600 many/{folder}/1.md; memmount import many; memmount pin /memories/{folder}"
    ));
    state(mate)
}

fn state(ws: &Workspace) -> String {
    // A command that finds nothing to change has first caught up with the server.
    assert!(ws.tool(delete("/memories/none")).is_error);
    ws.sh("memmount history /memories --json; memmount call '{\"command\":\"pins\"}'
           cd memories; find . -printf '%p %y %m\\n' | sort; grep -r '' . | sort")
}

/// Runs each command in the checkout of a new member.
fn assert_survives(count: usize, folder: &str, commands: &[&str]) {
    let url = fresh_schema();
    let [mate] = hosts(Backend::Postgres, &url);
    let before = fill(&mate, count, folder);
    for command in commands {
        let member = super::host(Backend::Postgres, &url, "member");
        assert_ne!(member.try_sh(command).code, Some(0), "{command}");
        assert_eq!(state(&mate), before, "{command}");
    }
}

const WHOLE_CHECKOUT: [&str; 6] = [
    "rm -rf memories .memmount",
    "rm -rf .memmount memories",
    "ln -s project ../link; rm -rf ../link/memories",
    "find memories -delete",
    "python3 -c 'import shutil; shutil.rmtree(\"memories\")'",
    "other=$(mktemp -dp /dev/shm); trap 'rm -rf $other' EXIT; cd ..; mv project $other",
];

#[test]
fn one_memory_survives() {
    assert_survives(1, "", &WHOLE_CHECKOUT);
}

#[test]
fn a_deep_folder_survives() {
    assert_survives(20, "a/b/c/d/e/f", &[&WHOLE_CHECKOUT[..], &[BY_PATH]].concat());
}

#[test]
fn many_memories_survive() {
    assert_survives(1500, "", &["rm -rf ../project", "find memories -type f -delete"]);
}

#[test]
fn the_log_says_what_was_kept_and_how_to_mean_it() {
    let [mate, member] = hosts(Backend::Postgres, &fresh_schema());
    let before = fill(&mate, 3, "");
    assert_eq!(state(&member), before);
    member.try_sh("rm memories/*").fails(1, "not permitted");
    assert_eq!([state(&member), state(&mate)], [&*before; 2]);
    assert_mentions(&member.run(&["log"]).ok(), "memmount clear --yes");
    assert_mentions(&mate.run(&["log"]).ok(), "put back");
    member.run(&["clear", "--yes"]).ok();
    wait_until("the mate has none", || mate.list("").is_empty());
}

#[test]
fn what_a_mate_adds_meanwhile_does_not_hide_the_loss() {
    let [mate, member] = hosts(Backend::Postgres, &fresh_schema());
    let before = fill(&mate, 3, "");
    assert_eq!(state(&member), before);
    let script = format!(
        "find memories -name '?.md' -delete -exec memmount -C {} call '{}' ';'",
        mate.root.display(),
        create("/memories/new.md", "new"),
    );
    member.try_sh(&script).fails(1, "not permitted");
    state(&member);
    assert_eq!(member.list(""), ["1.md", "2.md", "3.md", "new.md"]);
}

#[test]
fn the_last_memory_can_be_deleted_but_not_a_folder_with_all() {
    let [ws] = hosts(Backend::Postgres, &fresh_schema());
    ws.sh("echo a > memories/first.md; rm memories/first.md
           echo a > memories/only.md; rm memories/only.md
           echo a > memories/only.md; mv memories/only.md .");
    assert_eq!(ws.list(""), [""; 0]);
    ws.sh("mkdir memories/d; touch memories/d/{a,b,c}");
    for command in ["rm -r memories/d", "python3 -c 'import shutil; shutil.rmtree(\"memories/d\")'"]
    {
        ws.sh(&format!("{command} || true"));
        wait_until("all are back", || ["d/a", "d/b", "d/c"].iter().all(|it| ws.path(it).exists()));
        ws.run(&["undo", "--deletes"]).ok();
    }
}

#[test]
fn git_clean_takes_nothing_even_where_it_enters_the_mount() {
    let [mate, member] = hosts(Backend::Postgres, &fresh_schema());
    init_project(&member);
    member.create("tracked.md", "tracked\n");
    member.sh("git add -f memories; git commit -qm second");
    let before = fill(&mate, 20, "d/e");
    assert_eq!(state(&member), before);
    for command in
        ["git clean -fdX", "git clean -fd memories/d", "git stash -a", "git clean -ffdx memories"]
    {
        member.sh(command);
        assert_eq!([state(&member), state(&mate)], [&*before; 2], "{command}");
    }
}

#[test]
fn a_stash_comes_back_when_the_project_tracks_the_memories() {
    let [ws] = hosts(Backend::Postgres, &fresh_schema());
    ws.sh("git init -q; memmount unmount");
    ws.start(&["mount", "--tracked"]).ok();
    ws.create("tracked.md", "tracked\n");
    ws.sh("git add -A; git commit -qm first");
    ws.create("new.md", "new\n");
    ws.sh("touch junk; git stash -u; test ! -e junk; git stash pop; test -e junk");
    assert_eq!(ws.list(""), ["new.md", "tracked.md"]);
}

#[test]
fn removing_a_folder_above_the_mount_deletes_nothing_even_for_a_moment() {
    // `rm` has let go of the mount point by the time it reaches a deep file, and a path through a
    // symlink does not name the mount point.
    for (folder, path) in [("a/b/c/d/e/f", "above"), ("", "../link/above")] {
        let [ws] = hosts(Backend::Postgres, &fresh_schema());
        ws.sh(&format!("mkdir -p memories/{folder}; touch memories/{folder}/{{1,2,3}}.md"));
        ws.sh("memmount unmount; mkdir above; ln -s project ../link");
        ws.start(&["mount", "above/memories"]).ok();
        assert_eq!(ws.sh(&format!("rm -rfv {path} || true")), "", "{path}");
    }
}

const BY_MANY: [&str; 6] = [
    "find memories -type f -exec rm {} ';'",
    "for file in memories/d/*; do rm $file; done",
    "find memories -type f | xargs -n 2 rm",
    "for file in memories/d/*; do unlink $file || unlink $file; done",
    "rm memories/d/[1-9].md memories/d/1[01].md",
    "rm -r memories/d",
];

#[test]
fn most_memories_survive_however_many_processes_delete_them() {
    let [mate, member] = hosts(Backend::Postgres, &fresh_schema());
    let before = fill(&mate, 12, "d");
    assert_eq!(state(&member), before);
    for command in BY_MANY {
        member.sh(&format!("set +e; {command}; true"));
        assert_eq!(state(&mate), before, "{command}");
        assert_mentions(&member.run(&["status"]).ok(), "memmount sync --confirm-deletes");
        assert_mentions(&member.run(&["undo", "--deletes"]).ok(), "Kept 1");
        assert!(!member.run(&["status"]).ok().contains("confirm-deletes"));
    }
    member.run(&["undo", "--deletes"]).fails(1, "no deletes are held");
}

#[test]
fn only_a_person_confirms_and_that_is_one_change() {
    let [mate, member] = hosts(Backend::Postgres, &fresh_schema());
    let before = fill(&mate, 6, "");
    assert_eq!(state(&member), before);
    member.run(&["sync", "--confirm-deletes"]).fails(1, "no deletes are held");
    member.try_sh("rm memories/[1-5].md").fails(1, "not permitted");
    member.try_sh("CLAUDECODE=1 memmount sync --confirm-deletes").fails(1, "only a person");
    mate.create("2.md", "written anew\n");
    assert_mentions(&member.run(&["sync", "--confirm-deletes"]).ok(), "Deleted 4 memories");
    assert_eq!(member.list(""), ["2.md", "6.md"]);
    member.run(&["undo"]).ok();
    assert_eq!(member.list("").len(), 6);
}

#[test]
fn what_a_program_deletes_last_comes_back_unless_it_was_saving() {
    let [ws] = hosts(Backend::Postgres, &fresh_schema());
    fill(&ws, 2, "");
    std::fs::remove_file(ws.path("1.md")).unwrap();
    std::fs::remove_file(ws.path("2.md")).unwrap();
    wait_until("both are back", || ws.list("") == ["1.md", "2.md"]);
    ws.sh("rm memories/1.md");
    std::fs::remove_file(ws.path("2.md")).unwrap();
    ws.write("2.md", "saved\n");
    ws.unmount();
    ws.resume();
    assert_eq!(ws.list(""), ["2.md"]);
}
