//! A large content is a tree of parts, which versions share. `docs/format.md` gives the bytes.
//!
//! The bytes decide where a leaf ends, and the ids where a list ends. So an edit makes new parts
//! only around itself, and on the way up.

use std::ops::Range;

use fastcdc::v2020::{FastCDC, Normalization};
use sha2::{Digest, Sha256};

use super::hashed::Leaf;
use crate::journal::Key;
use crate::store::typed_journal::{decode, encode, unreadable};
use crate::store::{BlobId, Content, Result};

/// A content up to this size is stored whole.
pub const MAX_WHOLE: u64 = 8 << 10;
/// Past this size, fewer rows matter more than smaller changes.
const LARGE: usize = 4 << 20;
/// Keeps a list shorter than any content that has one, which is how the two are told apart.
const MAX_LIST: usize = 48;
const ZSTD_LEVEL: i32 = 1;
const PADDING: usize = 1 << 10;

const PLAIN: u8 = 0;
const ZSTD: u8 = 1;
const LIST: u8 = 2;

/// How one store cuts and packs its contents.
#[derive(Clone, Copy)]
pub enum Packing {
    Compressed,
    /// Compressed sizes, and cuts that anyone can work out, would tell about an encrypted text.
    Disguised {
        seed: u64,
    },
}

/// A part as it is read.
pub enum Part {
    Leaf(Vec<u8>),
    List(Vec<Content>),
}

/// A part of a content that is to be written.
pub struct Node<'a> {
    pub part: Content,
    pub shape: Shape<'a>,
}

pub enum Shape<'a> {
    Leaf(&'a Leaf),
    List(Vec<Node<'a>>),
}

/// With its bits flipped, so that no content's id, and so no tombstone, can be a part's.
fn part_id(tag: u8, bytes: &[u8]) -> BlobId {
    let hash: [u8; 32] = Sha256::new().chain_update([tag]).chain_update(bytes).finalize().into();
    BlobId(hash.map(|byte| !byte))
}

pub fn leaf_part(bytes: &[u8]) -> Content {
    Content { id: part_id(PLAIN, bytes), size: bytes.len() as u64 }
}

/// In a content of `size`. The usual leaf is half as long.
pub fn longest_leaf(size: usize) -> usize {
    if size > LARGE { 64 << 10 } else { 8 << 10 }
}

fn list_id(parts: &[Content]) -> Result<BlobId> {
    Ok(part_id(LIST, &encode(&parts)?))
}

fn parts_of(nodes: &[Node<'_>]) -> Vec<Content> {
    nodes.iter().map(|node| node.part).collect()
}

pub fn encode_list(nodes: &[Node<'_>]) -> Result<Vec<u8>> {
    encode(&(LIST, parts_of(nodes)))
}

/// Gathers `nodes` in lists, each of about 16.
fn gather(nodes: Vec<Node<'_>>) -> Result<Vec<Node<'_>>> {
    let (mut lists, mut list, count) = (Vec::new(), Vec::new(), nodes.len());
    for (index, node) in nodes.into_iter().enumerate() {
        let ends = node.part.id.0[0].is_multiple_of(16) && !list.is_empty();
        list.push(node);
        if ends || list.len() == MAX_LIST || index + 1 == count {
            let parts = parts_of(&list);
            let part = Content { id: list_id(&parts)?, size: parts.iter().map(|it| it.size).sum() };
            lists.push(Node { part, shape: Shape::List(std::mem::take(&mut list)) });
        }
    }
    Ok(lists)
}

pub fn top_list(leaves: &[Leaf]) -> Result<Vec<Node<'_>>> {
    let mut nodes = Vec::from_iter(
        leaves.iter().map(|leaf| Node { part: leaf.part, shape: Shape::Leaf(leaf) }),
    );
    while nodes.len() > MAX_LIST {
        nodes = gather(nodes)?;
    }
    Ok(nodes)
}

impl Packing {
    /// The leaves in `bytes`, which go from the start of one to the end of a content of `size`.
    pub fn cuts(self, bytes: &[u8], size: usize) -> impl Iterator<Item = Range<usize>> {
        let seed = if let Self::Disguised { seed } = self { seed } else { 0 };
        let (longest, level) = (longest_leaf(size), Normalization::Level1);
        FastCDC::with_level_and_seed(bytes, longest / 4, longest / 2, longest, level, seed)
            .map(|cut| cut.offset..cut.offset + cut.length)
    }

    pub fn encode_leaf(self, bytes: &[u8]) -> Vec<u8> {
        let compressed = match self {
            Self::Compressed => zstd::bulk::compress(bytes, ZSTD_LEVEL).ok(),
            Self::Disguised { .. } => {
                let padding = vec![0; bytes.len().next_multiple_of(PADDING) - bytes.len()];
                return [&[PLAIN], bytes, &padding].concat();
            }
        };
        match compressed.filter(|compressed| compressed.len() < bytes.len()) {
            Some(compressed) => [&[ZSTD], &*compressed].concat(),
            None => [&[PLAIN], bytes].concat(),
        }
    }
}

impl Part {
    /// Fails unless the part has the size that `part` says.
    pub fn decode(part: Content, stored: &[u8]) -> Result<Self> {
        let (key, size) = (Key::Blob(part.id), part.size as usize);
        let decoded = match stored.split_first() {
            Some((&PLAIN, padded)) => padded.get(..size).map(|bytes| Self::Leaf(bytes.to_vec())),
            Some((&ZSTD, packed)) => zstd::bulk::decompress(packed, size).ok().map(Self::Leaf),
            Some((&LIST, list)) => Some(Self::List(decode(&key, list)?)),
            _ => None,
        };
        Ok(decoded.filter(|it| it.size() == part.size).ok_or_else(|| unreadable(&key))?)
    }

    fn size(&self) -> u64 {
        match self {
            Self::Leaf(bytes) => bytes.len() as u64,
            Self::List(parts) => parts.iter().map(|part| part.size).sum(),
        }
    }

    pub fn id(&self) -> Result<BlobId> {
        match self {
            Self::Leaf(bytes) => Ok(part_id(PLAIN, bytes)),
            Self::List(parts) => list_id(parts),
        }
    }
}
