//! What each stamp stood for. A render is saved as its difference from the one before, and from
//! time to time whole, so that a write costs little and a look-up stays short.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};

use super::expiry::{LIFETIME, Retention, Saved};
use super::parse::Section;
use crate::store::{Content, MemPath, Result, Store, Time, fingerprint};

const PREFIX: &str = "render-";
const EXPIRY_NOTE: &str = "mirror-expiry@";
const LONGEST_CHAIN: usize = 500;
const MIN_KEPT: usize = 1000;
const MAX_KEPT: usize = 20_000;
/// Expiry reads every render, so it waits for this many saves, or this long.
const SAVES_PER_EXPIRY: usize = 1000;
const EXPIRY_INTERVAL: Duration = Duration::from_secs(24 * 3600);
/// A render's time is this exact, so that most are written only once.
const TIME_SLACK: Duration = Duration::from_secs(60);

pub type Blocks = BTreeMap<MemPath, Content>;

impl Section {
    pub fn contents(&self) -> Blocks {
        let blocks = self.blocks.iter();
        blocks.map(|(path, block)| (path.clone(), Content::of(block.text.as_bytes()))).collect()
    }

    pub fn fingerprint(&self) -> u64 {
        section_fingerprint(self.stamp.as_deref().unwrap_or_default(), &self.contents())
    }
}

/// Names a section, with its edits, alike on every machine.
pub fn section_fingerprint(stamp: &str, blocks: &Blocks) -> u64 {
    fingerprint(0, &(stamp, blocks))
}

/// The order of the fields is part of the store's format.
#[derive(Serialize, Deserialize)]
struct Note {
    parent: Option<String>,
    changes: Vec<(MemPath, Option<Content>)>,
    /// When the stamp was last in the file.
    #[serde(deserialize_with = "if_present")]
    seen: Option<Time>,
}

/// The notes of earlier releases end before this field.
fn if_present<'de, D: Deserializer<'de>>(rest: D) -> std::result::Result<Option<Time>, D::Error> {
    Ok(Option::deserialize(rest).unwrap_or_default())
}

/// When expiry first and last ran. The order of the fields is part of the store's format.
#[derive(Serialize, Deserialize)]
struct Expiries {
    first: Time,
    last: Time,
}

#[derive(Default)]
pub struct Renders {
    /// The last stamp saved, its blocks, and how many changes lead to it from a whole one.
    last: Option<(String, Blocks, usize)>,
    saves_since_expiry: usize,
}

fn name(stamp: &str) -> String {
    format!("{PREFIX}{stamp}")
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
            for (path, content) in note.changes {
                known.entry(path).or_insert(content);
            }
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
        let seen = Some(Time::now());
        let delta = self.last.as_ref().map(|(parent, old, length)| {
            let changes = since(old);
            (length + changes.len().max(1), Note { parent: Some(parent.clone()), changes, seen })
        });
        let delta = delta.filter(|(length, _)| *length <= LONGEST_CHAIN.min(4 * blocks.len()));
        let (length, note) = delta
            .unwrap_or_else(|| (0, Note { parent: None, changes: since(&Blocks::new()), seen }));
        store.set_note(&name(stamp), &note)?;
        self.last = Some((stamp.to_owned(), blocks.clone(), length));
        self.saves_since_expiry += 1;
        Ok(())
    }

    /// Notes that the file has had this stamp until now, so that an editor may still hold it.
    pub fn renew(&self, store: &Store, stamp: &str) -> Result<()> {
        match store.note::<Note>(&name(stamp))? {
            Some(note) if note.seen < Some(Time::ago(TIME_SLACK)) => {
                store.set_note(&name(stamp), &Note { seen: Some(Time::now()), ..note })
            }
            _ => Ok(()),
        }
    }

    /// Removes the renders that are too old or too many, if that is due.
    pub fn expire(&mut self, store: &Store, in_use: &[&str]) -> Result<()> {
        let earlier = store.note::<Expiries>(EXPIRY_NOTE)?;
        let is_fresh = earlier.as_ref().is_some_and(|it| it.last > Time::ago(EXPIRY_INTERVAL));
        if is_fresh && self.saves_since_expiry < SAVES_PER_EXPIRY {
            return Ok(());
        }
        let first = earlier.map_or_else(Time::now, |it| it.first);
        // First, so that one that fails is not repeated in each round.
        store.set_note(EXPIRY_NOTE, &Expiries { first, last: Time::now() })?;
        self.saves_since_expiry = 0;

        let mut saved = HashMap::new();
        for stamp in store.note_names()?.iter().filter_map(|name| name.strip_prefix(PREFIX)) {
            let note = store.note::<Note>(&name(stamp))?;
            saved.extend(
                note.map(|Note { parent, seen, .. }| (stamp.into(), Saved { parent, seen })),
            );
        }
        // The next render may be saved as a difference from the last.
        let last = self.last.as_ref().map(|(stamp, ..)| stamp.as_str());
        let recent_since = Time::ago(LIFETIME);
        let retention = Retention { least: MIN_KEPT, most: MAX_KEPT, recent_since, undated: first };
        let expired = retention.expired(&saved, &[in_use, last.as_slice()].concat());
        expired.into_iter().try_for_each(|stamp| store.remove_note(&name(stamp)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::tests::{journal, path};

    fn blocks(number: usize) -> Blocks {
        let texts = [("same", String::new()), ("counter", number.to_string())];
        texts.map(|(name, text)| (path(name), Content::of(text.as_bytes()))).into()
    }

    fn count(store: &Store) -> usize {
        store.note_names().unwrap().iter().filter(|name| name.starts_with(PREFIX)).count()
    }

    #[test]
    fn old_renders_go_and_the_others_stay_whole() {
        let (store, mut renders) =
            (Store::open(journal(), Default::default()).unwrap(), Renders::default());
        let (total, long_ago) = (MIN_KEPT + 200, Time::ago(LIFETIME * 2));
        for number in 0..total {
            let stamp = number.to_string();
            renders.save(&store, &stamp, &blocks(number)).unwrap();
            let note = store.note::<Note>(&name(&stamp)).unwrap().unwrap();
            let seen = Some(Time(long_ago.0 + number as i64));
            store.set_note(&name(&stamp), &Note { seen, ..note }).unwrap();
        }
        renders.renew(&store, "50").unwrap();
        renders.expire(&store, &["100"]).unwrap();
        assert!(count(&store) < MIN_KEPT + 30);
        let get = |number: usize| Renders::default().get(&store, &number.to_string()).unwrap();
        assert_eq!(get(0), None);
        for number in [50, 100].into_iter().chain(201..total) {
            assert_eq!(get(number), Some(blocks(number)));
        }
    }

    #[test]
    fn notes_without_a_time_are_read_and_expire_too() {
        let (store, mut renders) =
            (Store::open(journal(), Default::default()).unwrap(), Renders::default());
        let changes = Vec::from_iter(blocks(1).into_iter().map(|(path, it)| (path, Some(it))));
        for (stamp, parent) in [("a", None), ("b", Some("a")), ("c", Some("b"))] {
            store.set_note(&name(stamp), &(parent, &changes)).unwrap();
        }
        renders.expire(&store, &[]).unwrap();
        assert_eq!(renders.get(&store, "c").unwrap(), Some(blocks(1)));
        let long_ago = Time::ago(LIFETIME * 2);
        store.set_note(EXPIRY_NOTE, &Expiries { first: long_ago, last: long_ago }).unwrap();
        renders.expire(&store, &["b"]).unwrap();
        assert_eq!((count(&store), renders.get(&store, "b").unwrap()), (2, Some(blocks(1))));
    }
}
