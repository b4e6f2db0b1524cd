//! Listing a folder. A position is the hash of a name, so that adding or removing names while a
//! program lists never makes it skip or repeat another.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZero;

use lru::LruCache;

use super::{Attr, Fs, Result};
use crate::store::{Ino, MemPath, View};

const DOTS: u64 = 2;

type Names = Vec<(u64, Box<str>)>;

/// The sorted names of the folders that are being listed.
pub struct Listings(LruCache<Ino, Names>);

impl Default for Listings {
    fn default() -> Self {
        Self(LruCache::new(NonZero::<usize>::MIN.saturating_add(63)))
    }
}

fn position(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    (hasher.finish() >> 2) + DOTS + 1
}

impl Fs {
    fn sorted_names(&self, folder: &MemPath) -> Names {
        let uncommitted = self.inodes.uncommitted().map(|(path, _)| path.split());
        let uncommitted =
            uncommitted.filter(|(parent, _)| *parent == folder.relative()).map(|(_, name)| name);
        let names = self.tree.names(folder).map(|(name, _)| name).chain(uncommitted);
        let mut names: Names = names.map(|name| (position(name), name.into())).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Offers the entries after `offset` to `add`, until that says it is full.
    pub fn list(
        &mut self,
        ino: Ino,
        offset: u64,
        mut add: impl FnMut(u64, &str, &Attr) -> bool,
    ) -> Result<()> {
        let tree = self.tree.clone();
        let folder = self.inodes.folder(ino)?.clone();
        let dots = [(1, ".", Some(folder.clone())), (DOTS, "..", folder.parent())];
        for (position, name, path) in dots.into_iter().filter(|(at, ..)| *at > offset) {
            let entry = path.and_then(|path| tree.get(&path)).unwrap_or(tree.root());
            if add(position, name, &self.attr_of(entry)) {
                return Ok(());
            }
        }
        let cached = self.listings.0.pop(&ino).filter(|_| offset > 0);
        let names = cached.unwrap_or_else(|| self.sorted_names(&folder));
        let rest = &names[names.partition_point(|(position, _)| *position <= offset)..];
        for (position, name) in rest {
            let path = folder.child(name);
            let Some(entry) = self.visible(&*tree, &path) else { continue };
            if add(*position, name, &self.attr_of(entry)) {
                break;
            }
            self.remember(path, entry);
        }
        if !rest.is_empty() {
            self.listings.0.put(ino, names);
        }
        Ok(())
    }
}
