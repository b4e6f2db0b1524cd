//! What a journal lacks of some contents. Only the writer may work that out, since a sweep
//! before they are written could remove a part that they count on.

use std::collections::HashSet;

use super::Contents;
use super::hashed::{Hashed, Leaf};
use super::parts::{MAX_WHOLE, Node, Shape, encode_list, top_list};
use crate::journal::{self, Key, Write};
use crate::store::{BlobId, Bytes, Result};

/// Refers to the bytes, so that a large change is in RAM only once.
enum Value {
    Whole(Bytes),
    Leaf(Box<Leaf>),
    List(Vec<u8>),
}

pub struct Additions<'a> {
    contents: &'a Contents,
    values: Vec<(BlobId, Value)>,
    /// The contents that it has dealt with, and the parts in `values`.
    handled: HashSet<BlobId>,
    /// Parts that the journal is known to have.
    known_parts: HashSet<BlobId>,
}

impl<'a> Additions<'a> {
    pub fn to(contents: &'a Contents) -> Self {
        Self { contents, values: Vec::new(), handled: HashSet::new(), known_parts: HashSet::new() }
    }

    /// Returns how many of the bytes the journal has already.
    pub fn add(&mut self, hashed: &Hashed) -> Result<u64> {
        let content = hashed.content;
        if content.size == 0 || !self.handled.insert(content.id) {
            return Ok(0);
        }
        let stored_len = self.contents.stored_size(content.id)?;
        if content.size <= MAX_WHOLE && stored_len == 0 {
            self.values.push((content.id, Value::Whole(hashed.bytes())));
            Ok(0)
        } else if content.size > MAX_WHOLE && (stored_len == 0 || stored_len == content.size) {
            if let Some(earlier) = hashed.earlier {
                self.known_parts.extend(self.contents.parts_towards_end(earlier)?);
            }
            self.add_list(content.id, top_list(&hashed.leaves)?)
        } else {
            Ok(content.size)
        }
    }

    fn add_list(&mut self, id: BlobId, nodes: Vec<Node<'_>>) -> Result<u64> {
        let (list, mut reused) = (encode_list(&nodes)?, 0);
        for Node { part, shape } in nodes {
            if self.handled.contains(&part.id) {
                continue;
            } else if self.known_parts.contains(&part.id) || self.contents.stored_size(part.id)? > 0
            {
                // A list is never without its parts.
                self.known_parts.insert(part.id);
                reused += part.size;
                continue;
            }
            self.handled.insert(part.id);
            match shape {
                Shape::Leaf(leaf) => self.values.push((part.id, Value::Leaf(leaf.clone().into()))),
                Shape::List(nodes) => reused += self.add_list(part.id, nodes)?,
            }
        }
        self.values.push((id, Value::List(list)));
        Ok(reused)
    }

    /// Call after [`Additions::write`], to go on as if the journal had them.
    pub fn forget_values(&mut self) {
        self.values.clear();
    }

    /// Each part comes before the lists that name it.
    pub fn write(&self, put: &mut dyn FnMut(Write) -> journal::Result<()>) -> journal::Result<()> {
        self.values.iter().try_for_each(|(id, value)| {
            let body = match value {
                Value::Whole(bytes) => bytes.to_vec(),
                Value::Leaf(leaf) => self.contents.packing.encode_leaf(leaf.bytes()),
                Value::List(list) => list.clone(),
            };
            put((Key::Blob(*id), Some(body)))
        })
    }
}
