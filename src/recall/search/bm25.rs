//! How well each file has a query's words: half by all of it, and half by its best passage.

use std::borrow::Cow;

use super::index::Layer;
use super::segment::{Posting, Segment};
use super::words::Term;
use crate::store::MemPath;

const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.75;
const PATH_WEIGHT: u32 = 2;
/// A word that half of the files have still matches, but ranks last.
const MIN_IDF: f32 = 1e-6;

pub struct WordMatch<'a> {
    pub path: &'a MemPath,
    /// About 1 for a file that has each term once.
    pub score: f32,
    /// The best of those that have a term, unless only the path does.
    pub passage: Option<usize>,
}

/// The mean lengths of a file and of a passage.
#[derive(Clone, Copy)]
struct MeanLength {
    file: f32,
    passage: f32,
}

fn weight(count: u32, length: u32, mean: f32) -> f32 {
    let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length as f32 / mean);
    count as f32 * (SATURATION + 1.0) / (count as f32 + damping)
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
    fn add(&mut self, file: usize, postings: &[Posting], idf: f32, mean: MeanLength) {
        let (Segment { files, places, .. }, MeanLength { file: whole, passage: part }) =
            (self.segment, mean);
        let path = files[file].first_place;
        let in_path =
            postings.iter().filter(|it| it.place() == path).map(|it| PATH_WEIGHT * it.count());
        let (in_path, mut in_text) = (in_path.sum(), 0);
        let by_path = weight(in_path, part as u32, part);
        self.places[path] += idf * by_path;
        for posting in postings.iter().filter(|it| it.place() != path) {
            let length = places[path].length + places[posting.place()].length;
            let gain = weight(in_path + posting.count(), length, part) - by_path;
            self.places[posting.place()] += idf * gain.max(MIN_IDF);
            in_text += posting.count();
        }
        self.files[file] += idf * weight(in_path + in_text, files[file].length, whole);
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
            let (score, passage) = ((whole + part) / 2.0 / most, best.map(|(passage, _)| passage));
            Some(WordMatch { path: &file.path, score, passage })
        })
    }
}

/// The number of live files, and what is usual among them.
fn measure(layers: &[Layer]) -> (f32, MeanLength) {
    let (mut count, mut words, mut passages, mut path_words) = (0.0, 1.0, 1.0, 0.0);
    for Layer { segment: it, is_live } in layers {
        for (index, file) in it.files.iter().enumerate().filter(|(index, _)| is_live[*index]) {
            let end = it.files.get(index + 1).map_or(it.places.len(), |next| next.first_place);
            (count, words) = (count + 1.0, words + f64::from(file.length));
            passages += (end - file.first_place - 1) as f64;
            path_words += f64::from(it.places[file.first_place].length);
        }
    }
    let passage = (words - path_words) / passages + path_words / f64::max(count, 1.0);
    (
        count as f32,
        MeanLength { file: (words / f64::max(count, 1.0)) as f32, passage: passage as f32 },
    )
}

/// Each file that has any of `terms`. The time is linear in their postings.
pub fn word_matches<'a>(layers: &'a [Layer], terms: &[Term]) -> Vec<WordMatch<'a>> {
    let ((count, mean), mut most) = (measure(layers), 0.0);
    let mut all = Vec::from_iter(layers.iter().map(|Layer { segment, .. }| Scores {
        segment,
        files: vec![0.0; segment.files.len()],
        places: vec![0.0; segment.places.len()],
    }));
    for term in terms {
        let postings: Vec<Cow<'_, [Posting]>> =
            layers.iter().map(|it| it.segment.postings(term)).collect();
        let in_layers = || layers.iter().zip(&postings).map(|(layer, it)| by_file(layer, it));
        let having = in_layers().flatten().count() as f32;
        let idf = ((count - having + 0.5) / (having + 0.5)).ln().max(MIN_IDF);
        for (scores, files) in all.iter_mut().zip(in_layers()) {
            files.for_each(|(file, postings)| scores.add(file, postings, idf, mean));
        }
        most += idf;
    }
    all.into_iter().flat_map(|scores| scores.matches(most)).collect()
}
