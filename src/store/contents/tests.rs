use proptest::prelude::*;

use super::*;
use crate::store::tests::{change, change_via, journal, noise, open, path, stored_bytes, versions};
use crate::store::{Author, Store, Via, View};
use crate::text::shared_start;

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

    #[test]
    fn a_version_gets_the_same_ids_with_and_without_the_one_before(versions in versions("")) {
        let contents = Contents::new(journal());
        let ids = |it: &Hashed| (it.content, Vec::from_iter(it.leaves.iter().map(|leaf| leaf.part)));
        let mut earlier = contents.hash([], None);
        for (last, bytes) in [Vec::new()].iter().chain(&versions).zip(&versions) {
            let (fresh, keep) = (contents.hash(&**bytes, None), shared_start(last, bytes));
            prop_assert_eq!(fresh.content, Content::of(bytes));
            prop_assert_eq!(contents.content_of(bytes, Some(earlier.content)), fresh.content);
            let resumed = contents.hash(&**bytes, Some(earlier.content));
            earlier = contents.hash_with_end(&earlier, keep, &bytes[keep..]);
            prop_assert_eq!([ids(&resumed), ids(&earlier)], [ids(&fresh), ids(&fresh)]);
            prop_assert_eq!(&*earlier.bytes(), bytes);
            contents.remember(&resumed);
        }
    }

    #[test]
    fn a_rolling_text_tells_each_change_in_whole_lines(versions in versions("")) {
        let (store, mut text, mut model) = (open(&journal()), RollingText::default(), Vec::new());
        let split = |text: &[u8]| Vec::from_iter(text.split_inclusive(|it| *it == b'\n').map(<[u8]>::to_vec));
        for (number, bytes) in versions.iter().enumerate() {
            let content = save(&store, &number.to_string(), bytes);
            let LineChange { first_line, left: old, reached: new } = text.go_to(&store.contents, Some(content)).unwrap();
            let replaced = model.splice(first_line..first_line + split(&old).len(), split(&new));
            prop_assert_eq!(Vec::from_iter(replaced), split(&old));
            prop_assert_eq!(&model, &split(bytes));
            prop_assert_eq!(text.bytes(), bytes);
        }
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
fn a_content_that_grows_into_larger_leaves_is_cut_anew() {
    let (contents, bytes) = (Contents::new(journal()), noise((4 << 20) + 10));
    let earlier = contents.hash(&bytes[..4 << 20], None);
    contents.remember(&earlier);
    let count = |earlier| contents.hash(&*bytes, earlier).leaves.len();
    assert_eq!(count(Some(earlier.content)), count(None));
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
    let cuts = |seed| Vec::from_iter(Packing::Disguised { seed }.cuts(&bytes, bytes.len()));
    assert_ne!(cuts(1), cuts(2));
    let size = |packing: Packing, bytes: &[u8]| packing.encode_leaf(bytes).len();
    let encrypted = Packing::Disguised { seed: 1 };
    assert_eq!(size(encrypted, &[0; 4000]), size(encrypted, &bytes[..3500]));
    assert!(size(Packing::Compressed, &[0; 4000]) < 100);
}
