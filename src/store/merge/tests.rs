use std::collections::{BTreeMap, BTreeSet};

use super::OnConflict::{KeepBoth, KeepTheirs, Refuse};
use super::*;
use crate::store::{Bytes, MemPath};

fn merged_by(policy: OnConflict, [base, ours, theirs]: [&str; 3]) -> (String, bool) {
    let result = merge(Some(base.as_bytes()), ours.as_bytes(), theirs.as_bytes(), policy);
    (String::from_utf8(result.bytes).unwrap(), result.conflict)
}

fn merged(base: &str, ours: &str, theirs: &str) -> (String, bool) {
    merged_by(KeepBoth, [base, ours, theirs])
}

#[test]
fn without_a_conflict_the_policy_makes_no_difference() {
    for (texts, expected) in [
        (["a\nb\n", "a\nB\n", "A\nb\n"], "A\nB\n"),
        (["a\n", "a\no\n", "a\nw\n"], "a\no\nw\n"),
        (["", "o\n", "w\n"], "o\nw\n"),
        (["a", "a\no", "a\nw\n"], "a\no\nw\n"),
        (["a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n"], "A\nb\nC\n"),
        (["a\nb\n", "A\nb\n", "a\r\nb\r\nc\r\n"], "A\r\nb\r\nc\r\n"),
        (["a\r\nb\r\n", "A\nb\n", "a\r\nb\r\nc\r\n"], "A\nb\nc\n"),
    ] {
        for policy in [KeepBoth, KeepTheirs, Refuse] {
            assert_eq!(merged_by(policy, texts), (expected.into(), false), "{texts:?} {policy:?}");
        }
    }
    assert_eq!(merged_by(KeepTheirs, ["a\nb\n", "a\nx\nB\n", "a\nx\nb\n"]).0, "a\nx\nB\n");
}

#[test]
fn a_conflict_costs_only_the_reworded_line() {
    let text = |it: &str| it.replace('|', "\n") + "\n";
    for (base, ours, theirs, expected) in [
        ("a|b", "o|B", "w|b", "w|B"),
        ("a|b", "0|a|1", "a|2", "0|a|2"),
        ("a|port 80|z", "a|port 81|new|z", "a|port 99|z", "a|port 99|new|z"),
        ("a|port 80|z", "a|new|port 81|z", "a|port 99|z", "a|new|port 99|z"),
        ("port 80|tabs", "new|port 81", "port 99|tabs", "new|port 99"),
        ("port 80|tabs", "port 81|new", "port 99|spaces", "port 99|new|spaces"),
        ("x|port 80|y", "port 81|new", "x|port 99|y", "port 99|new"),
        ("use npm", "use tabs|use pnpm, never npm", "use yarn", "use tabs|use yarn"),
        ("port 80", "Backups run at night.", "port 99", "Backups run at night.|port 99"),
        ("use npm", "use tabs|use pnpm", "use yarn", "use tabs|use pnpm|use yarn"),
        // Nothing tells which of these is the addition.
        ("a|b", "a|1|c", "a|2", "a|1|c|2"),
        ("a|b|c", "a|new", "a|B|c", "a|new|B"),
    ] {
        let merged =
            merged_by(KeepTheirs, [base, ours, theirs].map(text).each_ref().map(|it| &**it));
        assert_eq!(merged, (text(expected), true), "{base} / {ours} / {theirs}");
    }
}

#[test]
fn an_edit_beats_the_removal_of_its_line_unless_the_caller_gives_up() {
    for texts in [["a\nb\n", "a\n", "a\nB\n"], ["a\nb\n", "a\nB\n", "a\n"]] {
        for policy in [KeepBoth, KeepTheirs] {
            assert_eq!(merged_by(policy, texts), ("a\nB\n".into(), false));
        }
        assert!(merged_by(Refuse, texts).1);
    }
}

#[test]
fn binary_files_are_not_mixed() {
    let texts = ["\0\nb\n", "x\n\0\nb\n", "\0\nB\n"];
    assert_eq!(merged_by(KeepTheirs, texts), ("\0\nB\n".into(), true));
}

#[test]
fn both_texts_of_a_conflict_stay() {
    assert_eq!(merged("a\nb\nc\n", "a\n1\nc\n", "a\n2\nc\n"), ("a\n1\n2\nc\n".into(), true));
}

#[test]
fn lines_are_added_after_an_unfinished_one_in_crlf() {
    assert_eq!(merged("a\r\nb", "a\r\nb\r\n1", "a\r\nb\r\n2"), ("a\r\nb\r\n1\r\n2".into(), false));
}

#[test]
fn neighbours_and_removals_are_no_conflict() {
    assert_eq!(merged("a\nb\n", "a\nB\n", "A\nb\n"), ("A\nB\n".into(), false));
    assert_eq!(merged("a\nb\nc\n", "x\nc\n", "b\nc\n"), ("x\nc\n".into(), false));
}

