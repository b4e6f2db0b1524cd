//! The pure parts, under random input.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::budget::{Candidate, Shown, choose};
use super::escape::encode;
use super::parse::{memory_path, parse};
use super::render::{Body, Page, item};
use crate::store::{MemPath, Time};

/// Pieces that are, or almost are, part of the format.
const PIECES: [&str; 44] = [
    "\n",
    "\n",
    "\n",
    "\r",
    "\r\n",
    " ",
    "\t",
    "a",
    "é",
    "\u{feff}",
    "\u{2028}",
    "\"",
    "/",
    "<",
    ">",
    "&",
    "amp;",
    "lt;",
    "gt;",
    "#13;",
    "#124;",
    "&amp;",
    "&lt;",
    "&gt;",
    "/memory",
    "memory ",
    "</memory>",
    "</memories>",
    "<memories>",
    "<memories ",
    "<memory ",
    "path=\"/memories/x\"",
    "hint=\"\"",
    "<<<<<<",
    ">>>>>>",
    "> > > > > >",
    "||||||",
    "|",
    "=======",
    "```",
    "<omitted count=\"1\"/>",
    "<!-- prettier-ignore-end -->",
    "<!-- memmount keeps base:12 -->",
    "(No memory files yet)",
];

fn soup(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..12).prop_map(|pieces| pieces.concat())
}

fn memories() -> impl Strategy<Value = BTreeMap<MemPath, String>> {
    let name = prop_oneof![soup(&PIECES[5..]), "\\PC{1,12}"];
    let path = name.prop_filter_map("valid", |name| memory_path(&format!("/memories/{name}")).ok());
    prop::collection::btree_map(path, prop_oneof![4 => soup(&PIECES), 1 => any::<String>()], 0..4)
}

fn section_of(memories: &BTreeMap<MemPath, String>) -> String {
    let body = Body::new(memories.iter().map(|(path, text)| item(path, Ok(text))).collect(), 0);
    body.section(&body.stamp())
}

fn page_with(text: &str, memories: &BTreeMap<MemPath, String>) -> String {
    let section = parse(text).unwrap().map(|section| section.span);
    Page { text, section, wants_front_matter: false }.with(&section_of(memories))
}

fn memories_in(text: &str) -> BTreeMap<MemPath, String> {
    let blocks = parse(text).unwrap().unwrap().blocks;
    blocks.into_iter().map(|(path, block)| (path, block.text)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_content_and_path_round_trip(memories in memories()) {
        let text = page_with("", &memories);
        prop_assert_eq!(memories_in(&text), memories.clone());
        prop_assert_eq!(memories_in(&format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"))), memories);
    }

    #[test]
    fn the_users_text_never_changes(
        (before, after) in (soup(&PIECES), soup(&PIECES)),
        (first, second) in (memories(), memories()),
    ) {
        if parse(&before) == Ok(None) {
            let appended = page_with(&before, &first);
            prop_assert!(appended.starts_with(&before));
            let text = appended + &after;
            if let Ok(Some(section)) = parse(&text) {
                let changed = page_with(&text, &second);
                prop_assert!(changed.starts_with(&text[..section.span.start]) && changed.starts_with(&before));
                prop_assert!(changed.ends_with(&after));
                prop_assert_eq!(page_with(&changed, &first), text);
            }
        }
    }

    #[test]
    fn a_choice_stays_in_its_budget(
        sizes in prop::collection::vec((any::<bool>(), prop::option::of(1..90u64), 1..30u64), 0..9),
        room in 0..400u64,
    ) {
        let candidate = |&(pinned, block, line)| Candidate { pinned, changed: Time(0), block, line };
        let candidates = Vec::from_iter(sizes.iter().map(candidate));
        let cost = |(it, shown): (&Candidate, Shown)| match shown {
            Shown::Whole => it.block.unwrap(),
            Shown::PathOnly => it.line,
            Shown::Counted => 0,
        };
        prop_assert!(candidates.iter().zip(choose(&candidates, room)).map(cost).sum::<u64>() <= room);
    }
}

#[test]
fn ordinary_code_is_not_escaped() {
    let text =
        "if a < b && c > d { \"&amp; &lt;p&gt;\" }\n#include <memory>\nHeading\n=======\n> > quote";
    assert_eq!(encode(text), text);
    assert_eq!(encode("a</memory>"), "a&lt;/memory&gt;");
}

/// A section with each kind of line.
fn sample() -> String {
    let [a, b, c] = ["a", "b", "c"].map(|name| MemPath::root().child(name));
    let items = [(&a, Ok("one")), (&b, Ok("two")), (&c, Err(super::line::Omission::Budget))];
    Body::of(&items.into(), 3).section("0123456789ab") + "\n"
}

#[test]
fn lines_that_are_joined_in_any_way_lose_no_memory() {
    let page = sample();
    let whole = parse(&page).unwrap().unwrap();
    let lines = Vec::from_iter(page.lines().filter(|line| !line.is_empty()));
    for (joins, gap) in (0..1 << (lines.len() - 1)).flat_map(|it| [(it, ""), (it, " ")]) {
        let end = |index: usize| if joins >> index & 1 == 1 { gap } else { "\n" };
        let text = String::from_iter(lines.iter().enumerate().flat_map(|(at, it)| [it, end(at)]));
        match parse(&text) {
            Ok(section) => assert_eq!(section.expect(&text).items(), whole.items(), "{text}"),
            Err(fault) => {
                let named = text.lines().nth(fault.line - 1).unwrap();
                assert!(
                    !lines.contains(&named) && fault.problem.contains("shares"),
                    "{fault}\n{text}"
                );
            }
        }
    }
}

#[test]
fn a_memory_may_mention_tags() {
    for text in ["<memory unit='KiB'>512</memory>", "It starts at `<memory path=\"/memories/x\">`."]
    {
        let page = sample().replace("one", text);
        assert_eq!(memories_in(&page)[&MemPath::root().child("a")], text);
    }
}

#[test]
fn advice_names_the_line_to_mend() {
    let open = "<memories hint=\"Manage via memory tool\">";
    for (old, new, expected) in [
        ("tool\">", "tool\"", "line 2: the section's start tag is broken"),
        ("<memories ", "<memorys ", "line 2: the section's start tag is broken"),
        ("<memories ", "memories ", "line 2: the section's start tag is broken"),
        (open, "<memories", "line 2: the section's start tag is broken"),
        ("<memories ", "    <memories ", "line 2: this tag reads as code"),
        (&format!("{open}\n"), "", "line 2: the section has no start tag"),
        ("one\n</memory>\n", "one\n</memory>\n</memories>\n", "line 6: the section ends here"),
        ("</memories>", "</memories", "line 15: the section's end tag is broken"),
        ("</memories>", "</memorie>", "line 15: the section's end tag is broken"),
        ("</memories>", "<memories>", "line 15: the section's end tag is broken"),
        ("</memories>", "</memory>", "line 15: the section's end tag is broken"),
        ("</memories>\n", "", "line 14: the section never ends"),
        ("/b\">", "/b\"", "line 7: this tag is broken"),
        ("one\n</memory>", "one\n</memory", "line 5: this memory's end tag is broken"),
        ("-end -->", "-end -->\n</memory>", "line 18: a tag outside the section"),
    ] {
        let page = sample().replace(old, new);
        for page in [format!("\u{feff}{}", page.trim_end().replace('\n', "\r\n")), page] {
            let fault = parse(&page).expect_err(&page).to_string();
            assert!(fault.starts_with(expected), "{fault}\n{page}");
        }
    }
}
