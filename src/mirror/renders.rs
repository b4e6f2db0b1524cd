//! What each stamp stood for. A render is saved as its difference from the one before, and from
//! time to time whole, so that a write costs little and a look-up stays short.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::parse::Section;
use crate::store::{Content, MemPath, Result, Store};

const LONGEST_CHAIN: usize = 500;

pub type Blocks = BTreeMap<MemPath, Content>;

impl Section {
    pub fn contents(&self) -> Blocks {
        let blocks = self.blocks.iter();
        blocks.map(|(path, block)| (path.clone(), Content::of(block.text.as_bytes()))).collect()
    }
}

/// The order of the fields is part of the store's format.
#[derive(Serialize, Deserialize)]
struct Note {
    parent: Option<String>,
    changes: Vec<(MemPath, Option<Content>)>,
}

#[derive(Default)]
pub struct Renders {
    /// The last stamp saved, its blocks, and how many changes lead to it from a whole one.
    last: Option<(String, Blocks, usize)>,
}

fn name(stamp: &str) -> String {
    format!("render-{stamp}")
}

impl Renders {
    pub fn get(&self, store: &Store, stamp: &str) -> Result<Option<Blocks>> {
        if let Some((_, blocks, _)) = self.last.as_ref().filter(|(last, ..)| last == stamp) {
            return Ok(Some(blocks.clone()));
        }
        let (mut known, mut next) = (BTreeMap::new(), Some(stamp.to_owned()));
        // Bounded, so that a damaged chain cannot loop.
        for _ in 0..=LONGEST_CHAIN + 1 {
            let Some(stamp) = next else {
                return Ok(Some(
                    known.into_iter().filter_map(|(path, it)| Some((path, it?))).collect(),
                ));
            };
            let Some(note) = store.note::<Note>(&name(&stamp))? else { break };
            note.changes
                .into_iter()
                .for_each(|(path, content)| _ = known.entry(path).or_insert(content));
            next = note.parent;
        }
        Ok(None)
    }

    pub fn save(&mut self, store: &Store, stamp: &str, blocks: &Blocks) -> Result<()> {
        if store.note::<Note>(&name(stamp))?.is_some() {
            return Ok(());
        }
        let since = |old: &Blocks| {
            let changed = blocks.iter().filter(|(path, content)| old.get(*path) != Some(content));
            let removed = old.keys().filter(|path| !blocks.contains_key(*path));
            let changed = changed.map(|(path, content)| (path.clone(), Some(*content)));
            Vec::from_iter(changed.chain(removed.map(|path| (path.clone(), None))))
        };
        let delta = self.last.as_ref().map(|(parent, old, length)| {
            let changes = since(old);
            (length + changes.len().max(1), Note { parent: Some(parent.clone()), changes })
        });
        let delta = delta.filter(|(length, _)| *length <= LONGEST_CHAIN.min(4 * blocks.len()));
        let (length, note) =
            delta.unwrap_or_else(|| (0, Note { parent: None, changes: since(&Blocks::new()) }));
        store.set_note(&name(stamp), &note)?;
        self.last = Some((stamp.to_owned(), blocks.clone(), length));
        Ok(())
    }
}
