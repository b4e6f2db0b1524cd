use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::*;
use crate::journal::{Journal, Key};
use crate::store::{self, Author, Content, MemPath, Txn, Via, View};

struct Rig {
    temp: tempfile::TempDir,
    dir: PathBuf,
    journal: Arc<dyn Journal>,
    store: Arc<Store>,
}

fn path(text: &str) -> MemPath {
    MemPath::from_relative(text).unwrap()
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out");
        thread::sleep(Duration::from_millis(5));
    }
}

impl Rig {
    fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let journal = crate::store::tests::journal();
        let store = Store::open(journal.clone(), Default::default()).unwrap();
        Self { dir: temp.path().join("plain"), temp, journal, store }
    }

    fn open(&self) -> Arc<Folder> {
        Folder::open(&self.store, &self.dir, false, Missing::Refuse).unwrap()
    }

    fn restart(&self) {
        self.open().stop().unwrap();
    }

    fn change(&self, work: impl FnMut(&mut Txn<'_>) -> store::Result<()>) {
        self.store.transact(&Author::new("test", Via::Tool), "test", work).unwrap();
    }

    fn agent_writes(&self, name: &str, text: &str) {
        self.change(|txn| txn.write(&path(name), text.as_bytes()).map(drop));
    }

    fn sh(&self, script: &str) {
        let mut shell = std::process::Command::new("sh");
        assert!(shell.args(["-ec", script]).current_dir(&self.dir).status().unwrap().success());
    }

    fn stored(&self, name: &str) -> Option<String> {
        let content = self.store.tree().get(&path(name))?.content()?;
        Some(String::from_utf8(self.store.contents.read(content).unwrap().to_vec()).unwrap())
    }

    fn on_disk(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.dir.join(name)).ok()
    }

    /// Runs `both` while the folder can react to neither side.
    fn at_once(&self, folder: &Folder, both: impl FnOnce()) {
        self.store.subscribers.settle();
        folder.write(|worker| {
            both();
            Worker::write_out(worker);
        });
    }
}

#[test]
fn edits_go_both_ways_and_none_echoes() {
    let rig = Rig::new();
    let folder = rig.open();
    rig.agent_writes("d/a", "one");
    rig.store.subscribers.settle();
    assert_eq!(rig.on_disk("d/a").unwrap(), "one");
    rig.store.subscribers.refresh(crate::store::Awaited::All);
    assert_eq!(rig.store.tree().head().0, 1);

    rig.sh("printf two > d/a; ln d/a d/hard; ln -s a d/soft");
    rig.store.subscribers.refresh(crate::store::Awaited::All);
    assert_eq!(["d/a", "d/hard", "d/soft"].map(|n| rig.stored(n).unwrap()), ["two", "two", "a"]);
    rig.sh("rm -r d");
    wait_until(|| rig.store.tree().get(&path("d")).is_none());
    folder.stop().unwrap();
    let head = rig.store.tree().head();
    rig.restart();
    assert_eq!(rig.store.tree().head(), head);
}

#[test]
fn a_command_sees_an_edit_without_waiting_for_a_write_out() {
    let rig = Rig::new();
    let folder = rig.open();
    let rounds = std::cell::Cell::new(0);
    // On a busy machine, a write-out can be over before the command has begun.
    wait_until(|| {
        let text = rounds.replace(rounds.get() + 1).to_string();
        let write = |txn: &mut Txn<'_>, n| txn.write(&path(&format!("d/{n}")), text.as_bytes());
        rig.change(|txn| (0..1000).try_for_each(|n| write(txn, n).map(drop)));
        thread::scope(|scope| {
            let writer = scope.spawn(|| rig.store.subscribers.settle());
            wait_until(|| rig.on_disk("d/0").as_ref() == Some(&text));
            fs::write(rig.dir.join("edited"), &text).unwrap();
            rig.store.subscribers.refresh(crate::store::Awaited::All);
            let overtook = rig.on_disk("d/999").as_ref() != Some(&text);
            assert_eq!(rig.stored("edited").as_ref(), Some(&text));
            writer.join().unwrap();
            assert_eq!(rig.on_disk("d/999").as_ref(), Some(&text));
            overtook
        })
    });
    folder.stop().unwrap();
}

#[test]
fn a_folder_under_the_mount_is_written_in_the_background() {
    let rig = Rig::new();
    let folder = Folder::open(&rig.store, &rig.dir, true, Missing::Refuse).unwrap();
    rig.agent_writes("a", "one");
    wait_until(|| rig.on_disk("a").is_some());
    folder.stop().unwrap();
}

