//! How well each file has a query's words: half by all of it, and half by its best passage.

use std::borrow::Cow;

use super::index::Layer;
use super::segment::{Posting, Segment};
use super::terms::Term;
use super::words::Role;
use crate::store::MemPath;

const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.75;
const PATH_WEIGHT: f32 = 2.0;
/// What the pieces of a name count together, if some memory has the name. However often another
/// has them, that stays below the name itself.
const PIECES_WEIGHT: f32 = 0.4;
/// A word that half of all have still matches, but ranks last.
const MIN_IDF: f32 = 1e-6;

pub struct WordMatch<'a> {
    pub path: &'a MemPath,
    /// About 1 for a file that has each term once.
    pub score: f32,
    /// The best of those that have a term, unless only the path does.
    pub passage: Option<usize>,
}

/// One figure for files, and the same for passages.
#[derive(Clone, Copy, Default)]
struct Both {
    file: f32,
    passage: f32,
}

/// A word that every long file has can still be rare among their passages.
fn idf(among: Both, having: Both, weight: f32) -> Both {
    let idf = |all: f32, some: f32| weight * ((all - some + 0.5) / (some + 0.5)).ln().max(MIN_IDF);
    Both { file: idf(among.file, having.file), passage: idf(among.passage, having.passage) }
}

fn weight(count: f32, length: u32, mean: f32) -> f32 {
    let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length as f32 / mean);
    count * (SATURATION + 1.0) / (count + damping)
}

/// The postings of each live file that has any.
fn by_file<'a>(
    layer: &'a Layer,
    postings: &'a [Posting],
) -> impl Iterator<Item = (usize, &'a [Posting])> {
    let file_of = |posting: &Posting| layer.segment.places[posting.place()].file as usize;
    let groups = postings.chunk_by(move |a, b| file_of(a) == file_of(b));
    groups.map(move |group| (file_of(&group[0]), group)).filter(|(file, _)| layer.is_live[*file])
}

struct Scores<'a> {
    segment: &'a Segment,
    files: Vec<f32>,
    /// A passage's whole score is its own entry plus that of its file's path.
    places: Vec<f32>,
}

impl<'a> Scores<'a> {
    fn add(&mut self, file: usize, postings: &[Posting], idf: Both, mean: Both) {
        let (Segment { files, places, .. }, Both { file: whole, passage: part }) =
            (self.segment, mean);
        let path = files[file].first_place;
        let in_path =
            postings.iter().filter(|it| it.place() == path).map(|it| PATH_WEIGHT * it.count());
        let (in_path, mut in_text) = (in_path.sum(), 0.0);
        let by_path = weight(in_path, part as u32, part);
        self.places[path] += idf.passage * by_path;
        for posting in postings.iter().filter(|it| it.place() != path) {
            let length = places[path].length + places[posting.place()].length;
            let gain = weight(in_path + posting.count(), length, part) - by_path;
            self.places[posting.place()] += idf.passage * gain.max(MIN_IDF);
            in_text += posting.count();
        }
        self.files[file] += idf.file * weight(in_path + in_text, files[file].length, whole);
    }

    fn matches(self, most: f32) -> impl Iterator<Item = WordMatch<'a>> {
        let files = &self.segment.files;
        files.iter().enumerate().filter_map(move |(index, file)| {
            let whole = Some(self.files[index]).filter(|score| *score > 0.0)?;
            let end = files.get(index + 1).map_or(self.places.len(), |next| next.first_place);
            let (by_path, passages) = self.places[file.first_place..end].split_first()?;
            let matching = passages.iter().enumerate().rev().filter(|(_, score)| **score > 0.0);
            let best = matching.max_by(|a, b| a.1.total_cmp(b.1));
            let part = by_path + best.map_or(0.0, |(_, score)| *score);
            let (score, passage) = ((whole + part) / most, best.map(|(passage, _)| passage));
            Some(WordMatch { path: &file.path, score, passage })
        })
    }
}

/// How many live files and passages there are, and their mean lengths.
fn measure(layers: &[Layer]) -> (Both, Both) {
    let (mut count, mut words, mut passages, mut path_words) = (0.0, 1.0, 0.0, 0.0);
    for Layer { segment: it, is_live } in layers {
        for (index, file) in it.files.iter().enumerate().filter(|(index, _)| is_live[*index]) {
            let end = it.files.get(index + 1).map_or(it.places.len(), |next| next.first_place);
            (count, words) = (count + 1.0, words + f64::from(file.length));
            passages += (end - file.first_place - 1).max(1) as f64;
            path_words += f64::from(it.places[file.first_place].length);
        }
    }
    let passage = (words - path_words) / (passages + 1.0) + path_words / f64::max(count, 1.0);
    (
        Both { file: count as f32, passage: passages as f32 },
        Both { file: (words / f64::max(count, 1.0)) as f32, passage: passage as f32 },
    )
}

/// How many live files and passages have a term. A path that alone has it counts as one passage.
fn count_having(layers: &[Layer], postings: &[Cow<'_, [Posting]>]) -> Both {
    let mut having = Both::default();
    for (layer, postings) in layers.iter().zip(postings) {
        for (file, postings) in by_file(layer, postings) {
            let path = layer.segment.files[file].first_place;
            let places = postings.chunk_by(|a, b| a.place() == b.place());
            having.file += 1.0;
            having.passage += places.filter(|it| it[0].place() != path).count().max(1) as f32;
        }
    }
    having
}

/// Each file that has any of `terms`. The time is linear in their postings.
pub fn word_matches<'a>(layers: &'a [Layer], terms: &[Term]) -> Vec<WordMatch<'a>> {
    let ((count, mean), mut most, mut counts) = (measure(layers), 0.0, Vec::<Both>::new());
    let mut all = Vec::from_iter(layers.iter().map(|Layer { segment, .. }| Scores {
        segment,
        files: vec![0.0; segment.files.len()],
        places: vec![0.0; segment.places.len()],
    }));
    for term in terms {
        let postings = Vec::from_iter(layers.iter().map(|it| it.segment.postings(term)));
        let having = count_having(layers, &postings);
        let name = term.within.map(|name| counts[name]).filter(|name| name.file > 0.0);
        counts.push(having);
        // A file lacks nothing for not having a spelling that none has.
        if having.file == 0.0 && (name.is_some() || !matches!(term.role, Role::Word | Role::Part)) {
            continue;
        }
        let pieces = terms.iter().filter(|it| it.within == term.within).count() as f32;
        let idf = match name {
            // A piece must not outweigh a name that most files have.
            Some(name) if name.file > having.file => idf(count, name, PIECES_WEIGHT / pieces),
            Some(_) => idf(count, having, PIECES_WEIGHT / pieces),
            None => idf(count, having, 1.0),
        };
        for ((scores, layer), postings) in all.iter_mut().zip(layers).zip(&postings) {
            by_file(layer, postings).for_each(|(file, it)| scores.add(file, it, idf, mean));
        }
        most += idf.file + idf.passage;
    }
    all.into_iter().flat_map(|scores| scores.matches(most)).collect()
}
