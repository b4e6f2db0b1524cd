//! The mount's drafts and saves, with the test in the kernel's place.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use super::drafts::{Drafts, MAX_BYTES, Progress};
use super::*;
use crate::doors::mount::dispatcher::Dispatcher;
use crate::store::tests::{Watched, noise, open, path, text, wait_until, write};
use crate::store::{Author, Held, MAX_FILE, Via};

struct Kernel {
    dispatcher: Arc<Dispatcher>,
    store: Arc<Store>,
    journal: Arc<Watched>,
}

#[derive(Clone, Copy)]
struct File(Ino, u64);

fn writing(truncate: bool) -> Writing {
    Writing { author: Author::new("editor", Via::Mount), truncate }
}

impl Kernel {
    fn new() -> Self {
        let journal = Watched::new();
        let store = open(&journal.as_journal());
        let place = MountPoint::new(&std::env::temp_dir().join("memories")).unwrap();
        Self { dispatcher: Dispatcher::new(&store, place), store, journal }
    }

    fn lookup(&self, name: &str) -> Option<Ino> {
        Some(self.dispatcher.fs.lock().lookup(Ino::ROOT, name.as_ref()).unwrap()?.entry.ino)
    }

    fn create(&self, name: &str) -> File {
        let at = (Ino::ROOT, name.as_ref());
        let created = self.dispatcher.write_alone(|fs| fs.create(at, 0o644, true, writing(false)));
        created.map(|(attr, handle)| File(attr.entry.ino, handle)).unwrap()
    }

    fn open(&self, name: &str, truncate: bool) -> File {
        let ino = self.lookup(name).unwrap();
        File(
            ino,
            self.dispatcher.write_alone(|fs| fs.open_for_writing(ino, writing(truncate))).unwrap(),
        )
    }

    fn write(&self, File(ino, handle): File, offset: Option<u64>, text: &str) {
        self.dispatcher.write_alone(|fs| fs.write(ino, handle, offset, text.as_bytes())).unwrap();
    }

    fn flush(&self, File(ino, handle): File) -> Result<()> {
        self.dispatcher.write_alone(|fs| fs.flush(ino, handle))
    }

    fn close(&self, file @ File(ino, handle): File) {
        self.flush(file).unwrap();
        self.dispatcher.write_alone(|fs| fs.release(ino, handle)).unwrap();
    }

    fn read(&self, ino: Ino) -> Vec<u8> {
        let mut read = Vec::new();
        self.dispatcher.fs.lock().read(ino, 0, u32::MAX, |bytes| read = bytes.unwrap().to_vec());
        read
    }

    fn versions(&self, name: &str) -> usize {
        self.store.history().unwrap().changes(&path(name), 99).unwrap().len()
    }
}

#[test]
fn a_new_file_enters_the_store_with_its_text_and_never_empty() {
    let kernel = Kernel::new();
    let file = kernel.create("a.md");
    kernel.flush(file).unwrap();
    assert_eq!((kernel.lookup("a.md"), text(&kernel.store, "a.md")), (Some(file.0), None));
    kernel.write(file, Some(0), "text");
    kernel.close(file);
    assert_eq!(text(&kernel.store, "a.md").unwrap(), "text");
    assert_eq!(kernel.store.tree().head().0, 1);
}

#[test]
fn an_emptied_file_is_saved_by_its_last_close() {
    let kernel = Kernel::new();
    write(&kernel.store, "a.md", "text");
    let file = kernel.open("a.md", true);
    kernel.flush(file).unwrap();
    assert_eq!(text(&kernel.store, "a.md").unwrap(), "text");
    kernel.close(file);
    assert_eq!(text(&kernel.store, "a.md").unwrap(), "");
}

#[test]
fn the_saves_of_one_descriptor_are_one_version() {
    let kernel = Kernel::new();
    write(&kernel.store, "a.md", "");
    let file = kernel.open("a.md", false);
    for line in ["1\n", "2\n"] {
        kernel.write(file, None, line);
        kernel.flush(file).unwrap();
    }
    assert_eq!((&*text(&kernel.store, "a.md").unwrap(), kernel.versions("a.md")), ("1\n2\n", 2));
}

