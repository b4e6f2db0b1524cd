//! What a commit's section means, without git.

use std::collections::HashSet;

use super::facts::Changes;
use super::restores::starts_over;
use super::sections::merge;
use crate::doors::mirror::line::Omission;
use crate::doors::mirror::parse::{Block, Section};
use crate::store::{MemPath, Texts};

/// Reads `a=1,2 b` as a memory of two lines, and one that is listed by path only.
fn section(short: &str) -> Section {
    let (mut section, path) = (Section::default(), |name| MemPath::root().child(name));
    for item in short.split_whitespace() {
        match item.split_once('=') {
            Some((name, lines)) => {
                let text = lines.replace(',', "\n") + "\n";
                section.blocks.insert(path(name), Block { text, line: 1 });
            }
            None => _ = section.omitted.insert(path(item), Omission::Budget),
        }
    }
    section
}

fn texts(short: &str) -> Texts {
    section(short).texts()
}

fn with_changes<T>(base: &str, new: &str, ask: impl Fn(&Changes<'_>) -> T) -> T {
    let (base, new) = (texts(base), texts(new));
    ask(&Changes::between(&base, &new, &HashSet::from_iter(base.keys().cloned())))
}

#[test]
fn a_memory_that_is_only_listed_is_not_deleted_by_a_merge() {
    for (base, one, two, expected) in [
        ("a=1 b=2", "a b=2", "a=1 b=3", "a b=3"),
        ("a=1", "a", "a=1,2", "a=1,2"),
        ("a b=2", "b=2", "a b=2", "b=2"),
        ("a", "a=1", "a=1,2", "a=1,2"),
    ] {
        for sides in [[base, one, two], [base, two, one]] {
            let merged = merge(sides.map(section).each_ref());
            assert_eq!(merged.section, section(expected), "{sides:?}");
            assert!(merged.conflicts.is_empty());
        }
    }
}

#[test]
fn a_conflict_is_reported_with_its_three_texts() {
    let merged = merge(["a=1 b=1", "a=2 b=2", "a=3 b=1"].map(section).each_ref());
    assert_eq!(Vec::from_iter(merged.conflicts.into_values()), [["1\n", "2\n", "3\n"]]);
}

#[test]
fn a_line_is_looked_up_under_any_name_of_its_memory() {
    let holds = |other| with_changes("a=1", "a=1,2", |it| it.look_up(&section(other)));
    assert_eq!(holds("a=2"), [Some(true)]);
    assert_eq!(holds("a=1"), [Some(false)]);
    assert_eq!(holds("renamed=1,2"), [Some(true)]);
    assert_eq!(holds("a"), [None]);
    assert_eq!(holds("other=9"), [None]);
}

#[test]
fn only_what_a_stash_brought_is_left_out() {
    let base_after = |base, new, [before, stash]: [&str; 2]| {
        with_changes(base, new, |it| {
            it.base_after(&it.brought_by(&section(before), &section(stash)))
        })
    };
    assert_eq!(base_after("a=1", "a=1,2,3", ["a=1", "a=1,2"]), texts("a=1,2"));
    assert_eq!(base_after("a=1,2,3", "a=1", ["a=1,2,3", "a=1,3"]), texts("a=1,3"));
    assert_eq!(base_after("a=1,2", "a=1", ["a=1", "a=1"]), texts("a=1,2"));
    assert_eq!(base_after("a=1 b=2", "", ["a=1 b=2", "b=2"]), texts("b=2"));
}

#[test]
fn an_edit_follows_a_restore_if_it_has_nothing_of_the_last_one() {
    let follows = |new| starts_over(&section("a=1 b=1"), &texts("a=1,2 b=1"), &section(new));
    assert!(follows("a=1 b=9"));
    assert!(!follows("a=1,2 b=9"), "it goes on");
    assert!(!follows("a=1,two b=1"), "it rewords");
    assert!(!follows("a=1 b=1"), "it takes the edit back");
}
