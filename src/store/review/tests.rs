use std::collections::BTreeSet;

use crate::store::tests::{journal, open, path, text};
use crate::store::upkeep::snapshot;
use crate::store::*;

fn write(store: &Store, via: Via, name: &str, text: &str) {
    let write = |txn: &mut Txn<'_>| txn.write(&path(name), text.as_bytes());
    store.transact(&Author::new("someone", via), "test", write).unwrap();
}

fn accepted(store: &Store, name: &str) -> String {
    let (tree, path) = (store.tree(), path(name));
    let entries = tree.reviewed(Review::Required);
    let entry = entries.get(&path).filter(|_| !tree.is_pending(&path, Review::Required));
    let read = |entry: &Entry| store.contents.read_uncached(entry.file().unwrap()).unwrap();
    String::from_utf8(entry.map(read).unwrap_or_default()).unwrap()
}

#[test]
fn an_accepted_text_that_was_never_a_version_outlasts_a_sweep_a_snapshot_and_a_copy() {
    let (first, second) = (journal(), journal());
    let store = open(&first);
    write(&store, Via::Tool, "a", "planted\n");
    write(&store, Via::Mount, "a", "planted\nmine\n");
    write(&store, Via::Mount, "b", "other\n");
    store.redact(&Author::memmount(), &path("b")).unwrap();
    snapshot::save(&store).unwrap();
    store.copy_to(&second, |_, _| {}).unwrap();
    for journal in [first, second] {
        assert_eq!(accepted(&open(&journal), "a"), "mine\n");
    }
}

#[test]
fn the_accepted_text_has_the_persons_lines_and_no_agents() {
    for seed in 0..300 {
        let (store, mut random) = (open(&journal()), fastrand::Rng::with_seed(seed));
        let (mut lines, mut expected) = (Vec::<String>::new(), BTreeSet::new());
        for number in 0..12 {
            let via = if random.bool() { Via::Tool } else { Via::Mount };
            if lines.len() > 1 && random.u8(..3) == 0 {
                let line = lines.remove(random.usize(..lines.len()));
                expected.retain(|other| via == Via::Tool || *other != line);
            } else {
                lines.insert(random.usize(..=lines.len()), format!("line{number}\n"));
                expected.extend((via == Via::Mount).then(|| format!("line{number}\n")));
            }
            write(&store, via, "a", &lines.concat());
            let found = accepted(&store, "a");
            assert_eq!(
                BTreeSet::from_iter(found.split_inclusive('\n').map(String::from)),
                expected,
                "{seed}"
            );
        }
        let before = accepted(&store, "a");
        store
            .transact(&Author::memmount(), "reject", |txn| {
                txn.reject(&txn.base().pending(&path("a")))
            })
            .unwrap();
        assert_eq!(
            (text(&store, "a").unwrap_or_default(), store.tree().review_states().count()),
            (before, 0)
        );
        store.close().unwrap();
    }
}