#[test]
fn the_same_words_under_other_headings_or_in_code_are_not_one_line() {
    let (monday, tuesday) = ("# Monday\n- done\n", "# Tuesday\n- done\n");
    assert_eq!(merged("", monday, tuesday).0, [monday, tuesday].concat());
    let (one, two) = ("```\nimport os\none\n```\n", "```\nimport os\ntwo\n```\n");
    assert_eq!(merged("", one, two).0, [one, two].concat());
    let [wavy_one, wavy_two] = [one, two].map(|text| text.replace('`', "~"));
    assert_eq!(merged("", &wavy_one, &wavy_two).0, wavy_one + &wavy_two);
    assert_eq!(merged("", one, &[one, two].concat()).0, [one, two].concat());
    assert_eq!(merged("", &[one, two].concat(), one).0, [one, two].concat());
}

#[test]
fn code_is_found_after_a_byte_order_mark_in_crlf_and_among_bytes_that_are_not_utf8() {
    let (one, two): (&[u8], &[u8]) = (
        b"\xef\xbb\xbf```\r\n\xff\r\nimport os\r\n```\r\n",
        b"```\r\nimport os\r\n\xfe\r\n```\r\n",
    );
    let plain = b"import os\r\nmore\r\n";
    for (ours, theirs) in [(one, two), (one, plain)] {
        assert_eq!(merge(Some(b""), ours, theirs, KeepBoth).bytes, [ours, theirs].concat());
    }
}

#[test]
fn exactly_the_lines_that_nobody_removed_are_left() {
    let mut random = fastrand::Rng::with_seed(1);
    let text = |lines: &[u8]| String::from_iter(lines.iter().map(|it| format!("line {it}\n")));
    for _ in 0..20_000 {
        let base = Vec::from_iter(0..random.u8(..5));
        let [first, second] = [(); 2].map(|()| {
            let mut lines = Vec::from_iter(base.iter().copied().filter(|_| random.u8(..4) > 0));
            // The sides may add the same lines, and move old ones.
            for line in 0..10 {
                if random.u8(..4) == 0 {
                    lines.retain(|other| *other != line);
                    lines.insert(random.usize(..=lines.len()), line);
                }
            }
            lines
        });
        let stays = |line: &u8| match base.contains(line) {
            true => first.contains(line) && second.contains(line),
            false => first.contains(line) || second.contains(line),
        };
        let expected = text(&Vec::from_iter(BTreeSet::from_iter((0..10).filter(stays))));
        let (result, _) = merged(&text(&base), &text(&first), &text(&second));
        let mut lines = Vec::from_iter(result.split_inclusive('\n'));
        lines.sort_unstable();
        assert_eq!(lines.concat(), expected, "{base:?} {first:?} {second:?}");
    }
}

/// Reads `a=1,2 b=3` as two memories, of two lines and of one.
fn versions(short: &str) -> Versions {
    let memory = |(name, lines): (&str, &str)| {
        let text = Bytes::from((lines.replace(',', "\n") + "\n").as_bytes());
        (MemPath::root().child(name), Version::text(text))
    };
    short.split(' ').filter_map(|it| it.split_once('=')).map(memory).collect()
}

#[test]
fn each_kind_of_change_to_a_tree_meets_each_other() {
    for (base, one, two, expected) in [
        ("a=1 b=2", "a=1,3 b=2", "a=1 c=4", "a=1,3 c=4"),
        ("a=1,2", "b=1,2", "a=1,2,3", "b=1,2,3"),
        ("a=1,2,3", "b=1,2,4", "a=2,3", "b=2,4"),
        ("a=1", "", "a=1,2", "a=1,2"),
        ("a=1", "", "b=1", "b=1"),
        ("a=1,2", "", "a=1", ""),
        ("a=1,2", "", "a=2,,1", ""),
        ("a=1", "b=1", "b=1,2", "b=1,2"),
        ("a=1,2,3", "b=1,4,5", "a=1,2,3,6", "b=1,4,5,6"),
        ("", "a=1", "a=1,2", "a=1,2"),
    ] {
        for (ours, theirs) in [(one, two), (two, one)] {
            let merged = merge_trees(
                [base, ours, theirs].map(versions).each_ref(),
                &BTreeMap::new(),
                KeepBoth,
                &|_| None,
            );
            assert!(merged.values().all(|it| it.rivals.is_none()));
            assert_eq!(
                Vec::from_iter(merged.into_iter().map(|(path, it)| (path, it.version.bytes))),
                Vec::from_iter(versions(expected).into_iter().map(|(path, it)| (path, it.bytes))),
                "{base} / {ours} / {theirs}"
            );
        }
    }
}
