use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use super::*;
use crate::store::tests::{Watched, change, noise, open, path, text, wait_until, write};
use crate::store::{Via, View};

fn append_line(txn: &mut Txn<'_>) -> Result<()> {
    let old = txn.read(txn.get(&path("log")).unwrap().file().unwrap())?;
    txn.write(&path("log"), [&old, &b"x"[..]].concat()).map(drop)
}

/// Runs each of `count` jobs up to the queue, one after the other, and only then lets them commit.
fn queued<T: Send>(store: &Store, count: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let (writer, job) = (store.writer(), &job);
        let threads = Vec::from_iter((0..count).map(|number| {
            let thread = scope.spawn(move || job(number));
            wait_until(|| store.queue.proposals() > number);
            thread
        }));
        drop(writer);
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn writers_that_wait_together_share_one_append() {
    let journal = Watched::new();
    let store = open(&journal.as_journal());
    let changes = queued(&store, 8, |number| write(&store, &format!("f{number}"), "text"));
    assert_eq!(changes, Vec::from_iter((1..=8).map(ChangeNo)));
    assert_eq!(journal.appends.load(SeqCst), 1);
    assert_eq!(open(&journal.as_journal()).tree().totals().files, 8);
}

#[test]
fn a_transaction_whose_reads_are_outdated_runs_once_more() {
    let (store, runs) = (open(&Watched::new().as_journal()), AtomicUsize::new(0));
    write(&store, "log", "");
    let counted = |txn: &mut Txn<'_>| append_line(txn).map(|()| _ = runs.fetch_add(1, SeqCst));
    queued(&store, 5, |_| change(&store, counted));
    assert_eq!(text(&store, "log").unwrap(), "xxxxx");
    assert_eq!(runs.load(SeqCst), 1 + 4 * 2);
}

#[test]
fn a_file_cannot_slip_into_a_folder_that_is_being_removed() {
    for remover in [0, 1] {
        let store = open(&Watched::new().as_journal());
        write(&store, "d/old", "text");
        queued(&store, 2, |number| match number == remover {
            true => change(&store, |txn| txn.remove(&path("d"))),
            false => write(&store, "d/new", "text"),
        });
        assert_eq!(text(&store, "d/new").is_some(), remover == 0);
        assert_eq!(store.tree().totals().files, u64::from(remover == 0));
    }
}

#[test]
fn reads_go_on_while_the_journal_hangs() {
    let journal = Watched::new();
    let store = open(&journal.as_journal());
    write(&store, "a", "old");
    thread::scope(|scope| {
        let hang = journal.gate.lock();
        scope.spawn(|| write(&store, "a", "new"));
        wait_until(|| journal.appends.load(SeqCst) == 2);
        assert_eq!(text(&store, "a").unwrap(), "old");
        assert_eq!(store.history().unwrap().changes(&path("a"), 9).unwrap().len(), 1);
        assert!(store.writer_at_once().is_none());
        drop(hang);
    });
    assert_eq!(text(&store, "a").unwrap(), "new");
}

#[test]
fn a_change_that_does_not_fit_fails_alone() {
    let journal = Watched::new();
    let store = open(&journal.as_journal());
    journal.largest_value.store(1000, SeqCst);
    let outcomes = queued(&store, 3, |number| {
        let bytes = vec![b'x'; if number == 1 { 2000 } else { 10 }];
        let write = |txn: &mut Txn<'_>| txn.write(&path(&format!("f{number}")), &*bytes);
        store.transact(&Author::new("test", Via::Tool), "test", write).is_ok()
    });
    assert_eq!(outcomes, [true, false, true]);
    assert_eq!(store.tree().totals().files, 2);
    journal.largest_value.store(usize::MAX, SeqCst);
    store.check_writable().unwrap();
    store.check_last_write().unwrap();
}

#[test]
fn while_it_closes_only_a_writer_may_commit() {
    let (store, author) = (open(&Watched::new().as_journal()), Author::new("test", Via::Tool));
    let work = |txn: &mut Txn<'_>| txn.write(&path("a"), &b"text"[..]);
    assert!(store.begin_closing() && !store.begin_closing());
    assert!(matches!(store.transact(&author, "test", work), Err(Error::Closed)));
    store.writer().transact(&author, "test", work).unwrap();
    store.close().unwrap();
    assert!(matches!(store.writer().transact(&author, "test", work), Err(Error::Closed)));
}

#[test]
fn a_text_that_is_saved_behind_its_redaction_is_kept() {
    let store = open(&Watched::new().as_journal());
    write(&store, "a", "secret");
    write(&store, "a", "clean");
    queued(&store, 2, |number| match number {
        0 => drop(store.redact(&Author::memmount(), &path("a")).unwrap()),
        _ => _ = write(&store, "b", "secret"),
    });
    assert_eq!(store.check().unwrap().faults, [""; 0]);
}

#[test]
fn no_order_of_writes_restores_and_redactions_costs_a_live_text() {
    let store = open(&Watched::new().as_journal());
    let texts = [10, 9000, 20_000, 30_000].map(|size| hex::encode(noise(size)));
    let act = |random: &mut fastrand::Rng| {
        let (name, author) = (random.usize(..3).to_string(), Author::memmount());
        let earlier = ChangeNo(random.u64(..=store.tree().head().0));
        match random.u8(..4) {
            0 => _ = store.redact(&author, &path(&name)),
            1 => _ = store.transact(&author, "test", |txn| txn.restore(&path(&name), earlier)),
            _ => {
                let text = texts[random.usize(..texts.len())].as_bytes();
                store.transact(&author, "test", |txn| txn.write(&path(&name), text)).unwrap();
            }
        }
    };
    for round in 0..40 {
        thread::scope(|scope| {
            for seed in 4 * round..4 * (round + 1) {
                let mut random = fastrand::Rng::with_seed(seed);
                scope.spawn(move || (0..3).for_each(|_| act(&mut random)));
            }
        });
        assert_eq!(store.check().unwrap().faults, [""; 0], "in round {round}");
    }
}
