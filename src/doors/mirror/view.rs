//! What the section should show of the store now.

use std::collections::{BTreeSet, HashMap};

use anyhow::Context;

use super::budget::{Candidate, Shown, choose};
use super::line::Omission;
use super::parse::is_mirrored;
use super::render::{Body, CLOSER_ROOM, item};
use super::renders::Blocks;
use crate::store::{self, Content, Entry, MemPath, Review, Store, Time};
use crate::text::credential;

pub struct Rendering {
    pub body: Body,
    pub blocks: Blocks,
    pub credentials: Vec<MemPath>,
}

#[derive(Clone, Copy)]
enum Kind {
    Binary,
    Credential,
    /// With the bytes and lines of its text, escaped.
    Text(u64, u64),
}

/// Remembers what each content is, so that one left out is not read again.
#[derive(Default)]
pub struct Viewer {
    allow_credentials: bool,
    review: Review,
    kinds: HashMap<Content, Kind>,
}

fn measure(text: &str) -> (u64, u64) {
    (text.len() as u64, text.bytes().filter(|byte| *byte == b'\n').count() as u64)
}

impl Viewer {
    pub fn new(allow_credentials: bool, review: Review) -> Self {
        Self { allow_credentials, review, kinds: HashMap::new() }
    }

    fn kind(&self, bytes: &[u8]) -> Kind {
        match str::from_utf8(bytes) {
            Err(_) => Kind::Binary,
            Ok(text) if !self.allow_credentials && credential::is_in(text) => Kind::Credential,
            Ok(text) => {
                let (bytes, lines) = measure(&super::escape::encode(text));
                Kind::Text(bytes, lines)
            }
        }
    }

    /// Renders a section of at most `budget` bytes, once its lines end in `newline`. `withheld` are
    /// listed as holding a credential, which they do in another clone.
    pub fn render(
        &mut self,
        store: &Store,
        budget: u64,
        newline: &str,
        withheld: &BTreeSet<MemPath>,
    ) -> anyhow::Result<Rendering> {
        let size = |(bytes, lines): (u64, u64)| bytes + lines * (newline.len() as u64 - 1);
        let read = |path: &MemPath, content| {
            store.contents.read(content).with_context(|| format!("cannot read {path}"))
        };
        let tree = store.tree();
        let mut entries = tree.reviewed(self.review);
        entries.retain(|path, _| is_mirrored(path));
        let stand_in = Entry::new(store::Body::File(Content::of(b"")), Time(0));
        for path in withheld {
            entries.entry(path.clone()).or_insert(stand_in);
        }

        let (mut files, mut candidates, mut kinds) = (Vec::new(), Vec::new(), HashMap::new());
        for (path, entry) in entries {
            let Some(content) = entry.file() else { continue };
            let kind = match self.kinds.get(&content) {
                Some(kind) => *kind,
                None => self.kind(&read(&path, content)?),
            };
            kinds.insert(content, kind);
            let (block, why) = match kind {
                _ if withheld.contains(&path) => (None, Omission::Credential),
                Kind::Binary => continue,
                _ if tree.is_pending(&path, self.review) => (None, Omission::Pending),
                Kind::Credential => (None, Omission::Credential),
                Kind::Text(bytes, lines) => (
                    Some(size((bytes, lines)) + size(measure(&item(&path, Ok(""))))),
                    Omission::Budget,
                ),
            };
            let line = size(measure(&item(&path, Err(why))));
            candidates.push(Candidate { pinned: entry.pinned, changed: entry.mtime, block, line });
            files.push((path, content, why));
        }
        self.kinds = kinds;

        let frame = Body::new(String::new(), files.len());
        let room = budget
            .saturating_sub(size(measure(&frame.section(&frame.stamp()))) + CLOSER_ROOM as u64);
        let (mut items, mut counted) = (String::new(), 0);
        let (mut blocks, mut credentials) = (Blocks::new(), Vec::new());
        for ((path, content, why), shown) in files.into_iter().zip(choose(&candidates, room)) {
            if why == Omission::Credential && !withheld.contains(&path) {
                credentials.push(path.clone());
            }
            match shown {
                Shown::Counted => counted += 1,
                Shown::PathOnly => items += &item(&path, Err(why)),
                Shown::Whole => {
                    items += &item(&path, Ok(str::from_utf8(&read(&path, content)?)?));
                    blocks.insert(path, content);
                }
            }
        }
        Ok(Rendering { body: Body::new(items, counted), blocks, credentials })
    }
}
