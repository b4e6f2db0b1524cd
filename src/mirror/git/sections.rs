//! The three-way merge of sections, where some memories may be listed without their text. Pure.

use std::collections::{BTreeMap, BTreeSet};

use super::combine::combine;
use crate::mirror::parse::{Block, Section};
use crate::store::{MemPath, Texts, union};

pub struct MergedSection {
    /// With both texts where they clashed.
    pub section: Section,
    /// For each memory whose same lines both changed: the base, ours and theirs.
    pub conflicts: BTreeMap<MemPath, [String; 3]>,
}

fn string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Merges a base, ours and theirs.
pub fn merge(sections: [&Section; 3]) -> MergedSection {
    let is_hidden = |path: &MemPath| sections.iter().any(|section| section.hides(path));
    let [base, ours, theirs]: [Texts; 3] = sections.map(|section| {
        let shown = section.blocks.iter().filter(|(path, _)| !is_hidden(path));
        shown.map(|(path, block)| (path.clone(), block.text.as_bytes().into())).collect()
    });
    let combined = combine(&base, &ours, &theirs, union);
    let mut texts =
        BTreeMap::from_iter(combined.texts.into_iter().map(|(it, text)| (it, string(&text))));
    let conflicts = combined.conflicts.into_iter();
    let conflicts =
        conflicts.map(|(path, texts)| (path, texts.map(|text| string(&text)))).collect();

    let (items, mut omitted) = (sections.map(Section::items), BTreeMap::new());
    let listed = BTreeSet::from_iter(items[1].keys().chain(items[2].keys()).copied());
    for path in listed.into_iter().filter(|path| is_hidden(path)) {
        let item = match items.each_ref().map(|items| items.get(path).copied()) {
            [base, changed, same] | [base, same, changed] if same == base => {
                changed.map(|item| item.map(str::to_owned))
            }
            [_, Some(Ok(our)), Some(Ok(their))] => {
                Some(Ok(string(&union(b"", our.as_bytes(), their.as_bytes()).bytes)))
            }
            [_, Some(Ok(shown)), _] | [_, _, Some(Ok(shown))] => Some(Ok(shown.to_owned())),
            [_, our, their] => our.or(their).map(|item| item.map(str::to_owned)),
        };
        match item {
            Some(Ok(text)) => _ = texts.insert(path.clone(), text),
            Some(Err(why)) => _ = omitted.insert(path.clone(), why),
            None => {}
        }
    }
    let blocks = texts.into_iter().map(|(path, text)| (path, Block { text, line: 1 })).collect();
    let unlisted = sections[1].unlisted.max(sections[2].unlisted);
    MergedSection {
        section: Section { blocks, omitted, unlisted, ..Section::default() },
        conflicts,
    }
}
