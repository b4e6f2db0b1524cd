use proptest::prelude::*;

use super::*;
use crate::store::tests::{change, change_via, journal, noise, open, path, stored_bytes};
use crate::store::{Author, Store, Via, View};

fn save(store: &Store, name: &str, bytes: &[u8]) -> Content {
    change(store, |txn| txn.write(&path(name), bytes).map(drop));
    store.tree().get(&path(name)).unwrap().file().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn any_range_reads_as_that_slice(
        size in prop_oneof![1..20_000usize, 200_000..400_000usize],
        period in prop_oneof![Just(1usize), Just(5000), Just(usize::MAX)],
        start in 0..400_000u64,
        length in 0..50_000u64,
    ) {
        let bytes = Vec::from_iter(noise(size.min(period)).into_iter().cycle().take(size));
        let journal = journal();
        let content = save(&open(&journal), "a", &bytes);
        let (cold, range) = (Contents::new(journal), start % size as u64..start + length);
        prop_assert_eq!(cold.read_range(content, range.clone()).unwrap(), Held::slice(&bytes, range));
        prop_assert_eq!(cold.read_uncached(content).unwrap(), bytes);
    }
}

#[test]
fn an_edit_anywhere_stores_little() {
    let (journal, mut bytes) = (journal(), noise(1 << 20));
    let store = open(&journal);
    save(&store, "a", &bytes);
    for at in [0, 500_000, 1 << 20] {
        let before = stored_bytes(&*journal);
        bytes.splice(at..at, *b"one more line\n");
        save(&store, "a", &bytes);
        assert!(stored_bytes(&*journal) - before < 32 << 10, "at {at}");
    }
}

#[test]
fn a_range_needs_only_its_own_parts() {
    let (journal, bytes) = (journal(), noise(100_000));
    let content = save(&open(&journal), "a", &bytes);
    let cold = Contents::new(journal.clone());
    let Part::List(parts) = cold.top(content).unwrap() else { panic!("it is stored whole") };
    journal.write(vec![(Key::Blob(parts[0].id), None)]).unwrap();
    assert_eq!(
        cold.read_range(content, parts[0].size..u64::MAX).unwrap(),
        bytes[parts[0].size as usize..]
    );
    assert!(cold.read_range(content, 0..1).is_err());
    assert_eq!(open(&journal).check().unwrap().faults.len(), 1);
}

#[test]
fn redaction_takes_the_parts_that_no_other_version_has() {
    let (journal, shared) = (journal(), noise(100_000));
    let store = open(&journal);
    let secret = save(&store, "a", &[&shared, &b"hunter2"[..], &shared].concat());
    let live = save(&store, "a", &shared);
    let holds_secret = || {
        let mut found = false;
        let mut look = |_, body: Vec<u8>| {
            found |= body.windows(7).any(|it| it == b"hunter2");
            Ok(())
        };
        journal.audit(&mut look).unwrap();
        found
    };
    assert!(holds_secret());
    store.redact(&Author::new("test", Via::Cli), &path("a")).unwrap();
    assert!(!holds_secret());
    assert!(matches!(store.contents.read(secret), Err(Error::Redacted)));
    assert_eq!(store.contents.read_uncached(live).unwrap(), shared);
}

#[test]
fn a_sweep_takes_replaced_scratch_unless_it_is_held() {
    let store = open(&journal());
    let swap = |bytes: &[u8]| {
        let content = Content::of(bytes);
        change_via(Via::Mount, &store, |txn| txn.write(&path(".a.swp"), bytes).map(drop));
        content
    };
    let (held, dropped) = (swap(&noise(300_000)), swap(&noise(300_001)));
    let _hold = store.contents.hold(held).unwrap();
    swap(b"last");
    store.redact(&Author::new("test", Via::Cli), &path(".a.swp")).unwrap();
    assert_eq!(store.contents.read_uncached(held).unwrap(), noise(300_000));
    assert!(store.contents.read_uncached(dropped).is_err());
}

#[test]
fn encrypted_parts_tell_neither_their_cuts_nor_how_they_compress() {
    let bytes = noise(100_000);
    let cuts = |seed| {
        let nodes = Packing::Disguised { seed }.cut(&bytes).unwrap();
        Vec::from_iter(nodes.iter().map(|node| node.part.size))
    };
    assert_ne!(cuts(1), cuts(2));
    let size = |packing: Packing, bytes: &[u8]| packing.encode_leaf(bytes).len();
    let encrypted = Packing::Disguised { seed: 1 };
    assert_eq!(size(encrypted, &[0; 4000]), size(encrypted, &bytes[..3500]));
    assert!(size(Packing::Compressed, &[0; 4000]) < 100);
}
