//! Telling a person's edit from an old text that has come back, by the text alone. Pure.
//!
//! An edit is not followed by a write if only the stamp would change. So a file that differs from
//! its stamp's render may be a new edit, or an old one that an editor has put back.

use std::collections::BTreeMap;

use super::line::Omission;
use super::renders::Blocks;
use crate::store::{Content, MemPath};

/// What the file's blocks are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The stamp is missing or from elsewhere, so there is nothing to compare with.
    Foreign,
    /// git wrote the file before this store followed its repository. The base is the stamp's render.
    Checkout,
    /// The stamp is not the one last seen in the file. The base is its render.
    StaleBuffer,
    /// The base is what the file last held.
    SameBuffer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: MemPath,
    pub base: Option<Content>,
    pub new: Option<Content>,
}

impl Edit {
    pub fn between(path: &MemPath, base: &Blocks, new: &Blocks) -> Self {
        Self { path: path.clone(), base: base.get(path).copied(), new: new.get(path).copied() }
    }
}

pub trait Knowledge {
    /// Whether a removal is merged with what has become of the memory, and not dropped.
    fn merges_removals(&self) -> bool {
        false
    }
    /// What the memory holds now.
    fn live(&self, path: &MemPath) -> Option<Content>;
    /// Whether the path has ever had this text.
    fn had(&self, path: &MemPath, content: Content) -> bool;
    /// Whether this very edit was read before, under this stamp or with `false` under any.
    fn read_before(&self, edit: &Edit, same_stamp: bool) -> bool;
}

pub fn decide(
    origin: Origin,
    base: &Blocks,
    (file, omitted): (&Blocks, &BTreeMap<MemPath, Omission>),
    known: &impl Knowledge,
) -> Vec<Edit> {
    // Taking out every block at once is clearing the section, not the memory.
    let emptied = file.is_empty() && base.len() > 1;
    let removed = base
        .keys()
        .filter(|path| !emptied && !file.contains_key(*path) && !omitted.contains_key(*path));
    let edit = |path| Edit::between(path, base, file);
    let is_news = |edit: &Edit| {
        let live = known.live(&edit.path);
        let is_old = || {
            edit.new.is_some_and(|new| known.had(&edit.path, new)) || known.read_before(edit, false)
        };
        match origin {
            _ if edit.new == edit.base => false,
            // A block that is gone from both may have been renamed in both.
            _ if edit.new == live && (live.is_some() || !known.merges_removals()) => false,
            _ if edit.new.is_none() && live != edit.base && !known.merges_removals() => false,
            Origin::Foreign | Origin::Checkout => !is_old(),
            Origin::StaleBuffer => !known.read_before(edit, true),
            // An old copy under the same stamp looks like a save, but finds the memory moved on.
            Origin::SameBuffer => live == edit.base || !known.read_before(edit, false),
        }
    };
    file.keys().chain(removed).map(edit).filter(is_news).collect()
}
