//! Plain files on a disk that ignores case. `scripts/test-portable` makes one, and runs these.

use crate::support::*;

fn served() -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("touch memories/trial; rm memories/TRIAL");
    ws.start(&["serve"]).ok();
    ws
}

fn warnings(ws: &Workspace) -> String {
    ws.status()["warnings"].to_string()
}

#[test]
#[ignore = "it needs such a disk"]
fn both_memories_stay_whole_and_status_names_them() {
    let ws = served();
    ws.create("a.md", "small\n");
    ws.create("A.md", "capital\n");
    ws.write("a.md", "small\nedited\n");
    ws.tool(insert("/memories/A.md", 1, "more")).ok();
    for _ in 0..2 {
        assert_eq!([ws.view("a.md"), ws.view("A.md")], ["small\nedited\n", "capital\nmore\n"]);
        assert_eq!((ws.list(""), ws.read("a.md")), (vec!["a.md".into()], "small\nedited\n".into()));
        assert_mentions(&warnings(&ws), "/memories/A.md and /memories/a.md");
        ws.unmount();
        ws.run(&["serve"]).ok();
    }
    assert_eq!(ws.actions("A.md"), ["edit via tool", "create via tool"]);
    ws.crash(&ws.daemon());
    ws.run(&["serve"]).ok();
    ws.tool(delete("/memories/a.md")).ok();
    assert_eq!((ws.list(""), ws.read("A.md")), (vec!["A.md".into()], "capital\nmore\n".into()));
    assert_eq!(warnings(&ws), "[]");
}

#[test]
#[ignore = "it needs such a disk"]
fn a_folder_that_clashes_takes_nothing_from_the_other() {
    let ws = served();
    ws.create("notes/a.md", "small\n");
    ws.create("Notes/a.md", "capital\n");
    ws.create("Notes/b.md", "other\n");
    assert_mentions(&warnings(&ws), ": /memories/Notes and /memories/notes;");
    assert_eq!(ws.list("notes"), ["a.md"]);
    ws.sh("rm -r memories/notes");
    assert!(!ws.has("notes"));
    wait_until("the other has its files", || ws.path("Notes/b.md").exists());
    assert_eq!([ws.view("Notes/a.md"), ws.read("Notes/a.md")], ["capital\n"; 2]);
}

#[test]
#[ignore = "it needs such a disk"]
fn a_rename_may_change_only_the_case() {
    let ws = served();
    ws.create("d/a.md", "text\n");
    ws.tool(rename("/memories/d/a.md", "/memories/d/A.md")).ok();
    ws.tool(rename("/memories/d", "/memories/D")).ok();
    assert_eq!([ws.list(""), ws.list("D")], [["D"], ["A.md"]]);
    std::fs::rename(ws.path("D/A.md"), ws.path("D/a.MD")).unwrap();
    assert_eq!(ws.actions("D/a.MD")[0], "rename via folder");
    assert!(!ws.has("D/A.md"));
    assert_eq!(warnings(&ws), "[]");
}

#[test]
#[ignore = "it needs such a disk"]
fn modes_and_times_that_the_disk_makes_up_are_no_change() {
    let ws = served();
    ws.create("d/a.md", "one\n");
    ws.create("d/a.md", "two\n");
    ws.unmount();
    ws.run(&["serve"]).ok();
    ws.write("d/a.md", "six\n");
    assert_eq!(ws.actions("/memories"), ["edit via folder", "edit via tool", "create via tool"]);
    assert_eq!(ws.head(), "3");
}

#[test]
#[ignore = "it needs such a disk"]
fn an_export_to_such_a_disk_overwrites_neither() {
    let (disk, ws) = (served(), Workspace::new(Backend::Memory));
    ws.start(&["serve"]).ok();
    ws.create("A.md", "capital\n");
    ws.create("a.md", "small\n");
    ws.run(&["export", "--to", disk.path("out").to_str().unwrap()]).fails(1, "for one name");
    assert_eq!(disk.read("out/A.md"), "capital\n");
}
