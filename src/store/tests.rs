use std::time::{Duration, Instant};

use proptest::prelude::*;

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

/// Versions of a text that is mostly stored in parts. Each edit adds some bytes, perhaps with
/// `marker`, and half of the edits are appends.
pub fn versions(marker: &'static str) -> impl Strategy<Value = Vec<Vec<u8>>> {
    let lines =
        |size| hex::encode(noise(size)).replace("0", "\n").replace("\n1", "\r\n").into_bytes();
    let place = prop_oneof![Just(1.0), 0.0..1.0];
    let length = prop_oneof![3 => 0..60usize, 1 => 0..20_000usize];
    let edits = prop::collection::vec((place, length.clone(), length, 0..3usize), 1..12);
    (prop_oneof![0..9000usize, 100_000..150_000usize], edits).prop_map(move |(size, edits)| {
        let mut versions = vec![lines(size)];
        for (place, removed, added, markers) in edits {
            let mut text = versions[versions.len() - 1].clone();
            let start = (place * text.len() as f64) as usize;
            let new = [marker.repeat(markers).into_bytes(), lines(added)].concat();
            text.splice(start..text.len().min(start + removed), new);
            versions.push(text);
        }
        versions
    })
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
    change_via(Via::Tool, store, work)
}

pub fn change_via(
    via: Via,
    store: &Store,
    work: impl FnMut(&mut Txn<'_>) -> Result<()>,
) -> ChangeNo {
    store.transact(&Author::new("test", via), "test", work).unwrap().change.unwrap()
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
    change(&store, |txn| txn.rename(&path("a/b"), &path("d")));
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
    let renamed = change(&store, |txn| txn.rename(&path("a"), &path("b")));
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

#[test]
fn a_transaction_that_changes_nothing_makes_no_record() {
    let store = open(&journal());
    write(&store, "a", "same");
    let done =
        store.transact(&Author::memmount(), "test", |txn| txn.write(&path("a"), &b"same"[..]));
    assert_eq!((done.unwrap().change, store.tree().head()), (None, ChangeNo(1)));
}

#[test]
fn what_comes_back_has_its_mode_and_pin_but_a_new_inode() {
    let store = open(&journal());
    write(&store, "a", "text");
    change_via(Via::Cli, &store, |txn| {
        txn.pin(&path("a"), true)?;
        txn.put(&path("a"), Entry { mode: 0o600, ..txn.get(&path("a")).unwrap() })
    });
    let old = store.tree().get(&path("a")).unwrap();
    change_via(Via::Cli, &store, |txn| {
        txn.put_version(&path("b"), old).and(txn.put_back(&path("c"), old).map(drop))
    });
    for name in ["b", "c"] {
        let new = store.tree().get(&path(name)).unwrap();
        assert_eq!((new.body, new.mode, new.pinned), (old.body, 0o600, true));
        assert!(new.ino != old.ino && new.ctime > old.ctime);
    }
}

#[test]
fn the_log_has_the_time_host_number_and_extent_of_a_change() {
    let options = Options { host: Some("desk".into()), ..Options::default() };
    let store = Store::open(journal(), options).unwrap();
    let write_both = |txn: &mut Txn<'_>| {
        ["a", "b"].iter().try_for_each(|it| txn.write(&path(it), &b"x"[..]).map(drop))
    };
    let number = change(&store, write_both);
    let [event] = &store.activity.events_after(0).0[..] else { panic!("not one event") };
    assert_eq!(
        (event.change, event.host.as_deref(), event.others),
        (Some(number), Some("desk"), 1)
    );
    assert_eq!(event.time, store.typed_journal.record(number).unwrap().time);
}
