//! Any text, taken as a memory and as a mirror file. What is written must read back the same.

#[path = "../../../src/doors/mirror/advice.rs"]
mod advice;
#[path = "../../../src/doors/mirror/escape.rs"]
mod escape;
#[path = "../../../src/doors/mirror/line.rs"]
mod line;
#[path = "../../../src/doors/mirror/parse.rs"]
mod parse;
#[path = "../../../src/doors/mirror/quoted.rs"]
mod quoted;
#[path = "../../../src/doors/mirror/render.rs"]
mod render;

use std::collections::BTreeMap;

use crate::store::MemPath;
use parse::{Section, memory_path, parse};
use render::{Body, Page, item};

type Memories = BTreeMap<MemPath, String>;

pub fn check_mirror(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    assert_eq!(escape::decode(&escape::encode(text)), text);
    assert_eq!(escape::decode_attribute(&escape::encode_attribute(text)), text);

    let name = text.lines().next().unwrap_or_default();
    let path = memory_path(&format!("/memories/{name}")).unwrap_or(MemPath::root().child("a.md"));
    check_rewrite("", None, &Memories::from([(path, text.to_owned())]));

    match parse(text) {
        Ok(section) => {
            let memories = section.as_ref().map(memories_in).unwrap_or_default();
            check_rewrite(text, section.as_ref(), &memories);
        }
        Err(fault) => assert!((1..=text.lines().count()).contains(&fault.line), "{fault}"),
    }
}

fn memories_in(section: &Section) -> Memories {
    section.blocks.iter().map(|(path, block)| (path.clone(), block.text.clone())).collect()
}

fn check_rewrite(text: &str, section: Option<&Section>, memories: &Memories) {
    let body = Body::new(memories.iter().map(|(path, text)| item(path, Ok(text))).collect(), 0);
    let write = |text, section: Option<&Section>| {
        let section = section.map(|section| section.span.clone());
        Page { text, section, wants_front_matter: false }.with(&body.section(&body.stamp()))
    };
    let written = write(text, section);
    let found = parse(&written).unwrap().expect("a section");
    assert_eq!(&memories_in(&found), memories);
    assert_eq!(found.stamp, Some(body.stamp()));

    let span = section.map_or(text.len()..text.len(), |section| section.span.clone());
    assert!(written.starts_with(&text[..span.start]) && written.ends_with(&text[span.end..]));
    assert_eq!(write(&written, Some(&found)), written, "a second write changes the file");
}
