use std::time::{Duration, Instant};

use super::*;
pub use crate::journal::watched::Watched;
use crate::journal::{Checksum, Guarded, Key, Ram};

pub fn journal() -> Arc<dyn Journal> {
    let journal = Guarded::new(Arc::new(Ram::default()), Checksum);
    journal.initialise().unwrap();
    Arc::new(journal)
}

pub fn open(journal: &Arc<dyn Journal>) -> Arc<Store> {
    Store::open(journal.clone(), Options::default()).unwrap()
}

/// The same for the same size, and not compressible.
pub fn noise(size: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(size as u64);
    std::iter::repeat_with(|| random.u8(..)).take(size).collect()
}

pub fn stored_bytes(journal: &dyn Journal) -> usize {
    let mut bytes = 0;
    let mut count = |_, body: Vec<u8>| {
        bytes += body.len();
        Ok(())
    };
    journal.audit(&mut count).unwrap();
    bytes
}

pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn path(text: &str) -> MemPath {
    MemPath::from_relative(text).unwrap()
}

pub fn change(store: &Store, work: impl FnMut(&mut Txn<'_>) -> Result<()>) -> ChangeNo {
    let done = store.transact(&Author::new("test", Via::Tool), "test", work);
    done.unwrap().change.unwrap()
}

pub fn write(store: &Store, name: &str, text: &str) -> ChangeNo {
    change(store, |txn| txn.write(&path(name), text.as_bytes()).map(drop))
}

pub fn text(store: &Store, name: &str) -> Option<String> {
    let content = store.tree().get(&path(name))?.file()?;
    Some(String::from_utf8(store.contents.read(content).unwrap().to_vec()).unwrap())
}

#[test]
fn a_failed_transaction_changes_nothing() {
    let store = Store::open(journal(), Default::default()).unwrap();
    write(&store, "file", "x");
    let result = store.transact(&Author::new("test", Via::Tool), "test", |txn| {
        txn.write(&path("other"), &b"y"[..])?;
        txn.write(&path("file/below"), &b"z"[..])
    });
    assert!(matches!(result, Err(Error::NotFolder(_))));
    assert_eq!(text(&store, "other"), None);
    assert_eq!(store.tree().head(), ChangeNo(1));
}

#[test]
fn a_store_behind_the_journal_catches_up_and_runs_the_command_again() {
    let shared = journal();
    let (one, two) = (
        Store::open(shared.clone(), Default::default()).unwrap(),
        Store::open(shared, Default::default()).unwrap(),
    );
    write(&one, "a", "first");
    change(&two, |txn| {
        let seen = txn.get(&path("a")).map_or(0, |entry| entry.size());
        txn.write(&path("b"), seen.to_string().as_bytes()).map(drop)
    });
    assert_eq!(text(&two, "b").unwrap(), "5");
}

#[test]
fn a_snapshot_and_the_records_after_it_give_the_same_tree() {
    let shared = journal();
    let store = Store::open(shared.clone(), Default::default()).unwrap();
    write(&store, "a/b/c", "1");
    upkeep::snapshot::save(&store).unwrap();
    change(&store, |txn| txn.rename(&path("a/b"), &path("d"), |_, _, _| {}));
    let reopened = Store::open(shared, Default::default()).unwrap();
    assert_eq!(reopened.tree().walk(&path("")), store.tree().walk(&path("")));
    assert_eq!(text(&reopened, "d/c").unwrap(), "1");
}

#[test]
fn history_follows_a_rename_but_not_an_earlier_file_of_that_name() {
    let store = Store::open(journal(), Default::default()).unwrap();
    write(&store, "a", "unrelated");
    change(&store, |txn| txn.remove(&path("a")));
    let created = write(&store, "a", "1");
    let renamed = change(&store, |txn| txn.rename(&path("a"), &path("b"), |_, _, _| {}));
    write(&store, "a", "unrelated too");
    let history = store.history().unwrap().changes(&path("b"), 10).unwrap();
    assert_eq!(Vec::from_iter(history.iter().map(|v| v.change)), [renamed, created]);
    let entry = store.entry_as_of(&path("b"), created).unwrap();
    assert_eq!(entry.unwrap().file(), Some(Content::of(b"1")));
}

#[test]
fn a_removed_last_record_is_damage() {
    let shared = journal();
    let last = write(&Store::open(shared.clone(), Default::default()).unwrap(), "a", "1");
    shared.write(vec![(Key::Record(last), None)]).unwrap();
    let error = Store::open(shared, Default::default()).err().unwrap();
    assert_eq!(error.to_string(), "the store is damaged: change 1 is missing");
}
