use super::summary::summary;
use super::*;
use crate::store::Store;
use crate::store::tests::{change, journal};

#[test]
fn a_summary_is_the_description_else_the_heading_else_the_first_line() {
    for (text, expected) in [
        ("---\nname: a\ndescription: Ships: on Fridays\n---\n# Title", Some("Ships: on Fridays")),
        ("---\r\ndescription: \"Say \\\"hi\\\"\"\r\n---\r\n", Some("Say \"hi\"")),
        ("---\ndescription: >-\n  two\n  lines\ntype: user\n---\n", Some("two lines")),
        ("---\nname: a\ndescription:\n---\n\nintro\n## Title\n", Some("Title")),
        ("\n- uses\ttabs\n```sh\n# a comment\n```\n", Some("- uses tabs")),
        ("---\nnever closed", Some("never closed")),
        ("", None),
    ] {
        assert_eq!(summary(text).as_deref(), expected, "{text:?}");
    }
    assert_eq!(summary(&"é".repeat(200)), Some("é".repeat(150) + "…"));
}

#[test]
fn no_store_takes_it_past_its_budget_or_is_left_out_silently() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let (store, files) =
            (Store::open(journal(), Default::default()).unwrap(), random.usize(1..80));
        let stage = |txn: &mut crate::store::Txn<'_>| {
            for number in 0..files {
                let folder =
                    format!("{}/", "é".repeat(random.usize(1..40))).repeat(random.usize(..4));
                let path = MemPath::from_relative(&format!("{folder}{number}.md"))?;
                let line = "wörd\u{1b} ".repeat(random.usize(..60)) + "\n";
                txn.write(&path, line.repeat(random.usize(..20)).as_bytes())?;
                txn.pin(&path, random.u8(..6) == 0)?;
            }
            Ok(())
        };
        change(&store, stage);
        let read = |_: &MemPath, content| store.contents.read_uncached(content).ok();
        for budget in [MIN_BUDGET, 700, ROOMY, DEFAULT_BUDGET, 1 << 20] {
            let brief = brief(
                store.accesses.list(&store.tree(), &MemPath::root()),
                &Source {
                    pinners: Default::default(),
                    read: &read,
                    outdated: &|_, _| None,
                    pending: BTreeSet::new(),
                    held_back: BTreeSet::new(),
                },
                personal::ADVICE,
                &BriefOptions { budget, loaded: None },
            );
            assert!(brief.len() <= budget, "{} bytes in {budget}:\n{brief}", brief.len());
            let unlisted = brief.split_once("Not listed: ").and_then(|it| it.1.split(' ').next());
            let unlisted: usize = unlisted.map_or(0, |count| count.parse().unwrap());
            assert_eq!(brief.matches(".md").count() + unlisted, files, "{brief}");
        }
        store.close().unwrap();
    }
}
