//! The kernel sends deletes one by one. History, the log and `undo` see the action.

use crate::support::*;

on_every_backend!(
    a_recursive_delete_is_one_change,
    each_command_is_a_change_of_its_own,
    a_folder_comes_back_with_its_scratch_files,
    a_file_made_again_does_not_join_a_larger_delete,
);

fn tree(ws: &Workspace) -> String {
    ws.sh("cd memories; find . -printf '%p %y %m\\n' | sort; grep -r '' . | sort; memmount call '{\"command\":\"pins\"}'")
}

fn newest_event(ws: &Workspace) -> String {
    ws.run(&["log", "-n", "1"]).ok()
}

fn a_recursive_delete_is_one_change(ws: &Workspace) {
    ws.sh("cd memories; mkdir -p d/e/f d/empty; for f in stays{1..4} d/{a,b} d/e/{a,f/a}; do echo $f > $f; done");
    ws.run(&["pin", "d/e"]).ok();
    let before = tree(ws);
    for delete in [
        "rm -r memories/d",
        "find memories/d -delete",
        "python3 -c 'import shutil; shutil.rmtree(\"memories/d\")'",
    ] {
        let (changes, events) = (ws.history("/memories").len(), ws.log(&["-n", "999"]).len());
        ws.sh(delete);
        assert_eq!(ws.history("/memories").len(), changes + 1, "{delete}");
        assert_eq!(ws.log(&["-n", "999"]).len(), events + 1, "{delete}");
        assert!(newest_event(ws).ends_with("delete       /memories/d\n"), "{}", newest_event(ws));
        ws.run(&["undo"]).ok();
        assert_eq!(tree(ws), before, "{delete}");
    }
}

#[test]
fn thousands_of_files_go_and_come_back_as_one() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.sh(
        "mkdir many; for n in {1..3000}; do echo $n > many/$n; done; memmount import many --into d",
    );
    ws.sh("rm -r memories/d");
    assert_eq!(ws.actions("d"), ["delete via mount", "create via cli"]);
    assert_eq!(ws.log(&[]).len(), 2);
    ws.sh("memmount undo; diff -r many memories/d");
}

fn each_command_is_a_change_of_its_own(ws: &Workspace) {
    ws.sh("cd memories; touch stays a b c d e; rm a; rm b c");
    assert!(newest_event(ws).ends_with("/memories/b and 1 more\n"), "{}", newest_event(ws));
    ws.run(&["undo"]).ok();
    assert_eq!(ws.list(""), ["b", "c", "d", "e", "stays"]);

    // A program that goes on running, such as an editor, deletes each file for its own reason.
    std::fs::remove_file(ws.path("d")).unwrap();
    std::fs::remove_file(ws.path("e")).unwrap();
    ws.run(&["undo"]).ok();
    assert_eq!(ws.list(""), ["b", "c", "e", "stays"]);
}

fn a_folder_comes_back_with_its_scratch_files(ws: &Workspace) {
    ws.sh("cd memories; mkdir -p d/e only; for f in stays d/{b.md,b.md~,e/.b.md.swp} only/b.md~; do echo $f > $f; done");
    let before = tree(ws);
    let by_tool = format!("memmount call '{}'", delete("/memories/d"));
    for delete in ["rm -r memories/d", "rm -r memories/only", &by_tool, "memmount clear --yes"] {
        ws.sh(&format!("{delete}; memmount undo"));
        assert_eq!(tree(ws), before, "{delete}");
    }
    assert_eq!(ws.texts("d/b.md")[0], "d/b.md\n");
    assert!(!ws.run(&["ls"]).ok().contains('~'));
}

fn a_file_made_again_does_not_join_a_larger_delete(ws: &Workspace) {
    ws.sh("cd memories; touch stays a b; rm a b; echo new | tee a > b");
    ws.run(&["undo"]).ok();
    assert_eq!(ws.list("").len(), 2);
    assert_eq!(ws.actions("a"), ["create via mount", "delete via mount", "create via mount"]);
}
