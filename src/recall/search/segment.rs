//! The words of some memories, by word. A segment never changes once it is built.

use std::borrow::Cow;
use std::collections::HashMap;

use super::passages::{passages, text_of};
use super::terms::Term;
use super::words::{Role, each_word, spell, stem};
use crate::store::{Content, MemPath, Result, Store};

pub struct File {
    pub path: MemPath,
    pub content: Content,
    /// The place of its path. Its passages follow.
    pub first_place: usize,
    /// In words.
    pub length: u32,
}

/// A file's path, or one of its passages.
pub struct Place {
    pub file: u32,
    /// In words.
    pub length: u32,
}

/// A place, and how often a word is in it. There are millions, so the two share 32 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Posting(u32);

impl Posting {
    const MAX_HALVES: u32 = 31;

    fn new(place: usize, halves: u32) -> Self {
        Self(place as u32 * (Self::MAX_HALVES + 1) + halves.min(Self::MAX_HALVES))
    }

    pub fn place(self) -> usize {
        (self.0 / (Self::MAX_HALVES + 1)) as usize
    }

    fn halves(self) -> u32 {
        self.0 & Self::MAX_HALVES
    }

    pub fn count(self) -> f32 {
        self.halves() as f32 / 2.0
    }
}

#[derive(Default)]
pub struct Segment {
    /// Sorted by path.
    pub files: Vec<File>,
    pub places: Vec<Place>,
    stems: HashMap<String, usize>,
    postings: Vec<Vec<Posting>>,
}

struct Builder<'a> {
    segment: Segment,
    only: Option<&'a [Term]>,
    /// The postings of each folded word, if it is kept. Stemming costs more than all the rest.
    known: HashMap<String, Option<usize>>,
    folded: String,
}

impl Builder<'_> {
    fn postings_of(&mut self, word: &str, role: Role) -> Option<&mut Vec<Posting>> {
        let Self { segment, only, known, folded } = self;
        if only.is_some_and(|terms| !terms.iter().any(|term| term.may_match(word))) {
            return None;
        }
        spell(word, role, folded);
        let index = known.get(folded.as_str()).copied().unwrap_or_else(|| {
            let stem = stem(folded);
            let is_kept = only.is_none_or(|terms| terms.iter().any(|term| term.matches(&stem)));
            let next = segment.stems.len();
            let index = is_kept.then(|| *segment.stems.entry(stem).or_insert(next));
            segment.postings.resize_with(segment.stems.len(), Vec::new);
            known.insert(folded.clone(), index);
            index
        });
        segment.postings.get_mut(index?)
    }

    /// Returns its length.
    fn add_place<'t>(&mut self, lines: impl IntoIterator<Item = &'t str>) -> u32 {
        let (place, mut length) = (self.segment.places.len(), 0);
        let mut add = |word, role: Role| {
            length += u32::from(role.is_whole());
            let Some(postings) = self.postings_of(word, role) else { return };
            // A note on Java comes before one on JavaScript.
            let halves = if role == Role::Part { 1 } else { 2 };
            match postings.last_mut().filter(|last| last.place() == place) {
                Some(last) => *last = Posting::new(place, last.halves() + halves),
                None => postings.push(Posting::new(place, halves)),
            }
        };
        lines.into_iter().for_each(|line| each_word(line, &mut add));
        self.segment.places.push(Place { file: self.segment.files.len() as u32, length });
        length
    }
}

impl Segment {
    /// With `only`, it can answer for just those terms, and is built several times as fast.
    pub fn build(
        store: &Store,
        mut files: Vec<(MemPath, Content)>,
        only: Option<&[Term]>,
    ) -> Result<Self> {
        let mut builder = Builder {
            segment: Self::default(),
            only,
            known: HashMap::new(),
            folded: String::new(),
        };
        files.sort_by(|a, b| a.0.cmp(&b.0));
        for (path, content) in files {
            let first_place = builder.segment.places.len();
            let mut length = builder.add_place([path.relative()]);
            for passage in passages(&text_of(store, content)?) {
                length += builder.add_place(passage.into_iter().map(|(_, line)| line));
            }
            builder.segment.files.push(File { path, content, first_place, length });
        }
        builder.segment.postings.iter_mut().for_each(Vec::shrink_to_fit);
        Ok(builder.segment)
    }

    pub fn position(&self, path: &MemPath) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.cmp(path)).ok()
    }

    /// Sorted by place. For a prefix, a place may be there several times.
    pub fn postings(&self, term: &Term) -> Cow<'_, [Posting]> {
        if !term.is_prefix {
            return self
                .stems
                .get(&term.stem)
                .map_or(&[][..], |index| &self.postings[*index])
                .into();
        }
        let matching = self.stems.iter().filter(|(stem, _)| term.matches(stem));
        let mut all =
            Vec::from_iter(matching.flat_map(|(_, index)| &self.postings[*index]).copied());
        all.sort_unstable();
        all.into()
    }
}