#[test]
fn a_draft_is_merged_with_what_came_meanwhile_and_appends_stay_last() {
    let kernel = Kernel::new();
    write(&kernel.store, "a.md", "a\n-\n-\nb\n");
    let file = kernel.open("a.md", false);
    kernel.write(file, Some(0), "A");
    kernel.write(file, None, "mine\n");
    write(&kernel.store, "a.md", "a\n-\n-\nb\ntheirs\n");
    kernel.close(file);
    assert_eq!(text(&kernel.store, "a.md").unwrap(), "A\n-\n-\nb\ntheirs\nmine\n");
    assert_ne!(kernel.lookup("a.md"), Some(file.0));
    assert_eq!(kernel.read(file.0), b"A\n-\n-\nb\nmine\n");
}

#[test]
fn a_save_with_a_backup_is_one_version_and_no_delete() {
    let kernel = Kernel::new();
    write(&kernel.store, "a.md", "old");
    let [from, to] = ["a.md", "a.md~"].map(|name| (Ino::ROOT, name.as_ref()));
    kernel.dispatcher.write_alone(|fs| fs.rename(from, to, true, &writing(false).author)).unwrap();
    assert_eq!((kernel.lookup("a.md"), &*text(&kernel.store, "a.md").unwrap()), (None, "old"));
    let file = kernel.create("a.md");
    kernel.write(file, Some(0), "new");
    kernel.close(file);
    assert_eq!((&*text(&kernel.store, "a.md").unwrap(), kernel.versions("a.md")), ("new", 2));
}

#[test]
fn a_refused_save_does_not_show_under_the_name() {
    let kernel = Kernel::new();
    write(&kernel.store, "a.md", "old");
    let file = kernel.open("a.md", true);
    kernel.write(file, Some(0), "new");
    kernel.journal.largest_value.store(0, SeqCst);
    assert!(kernel.flush(file).is_err());
    assert_eq!(kernel.read(kernel.lookup("a.md").unwrap()), b"old");
    assert!(kernel.dispatcher.fs.lock().stale.contains(&Stale::Name(Ino::ROOT, path("a.md"))));
}

#[test]
fn reads_go_on_while_a_save_hangs() {
    let kernel = Kernel::new();
    write(&kernel.store, "other.md", "other");
    let file = kernel.create("a.md");
    kernel.write(file, Some(0), "text");
    thread::scope(|scope| {
        let hang = kernel.journal.gate.lock();
        scope.spawn(|| kernel.close(file));
        wait_until(|| kernel.journal.appends.load(SeqCst) == 2);
        assert_eq!(kernel.read(kernel.lookup("other.md").unwrap()), b"other");
        assert_eq!(kernel.read(kernel.lookup("a.md").unwrap()), b"text");
        drop(hang);
    });
    assert_eq!(text(&kernel.store, "a.md").unwrap(), "text");
}

#[test]
fn an_open_file_keeps_its_bytes_when_another_door_replaces_it() {
    let kernel = Kernel::new();
    let large = hex::encode(noise(200_000));
    write(&kernel.store, "a.md", &large);
    let ino = kernel.lookup("a.md").unwrap();
    kernel.dispatcher.fs.lock().open(ino).unwrap();
    write(&kernel.store, "a.md", "new");
    assert_eq!(kernel.read(ino), large.as_bytes());
}

#[test]
fn large_drafts_are_capped_but_leave_room_for_notes() {
    let (mut drafts, largest) = (Drafts::default(), MAX_FILE as usize);
    let mut grow = |number: usize, size| {
        let ino = Ino(number as u64);
        drafts.begin(ino, Held::Copy([].into()), Vec::new())?;
        drafts.resize(ino, size, Progress::Written)
    };
    let fitting = MAX_BYTES / largest;
    (0..fitting).for_each(|number| grow(number, largest).unwrap());
    assert!(matches!(grow(fitting, largest), Err(Error::DraftsFull)));
    grow(fitting + 1, 1000).unwrap();
    (0..2).for_each(|number| grow(number, 0).unwrap());
    grow(fitting, largest).unwrap();
}