#[test]
fn changes_at_once_are_merged_and_an_edit_beats_a_removal() {
    let rig = Rig::new();
    let folder = rig.open();
    for name in ["merged", "clash", "d/edited", "rewritten"] {
        rig.agent_writes(name, "1\n2\n");
    }
    rig.at_once(&folder, || {
        rig.sh("for f in merged clash d/edited; do sed -i s/1/person/ $f; done; rm rewritten");
        rig.agent_writes("merged", "1\nagent\n");
        rig.agent_writes("clash", "agent\n2\n");
        rig.agent_writes("rewritten", "agent\n");
        rig.change(|txn| txn.remove(&path("d")));
    });
    folder.stop().unwrap();
    for (name, text) in [
        ("merged", "person\nagent\n"),
        ("clash", "person\n2\n"),
        ("d/edited", "person\n2\n"),
        ("rewritten", "agent\n"),
    ] {
        assert_eq!([rig.stored(name).unwrap(), rig.on_disk(name).unwrap()], [text; 2], "{name}");
    }
    assert!(rig.store.history().unwrap().changes(&path("clash"), 1).unwrap()[0].conflict);
}

#[test]
fn a_write_to_a_file_that_was_replaced_meanwhile_is_kept() {
    let rig = Rig::new();
    rig.agent_writes("a", "1\n");
    let folder = rig.open();
    let mut held = File::options().append(true).open(rig.dir.join("a")).unwrap();
    rig.agent_writes("a", "agent\n1\n");
    rig.store.subscribers.settle();
    held.write_all(b"person\n").unwrap();
    drop(held);
    wait_until(|| rig.on_disk("a").unwrap() == "agent\n1\nperson\n");
    folder.stop().unwrap();
}

#[test]
fn a_pin_survives_a_rename_and_a_save_in_steps() {
    let rig = Rig::new();
    rig.agent_writes("d/a", "one");
    store::tests::change_via(Via::Cli, &rig.store, |txn| txn.pin(&path("d/a"), true).map(drop));
    let folder = rig.open();
    rig.at_once(&folder, || rig.sh("mv d e"));
    rig.store.subscribers.refresh(crate::store::Awaited::All);
    fs::rename(rig.dir.join("e/a"), rig.dir.join("e/a~")).unwrap();
    rig.store.subscribers.refresh(crate::store::Awaited::All);
    fs::write(rig.dir.join("e/a"), "two").unwrap();
    folder.stop().unwrap();
    assert!(rig.store.tree().get(&path("e/a")).unwrap().pinned);
    assert!(rig.store.tree().get(&path("e/a~")).unwrap().scratch);
    let history = rig.store.history().unwrap().changes(&path("e/a"), 9).unwrap();
    let actions = Vec::from_iter(history.iter().map(|version| version.action.to_string()));
    assert_eq!(actions, ["edit", "rename", "pin", "create"]);
}

#[test]
fn files_and_folders_can_take_each_others_place() {
    let rig = Rig::new();
    rig.agent_writes("a", "file");
    rig.agent_writes("b/c/d", "deep");
    rig.restart();
    rig.sh("rm -r a b; mkdir a; printf deep > a/x; printf file > b");
    let folder = rig.open();
    assert_eq!([rig.stored("a/x").unwrap(), rig.stored("b").unwrap()], ["deep", "file"]);
    rig.at_once(&folder, || {
        rig.change(|txn| txn.remove(&MemPath::root()));
        rig.agent_writes("a", "1");
        rig.agent_writes("b/c", "2");
    });
    folder.stop().unwrap();
    assert_eq!([rig.on_disk("a").unwrap(), rig.on_disk("b/c").unwrap()], ["1", "2"]);
    assert_eq!(fs::read_dir(&rig.dir).unwrap().count(), 2);
}

#[test]
fn a_symlink_is_not_written_through() {
    let rig = Rig::new();
    rig.agent_writes("d/a", "one");
    let folder = rig.open();
    rig.at_once(&folder, || {
        fs::remove_dir_all(rig.dir.join("d")).unwrap();
        symlink("..", rig.dir.join("d")).unwrap();
        rig.agent_writes("d/a", "two");
    });
    folder.stop().unwrap();
    assert!(!rig.temp.path().join("a").exists());
    assert_eq!(rig.stored("d").unwrap(), "..");
}

