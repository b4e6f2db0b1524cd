use super::*;
use crate::journal::Key;
use crate::store::Store;
use crate::store::tests::{change, journal, open, path, text, write};

fn changes(store: &Store, name: &str) -> Result<Vec<ChangeNo>> {
    let changes = store.history()?.changes(&path(name), usize::MAX)?;
    Ok(changes.iter().rev().map(|it| it.change).collect())
}

/// Enough for several segments of the index. Returns the changes to `d/0`.
fn fill(store: &Store) -> Vec<ChangeNo> {
    let all = (0..90).map(|round| {
        store.index.save(&store.typed_journal).unwrap();
        write(store, &format!("d/{}", round % 3), &round.to_string())
    });
    Vec::from_iter(all).into_iter().step_by(3).collect()
}

#[test]
fn the_index_is_saved_and_a_new_start_reads_no_old_record_for_it() {
    let journal = journal();
    let store = open(&journal);
    let wanted = fill(&store);
    assert_eq!(changes(&store, "d/0").unwrap(), wanted);
    let reopened = open(&journal);
    journal.write(vec![(Key::Record(ChangeNo(2)), None)]).unwrap();
    let fresh = Index::default();
    let history = History::new(&reopened.typed_journal, &reopened.contents, &fresh).unwrap();
    assert_eq!(history.changes(&path("d/0"), usize::MAX).unwrap().len(), wanted.len());
    assert!(history.had(&path("d/1"), Content::of(b"1")).unwrap());
    assert!(!history.had(&path("d/0"), Content::of(b"1")).unwrap());
}

#[test]
fn a_damaged_index_is_made_anew() {
    let journal = journal();
    let store = open(&journal);
    let wanted = fill(&store);
    changes(&store, "d/0").unwrap();
    let shards = journal.notes().unwrap().into_iter().filter(|name| name.starts_with("index-0-"));
    journal.write(shards.map(|name| (Key::Note(name), None)).collect()).unwrap();
    assert!(changes(&store, "d/0").unwrap_err().to_string().contains("try again"));
    assert_eq!(changes(&store, "d/0").unwrap(), wanted);
}

#[test]
fn folded_records_are_one_change_and_are_undone_together() {
    let store = open(&journal());
    let first = write(&store, "a", "before");
    let mut last = write(&store, "a", "step 0");
    for step in 1..40 {
        store.index.save(&store.typed_journal).unwrap();
        last = change(&store, |txn| {
            txn.fold(last);
            txn.write(&path("a"), format!("step {step}").as_bytes()).map(drop)
        });
    }
    assert_eq!(changes(&store, "a").unwrap(), [first, last]);
    assert_eq!(store.history().unwrap().before_last_change(&path("a")).unwrap(), first);
    change(&store, |txn| txn.undo(Some(ChangeNo(7))).map(drop));
    assert_eq!(text(&store, "a").unwrap(), "before");
}

#[test]
fn an_undo_follows_the_file_through_its_renames() {
    let store = open(&journal());
    write(&store, "0", "one\n");
    let edit = write(&store, "0", "one\ntwo\n");
    for name in 0..30 {
        let (from, to) = (path(&name.to_string()), path(&(name + 1).to_string()));
        change(&store, |txn| txn.rename(&from, &to));
    }
    change(&store, |txn| txn.undo(Some(edit)).map(drop));
    assert_eq!(text(&store, "30").unwrap(), "one\n");
}
