//! The kernel caches everything, so each scenario warms a cache before the tool outdates it.

use std::fs::{self, File};
use std::io::read_to_string;

use crate::support::*;

#[cfg(target_os = "linux")]
on_every_backend!(a_file_opened_just_after_it_was_replaced_has_its_old_text);
on_every_backend!(
    a_new_file_replaces_a_cached_absence,
    an_edit_shows_in_stat_and_read,
    a_deleted_folder_goes_with_all_in_it,
    a_renamed_folder_moves_all_in_it,
    a_file_may_become_a_folder,
    an_open_reader_keeps_one_whole_text,
);

fn a_new_file_replaces_a_cached_absence(ws: &Workspace) {
    for (folder, name, path) in [("", "d", "d/a.md"), ("d", "b.md", "d/b.md")] {
        assert!(!ws.path(path).exists());
        assert!(!ws.list(folder).contains(&name.into()));
        ws.create(path, "text");
        assert!(ws.list(folder).contains(&name.into()));
        assert_eq!(ws.read(path), "text");
    }
}

fn an_edit_shows_in_stat_and_read(ws: &Workspace) {
    let mut last = None;
    for text in ["one", "two", "longer", ""] {
        ws.create("a.md", text);
        let stat = fs::metadata(ws.path("a.md")).unwrap();
        assert_eq!(stat.len(), text.len() as u64);
        assert_ne!(stat.modified().ok(), last);
        assert_eq!(ws.read("a.md"), text);
        last = stat.modified().ok();
    }
}

fn a_deleted_folder_goes_with_all_in_it(ws: &Workspace) {
    ws.create("d/e/a.md", "text");
    assert_eq!(ws.sh("grep -rl text memories"), "memories/d/e/a.md\n");
    ws.tool(delete("/memories/d")).ok();
    assert_eq!(errno(fs::metadata(ws.path("d/e/a.md"))), Errno::NOENT);
    assert!(ws.list("").is_empty());

    ws.create("d/e/b.md", "text");
    assert_eq!(ws.list("d/e"), ["b.md"]);
}

fn a_renamed_folder_moves_all_in_it(ws: &Workspace) {
    ws.create("d/a.md", "text");
    assert_eq!(ws.sh("grep -rl text memories"), "memories/d/a.md\n");
    assert!(!ws.path("e").exists());
    ws.tool(rename("/memories/d", "/memories/e")).ok();
    assert!(!ws.path("d/a.md").exists());
    assert_eq!(ws.sh("grep -rl text memories"), "memories/e/a.md\n");
}

fn a_file_may_become_a_folder(ws: &Workspace) {
    ws.create("x", "file");
    assert_eq!(ws.read("x"), "file");
    ws.tool(delete("/memories/x")).ok();
    ws.create("x/a.md", "inside");
    assert_eq!(ws.read("x/a.md"), "inside");
}

fn an_open_reader_keeps_one_whole_text(ws: &Workspace) {
    ws.create("a.md", "the old text");
    let reader = File::open(ws.path("a.md")).unwrap();
    ws.create("a.md", "new");
    assert_eq!(ws.read("a.md"), "new");
    assert_eq!(read_to_string(reader).unwrap(), "the old text");
}

#[cfg(target_os = "linux")]
fn a_file_opened_just_after_it_was_replaced_has_its_old_text(ws: &Workspace) {
    use rustix::fs::{Mode, OFlags, open};
    use std::os::fd::AsRawFd;
    ws.write("a.md", "one\n");
    // Looked up, but not opened yet.
    let found = open(ws.path("a.md"), OFlags::PATH, Mode::empty()).unwrap();
    ws.create("a.md", "two\n");
    let text = std::fs::read_to_string(format!("/proc/thread-self/fd/{}", found.as_raw_fd()));
    assert_eq!(text.unwrap(), "one\n");
}
