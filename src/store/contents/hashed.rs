//! Bytes that are ready to be stored: they have their id and, if they are large, their leaves.
//!
//! A leaf keeps the state of the content's hash at its end. So a version that starts like an
//! earlier one is hashed and cut only from where it differs, and gets the same ids as if it were new.

use std::ops::Range;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::parts::{MAX_WHOLE, Packing, leaf_part, longest_leaf};
use crate::store::{BlobId, Bytes, Content};
use crate::text::shared_start;

#[derive(Clone)]
pub struct Leaf {
    pub part: Content,
    /// Its place in the content.
    start: usize,
    /// Of the content, up to this leaf's end.
    hash: Sha256,
    /// Its bytes are in here, from `source_start` on.
    source: Bytes,
    source_start: usize,
}

impl Leaf {
    pub fn bytes(&self) -> &[u8] {
        &self.source[self.source_start..][..self.part.size as usize]
    }

    fn place(&self) -> Range<usize> {
        self.start..self.start + self.part.size as usize
    }
}

#[derive(Clone)]
pub struct Hashed {
    pub content: Content,
    /// None if only the leaves have the bytes.
    pub(super) whole: Option<Bytes>,
    /// A content that is stored whole has none.
    pub(super) leaves: Arc<[Leaf]>,
    /// The version that it starts like, and shares parts with.
    pub(super) earlier: Option<Content>,
}

/// The leaves that a content of `size` has too, if its first `shared` bytes are the same.
fn reusable(leaves: &[Leaf], shared: usize, size: usize) -> &[Leaf] {
    let (old_size, longest) = (end_of(leaves), longest_leaf(size));
    if size as u64 <= MAX_WHOLE || longest != longest_leaf(old_size) {
        return &[];
    }
    // Where a leaf ends depends on the bytes that it might have had.
    &leaves[..leaves.partition_point(|leaf| leaf.start + longest <= shared)]
}

fn end_of(leaves: &[Leaf]) -> usize {
    leaves.last().map_or(0, |leaf| leaf.place().end)
}

fn hash_of(leaves: &[Leaf]) -> Sha256 {
    leaves.last().map(|leaf| leaf.hash.clone()).unwrap_or_default()
}

impl Hashed {
    pub(super) fn new(packing: Packing, bytes: Bytes, earlier: Option<&Self>) -> Self {
        let (leaves, size) = (earlier.map_or(&[][..], |it| &it.leaves), bytes.len());
        let shared = earlier.map_or(0, |it| it.shared_with(&bytes));
        // They refer to the new bytes, so that the old ones can go.
        let rebased =
            |it: &Leaf| Leaf { source: bytes.clone(), source_start: it.start, ..it.clone() };
        let kept = Vec::from_iter(reusable(leaves, shared, size).iter().map(rebased));
        Self::hash_rest(packing, kept, bytes, size, earlier.map(|it| it.content))
    }

    fn shared_with(&self, bytes: &[u8]) -> usize {
        self.whole.as_ref().map_or(0, |whole| shared_start(whole, bytes))
    }

    /// Like [`Content::of`], but quick for as far as `bytes` start like this.
    pub(super) fn content_of(&self, bytes: &[u8]) -> Content {
        let shared = self.shared_with(bytes);
        let same = &self.leaves[..self.leaves.partition_point(|it| it.place().end <= shared)];
        let id = hash_of(same).chain_update(&bytes[end_of(same)..]).finalize();
        Content { id: BlobId(id.into()), size: bytes.len() as u64 }
    }

    /// Its first `keep` bytes, and then `end`. Unlike a new one, this hashes only its last leaves.
    pub(super) fn with_end(&self, packing: Packing, keep: usize, end: &[u8]) -> Self {
        let size = keep + end.len();
        let kept = reusable(&self.leaves, keep, size).to_vec();
        let mut rest = self.copy(end_of(&kept)..keep);
        rest.extend_from_slice(end);
        Self::hash_rest(packing, kept, rest.into(), size, Some(self.content))
    }

    /// Goes on after `leaves`. The content has `size` bytes, of which `source` has the last.
    fn hash_rest(
        packing: Packing,
        mut leaves: Vec<Leaf>,
        source: Bytes,
        size: usize,
        earlier: Option<Content>,
    ) -> Self {
        let (mut hash, source_offset) = (hash_of(&leaves), size - source.len());
        let (hashed_to, earlier) = (end_of(&leaves), earlier.filter(|_| !leaves.is_empty()));
        if size as u64 <= MAX_WHOLE {
            hash.update(&source);
        } else {
            let rest = &source[hashed_to - source_offset..];
            for cut in packing.cuts(rest, size) {
                let (start, bytes) = (hashed_to + cut.start, &rest[cut]);
                hash.update(bytes);
                let (part, hash, source) = (leaf_part(bytes), hash.clone(), source.clone());
                leaves.push(Leaf {
                    part,
                    start,
                    hash,
                    source,
                    source_start: start - source_offset,
                });
            }
        }
        let content = Content { id: BlobId(hash.finalize().into()), size: size as u64 };
        Self {
            content,
            whole: (source_offset == 0).then_some(source),
            leaves: leaves.into(),
            earlier,
        }
    }

    pub fn bytes(&self) -> Bytes {
        self.whole.clone().unwrap_or_else(|| self.copy(0..self.content.size as usize).into())
    }

    pub fn copy(&self, range: Range<usize>) -> Vec<u8> {
        if let Some(whole) = &self.whole {
            return whole[range].to_vec();
        }
        let first = self.leaves.partition_point(|leaf| leaf.place().end <= range.start);
        let mut bytes = Vec::with_capacity(range.len());
        for leaf in self.leaves[first..].iter().take_while(|leaf| leaf.start < range.end) {
            let end = range.end.min(leaf.place().end) - leaf.start;
            bytes.extend_from_slice(&leaf.bytes()[range.start.saturating_sub(leaf.start)..end]);
        }
        bytes
    }

    /// The RAM that it takes besides what it shares with an earlier version.
    pub fn ram_cost(&self) -> usize {
        let source = self.whole.as_ref().or(self.leaves.last().map(|leaf| &leaf.source));
        source.map_or(0, |bytes| bytes.len()) + size_of_val(&*self.leaves)
    }
}
