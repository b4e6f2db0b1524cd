//! The three-way merge of sections, where some memories may be listed without their text. Pure.

use std::collections::{BTreeMap, BTreeSet};

use crate::doors::mirror::parse::{Block, Section};
use crate::store::{self, MemPath, OnConflict, Version, Versions, merge_trees};

pub struct MergedSection {
    /// With both texts where they conflict.
    pub section: Section,
    /// For each memory whose same lines both changed: the base, ours and theirs.
    pub conflicts: BTreeMap<MemPath, [String; 3]>,
}

fn text(version: &Version) -> String {
    String::from_utf8_lossy(version.bytes.as_deref().unwrap_or_default()).into_owned()
}

/// Merges a base, ours and theirs.
pub fn merge(sections: [&Section; 3]) -> MergedSection {
    let is_hidden = |path: &MemPath| sections.iter().any(|section| section.hides(path));
    let shown: [Versions; 3] = sections.map(|section| {
        let shown = section.blocks.iter().filter(|(path, _)| !is_hidden(path));
        shown
            .map(|(path, block)| (path.clone(), Version::text(block.text.as_bytes().into())))
            .collect()
    });
    let (mut texts, mut conflicts) = (BTreeMap::new(), BTreeMap::new());
    for (path, memory) in
        merge_trees(shown.each_ref(), &BTreeMap::new(), OnConflict::KeepBoth, &|_| None)
    {
        // git need not stop where each branch only added lines.
        if let Some(rivals) = &memory.rivals
            && let Some(base) = &rivals.base
        {
            conflicts.insert(path.clone(), [base, &rivals.ours, &rivals.theirs].map(text));
        }
        texts.insert(path, text(&memory.version));
    }

    let (items, mut omitted) = (sections.map(Section::items), BTreeMap::new());
    let listed = BTreeSet::from_iter(items[1].keys().chain(items[2].keys()).copied());
    for path in listed.into_iter().filter(|path| is_hidden(path)) {
        let item = match items.each_ref().map(|items| items.get(path).copied()) {
            [base, changed, same] | [base, same, changed] if same == base => {
                changed.map(|item| item.map(str::to_owned))
            }
            [_, Some(Ok(our)), Some(Ok(their))] => {
                let both =
                    store::merge(None, our.as_bytes(), their.as_bytes(), OnConflict::KeepBoth);
                Some(Ok(String::from_utf8_lossy(&both.bytes).into_owned()))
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
