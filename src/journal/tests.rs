//! One contract for every journal that needs no server.

use std::sync::{Arc, mpsc};
use std::thread;

use super::*;

fn on_each(test: impl Fn(Arc<dyn Journal>)) {
    let dir = tempfile::tempdir().unwrap();
    let sqlite = |name| Arc::new(Sqlite::open(&dir.path().join(name)).unwrap());
    let checked = Guarded::new(sqlite("checked.db"), Checksum);
    let all: [Arc<dyn Journal>; 3] =
        [Arc::new(Ram::default()), sqlite("bare.db"), Arc::new(checked)];
    for journal in all {
        journal.initialise().unwrap();
        test(journal);
    }
}

fn blob(text: &str) -> Key {
    Key::Blob(BlobId::of(text.as_bytes()))
}

fn put(text: &str) -> Write {
    (blob(text), Some(text.into()))
}

fn records(numbers: &[u64]) -> Vec<(ChangeNo, Vec<u8>)> {
    numbers.iter().map(|number| (ChangeNo(*number), number.to_string().into())).collect()
}

#[test]
fn records_come_back_in_order_and_in_pages() {
    on_each(|journal| {
        journal.append(&records(&[1, 2, 3]), &|write| write(put("a"))).unwrap();
        assert_eq!(journal.read_since(ChangeNo(0), 2).unwrap(), records(&[1, 2]));
        assert_eq!(journal.read_since(ChangeNo(2), 2).unwrap(), records(&[3]));
        assert_eq!(journal.get(&blob("a")).unwrap().unwrap(), b"a");
    });
}

#[test]
fn an_append_that_fails_leaves_nothing() {
    on_each(|journal| {
        journal.append(&records(&[1]), &|_| Ok(())).unwrap();
        let taken = journal.append(&records(&[1, 2]), &|write| write(put("a")));
        assert!(matches!(taken, Err(Error::Stale)));
        let cut = journal.append(&records(&[2]), &|write| write(put("a")).and(Err(Error::Full)));
        assert!(matches!(cut, Err(Error::Full)));
        assert_eq!(journal.read_since(ChangeNo(0), 9).unwrap(), records(&[1]));
        assert_eq!(journal.get(&blob("a")).unwrap(), None);
    });
}

#[test]
fn a_read_neither_waits_for_an_append_nor_sees_half_of_it() {
    on_each(|journal| {
        journal.append(&records(&[1]), &|write| write(put("old"))).unwrap();
        let ((entered, is_inside), (release, released)) = (mpsc::channel(), mpsc::channel());
        let writing = journal.clone();
        let writer = thread::spawn(move || {
            writing.append(&records(&[2]), &|write| {
                write(put("new"))?;
                entered.send(()).unwrap();
                released.recv().unwrap()
            })
        });
        is_inside.recv().unwrap();
        assert_eq!(journal.get(&blob("old")).unwrap().unwrap(), b"old");
        assert_eq!(journal.get(&blob("new")).unwrap(), None);
        assert_eq!(journal.read_since(ChangeNo(0), 9).unwrap(), records(&[1]));
        release.send(Ok(())).unwrap();
        writer.join().unwrap().unwrap();
        assert_eq!(journal.get(&blob("new")).unwrap().unwrap(), b"new");
    });
}

#[test]
fn only_the_contents_to_keep_are_kept() {
    on_each(|journal| {
        journal.write(vec![put("a"), put("b"), (Key::note("n"), Some(vec![1]))]).unwrap();
        journal.retain_blobs(ChangeNo(0), &HashSet::from([BlobId::of(b"b")])).unwrap();
        journal.scrub().unwrap();
        assert_eq!(journal.get(&blob("a")).unwrap(), None);
        assert_eq!(journal.get(&blob("b")).unwrap().unwrap(), b"b");
        assert_eq!(journal.notes().unwrap(), ["n"]);
    });
}

#[test]
fn a_value_that_was_moved_or_a_record_that_was_removed_is_damage() {
    let inner = Arc::new(Ram::default());
    let journal = Guarded::new(inner.clone(), Checksum);
    journal.append(&records(&[1, 2, 3]), &|write| write(put("a"))).unwrap();
    let moved = (blob("b"), inner.get(&blob("a")).unwrap());
    inner.write(vec![moved, (Key::Record(ChangeNo(2)), None)]).unwrap();
    assert!(matches!(journal.get(&blob("b")), Err(Error::Damaged(_))));
    assert_eq!(journal.audit(&mut |_, _| Ok(())).unwrap().len(), 1);
    let gap = journal.read_since(ChangeNo(0), 9).unwrap_err();
    assert_eq!(gap.to_string(), "the store is damaged: change 2 is missing");
}

#[test]
fn a_write_that_meets_the_close_is_not_taken_for_a_replaced_store() {
    for _ in 0..20 {
        let dir = tempfile::tempdir().unwrap();
        let journal = Sqlite::open(&dir.path().join("store.db")).unwrap();
        journal.write(vec![(blob("large"), Some(vec![1; 1 << 20]))]).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| while journal.write(vec![put("late")]).is_ok() {});
            journal.close().unwrap();
        });
    }
}