#[test]
fn lag_is_mended_and_anything_else_is_an_edit() {
    let rig = Rig::new();
    rig.restart();
    let names = ["missing", "empty", "earlier", "edited", "removed"];
    for name in names {
        rig.agent_writes(name, "one");
        rig.agent_writes(name, "two");
    }
    rig.change(|txn| txn.remove(&path("removed")));
    rig.sh(": > empty; printf one > earlier; printf new > edited; printf two > removed
            : > .memmount-0123456789abcdef.tmp");
    rig.restart();
    let texts = names.map(|name| rig.on_disk(name).unwrap_or_default());
    assert_eq!(texts, ["two", "two", "two", "new", ""]);
    assert_eq!(fs::read_dir(&rig.dir).unwrap().count(), 4);

    rig.sh("printf one > earlier; rm missing");
    rig.restart();
    assert_eq!([rig.stored("earlier"), rig.stored("missing")], [Some("one".into()), None]);
}

#[test]
fn a_folder_that_is_lost_or_stale_deletes_nothing() {
    let rig = Rig::new();
    rig.agent_writes("a", "one");
    rig.restart();
    let other = rig.temp.path().join("other");
    let folder = Folder::open(&rig.store, &other, false, Missing::Refuse).unwrap();
    rig.agent_writes("a", "two");
    rig.agent_writes("b", "new");
    rig.at_once(&folder, || fs::remove_dir_all(&other).unwrap());
    folder.stop().unwrap();
    assert!(folder.problem().unwrap().contains("removed"));
    assert!(
        Folder::open(&rig.store, &other, false, Missing::Refuse)
            .err()
            .unwrap()
            .to_string()
            .contains("missing")
    );
    rig.restart();
    assert_eq!([rig.on_disk("a").unwrap(), rig.on_disk("b").unwrap()], ["two", "new"]);
}

#[test]
fn what_cannot_be_a_memory_stops_adoption_and_is_skipped_later() {
    let rig = Rig::new();
    fs::create_dir(&rig.dir).unwrap();
    fs::write(rig.dir.join("odd\tname"), "").unwrap();
    let error = Folder::open(&rig.store, &rig.dir, true, Missing::Refuse).err().unwrap();
    assert!(error.to_string().contains(r"odd\tname"), "{error}");
    rig.sh("rm odd*");
    let folder = rig.open();
    assert!(Folder::open(&Rig::new().store, &rig.dir, false, Missing::Refuse).is_err());
    rig.sh("mkfifo pipe");
    wait_until(|| folder.problem().is_some_and(|problem| problem.contains("pipe")));
    rig.sh("rm pipe");
    wait_until(|| folder.problem().is_none());
    folder.stop().unwrap();
}

#[test]
fn the_last_good_copy_of_a_damaged_text_is_kept() {
    let mut rig = Rig::new();
    rig.agent_writes("a", "text");
    rig.restart();
    rig.journal.write(vec![(Key::Blob(Content::of(b"text").id), None)]).unwrap();
    rig.store = Store::open(rig.journal.clone(), Default::default()).unwrap();
    rig.change(|txn| txn.rename(&path("a"), &path("b")));
    rig.restart();
    let folder = rig.open();
    folder.stop().unwrap();
    assert!(folder.problem().is_some());
    assert_eq!(rig.on_disk("a").unwrap(), "text");
    assert!(rig.store.tree().get(&path("b")).is_some());
}

#[test]
fn a_person_and_an_agent_racing_on_one_file_lose_no_line() {
    const LINES: usize = 100;
    let rig = Rig::new();
    rig.agent_writes("a", "middle\n");
    let folder = rig.open();
    thread::scope(|scope| {
        scope.spawn(|| {
            for n in 0..LINES {
                let mut file = File::options().append(true).open(rig.dir.join("a")).unwrap();
                file.write_all(format!("person {n}\n").as_bytes()).unwrap();
                drop(file);
                rig.store.subscribers.refresh(crate::store::Awaited::All);
            }
        });
        for n in 0..LINES {
            rig.change(|txn| {
                let old = txn.read(txn.get(&path("a")).unwrap().file().unwrap())?;
                txn.write(&path("a"), [format!("agent {n}\n").as_bytes(), &old].concat()).map(drop)
            });
            rig.store.subscribers.settle();
        }
    });
    folder.stop().unwrap();
    let text = rig.stored("a").unwrap();
    assert_eq!(rig.on_disk("a").unwrap(), text);
    assert_eq!(text.lines().count(), 2 * LINES + 1, "{text}");
}
