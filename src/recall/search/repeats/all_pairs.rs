//! All the memories that nearly repeat another. Comparing each with each would take too long, so
//! short sketches pick the pairs.

use std::collections::{HashMap, HashSet};

use super::measure::{LIKELY, MIN_WORDS, same_meaning, same_words, stem_sets};
use crate::recall::model::Vector;
use crate::recall::search::Search;
use crate::recall::search::meaning::is_mostly_latin;
use crate::recall::search::passages::passages;
use crate::store::MemPath;

/// Two texts that have the same words agree in a whole band of min-hashes 99 times in 100.
const BANDS: usize = 18;
const ROWS: usize = 4;
const SHORT: usize = 400;
const COMPARED_PER_BAND: usize = 4;
/// Past this many vectors, only those with few differing signs are compared.
const FEW: usize = 500;
const MAX_DIFFERING_SIGNS: u32 = 36;
/// How many pairs are confirmed by `same_meaning`, which runs the model for each.
const MAX_CONFIRMED: usize = 40;
/// The cosine that the other pairs need. It is higher, since stored vectors include the paths.
const SURE: f32 = 0.9;

/// For each memory that repeats an earlier one, by its place in the list, that one.
pub type Originals = HashMap<usize, usize>;

/// MinHash: the least value of each of several hash functions.
fn min_hashes(set: &[u32]) -> [f32; BANDS * ROWS] {
    let mut random = fastrand::Rng::with_seed(0);
    let masks: [u32; BANDS * ROWS] = std::array::from_fn(|_| random.u32(..));
    let mut least = [f32::MAX; BANDS * ROWS];
    for word in set {
        let mixed = fastrand::Rng::with_seed(u64::from(*word)).u32(..);
        for (least, mask) in least.iter_mut().zip(masks) {
            // As floats, whose minimum every processor takes several at a time.
            let hash = ((mixed ^ mask) >> 8).cast_signed() as f32;
            *least = if hash < *least { hash } else { *least };
        }
    }
    least
}

fn with_same_words(memories: &[(MemPath, String)]) -> Originals {
    let sets = stem_sets(memories.iter().map(|(_, text)| &**text));
    let mut originals = Originals::new();
    let mut buckets = HashMap::<(usize, [u32; ROWS]), Vec<usize>>::new();
    for (index, set) in sets.iter().enumerate().filter(|(_, set)| set.len() >= MIN_WORDS) {
        for (band, hashes) in min_hashes(set).as_chunks::<ROWS>().0.iter().enumerate() {
            let bucket = buckets.entry((band, hashes.map(f32::to_bits))).or_default();
            let mut earlier = bucket.iter().rev().take(COMPARED_PER_BAND);
            if let Some(other) = earlier.find(|it| same_words(set, &sets[**it]).is_some()) {
                originals.insert(index, *other);
                break;
            }
            bucket.push(index);
        }
    }
    originals
}

/// For each vector, the nearest earlier one if that is likely to say the same. The nearest first.
fn likely_pairs(vectors: &[(usize, &Vector)]) -> Vec<(f32, usize, usize)> {
    let signs = Vec::from_iter(vectors.iter().map(|(_, vector)| vector.signs()));
    let limit = if vectors.len() > FEW { MAX_DIFFERING_SIGNS } else { u128::BITS };
    let mut pairs = Vec::new();
    for (at, (index, vector)) in vectors.iter().enumerate() {
        let distances =
            signs[..at].iter().map(|other| (other ^ signs[at]).count_ones()).zip(vectors);
        let mut near = Vec::from_iter(distances.filter(|(distance, _)| *distance <= limit));
        if vectors.len() > FEW && near.len() > COMPARED_PER_BAND {
            near.select_nth_unstable_by_key(COMPARED_PER_BAND, |(distance, _)| *distance);
            near.truncate(COMPARED_PER_BAND);
        }
        let cosines =
            near.into_iter().map(|(_, (other, theirs))| (vector.cosine(theirs), *index, *other));
        pairs.extend(cosines.filter(|it| it.0 >= LIKELY).max_by(|a, b| a.0.total_cmp(&b.0)));
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs
}

/// Two short notes that are alike but for a port or a version state two facts.
fn differ_in_numbers(one: &str, other: &str) -> bool {
    let [ones, others] = [one, other].map(|text| {
        HashSet::<&str>::from_iter(
            text.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty()),
        )
    });
    one.len() <= SHORT && !ones.is_subset(&others) && !others.is_subset(&ones)
}

impl Search {
    /// `memories` has each with its text.
    pub fn duplicates(&self, memories: &[(MemPath, String)]) -> Originals {
        std::thread::scope(|scope| {
            let by_meaning = scope.spawn(|| self.duplicates_by_meaning(memories));
            let by_words = with_same_words(memories);
            let pairs = by_meaning.join().ok().flatten().into_iter().flatten().chain(by_words);
            pairs
                .filter(|(copy, original)| {
                    !differ_in_numbers(&memories[*copy].1, &memories[*original].1)
                })
                .collect()
        })
    }

    fn duplicates_by_meaning(&self, memories: &[(MemPath, String)]) -> Option<Originals> {
        let meaning = self.meaning.as_ref()?;
        let ready = meaning.all_vectors()?;
        let vectors = |index: usize| Some(&ready.get(&memories[index].0)?.passages);
        let is_readable = |text: &str| {
            text.split_whitespace().nth(MIN_WORDS - 1).is_some()
                && is_mostly_latin(&text[..text.floor_char_boundary(200)])
        };
        let readable = (0..memories.len()).filter(|index| is_readable(&memories[*index].1));
        let firsts = readable.filter_map(|index| Some((index, &vectors(index)?.first()?.1)));
        let says_the_same = |rank: usize, index: usize, other: usize| {
            let (own, theirs) = (vectors(index)?, vectors(other)?);
            if rank < MAX_CONFIRMED && own.len() == 1 && theirs.len() == 1 {
                let only = passages(&memories[index].1).next()?;
                return Some(
                    same_meaning(meaning, &only, &memories[other].0, &theirs[0].1).is_some(),
                );
            }
            let mut pairs = own.iter().zip(theirs);
            Some(own.len() == theirs.len() && pairs.all(|(a, b)| a.1.cosine(&b.1) >= SURE))
        };
        let pairs = likely_pairs(&Vec::from_iter(firsts)).into_iter().enumerate();
        let same = pairs
            .filter(|(rank, (_, index, other))| says_the_same(*rank, *index, *other) == Some(true));
        Some(same.map(|(_, (_, index, other))| (index, other)).collect())
    }
}
