//! What the branch holds at one commit, without the bytes. It follows from that commit's tree
//! alone, so it is the same after a restart.

use std::collections::{BTreeSet, HashMap};

use anyhow::Context;
use imbl::OrdMap;

use super::authorship::Authorship;
use super::layout::{
    Facts, Header, Kind, Layout, MANIFEST, MAX_BLOB, Manifest, Piece, Role, TOO_LARGE,
};
use crate::git::bare::{Bare, ObjectId};
use crate::git::objects::Objects;
use crate::store::{Bytes, Content, MemPath};

const SUBMODULE: u32 = 0o160_000;
/// Spares a first sync from reading each memory twice.
const MAX_CACHED: usize = 64 << 20;

#[derive(Clone)]
pub struct Stored {
    pub head: Header,
    pub content: Content,
    pub blob: ObjectId,
}

#[derive(Clone)]
struct File {
    /// Its part of the branch's sum.
    sum: u128,
    /// Or why it is skipped.
    holds: Result<(Role, MemPath), &'static str>,
}

#[derive(Clone, Default)]
pub struct Branch {
    pub commit: Option<ObjectId>,
    pub authorship: Authorship,
    pub manifest: Option<Manifest>,
    pub pieces: OrdMap<(Role, MemPath), Stored>,
    files: OrdMap<Vec<u8>, File>,
    pub sum: u128,
}

/// Reads the branch's pieces from our repository.
pub struct Reader<'a> {
    pub git: &'a Bare<'a>,
    pub layout: &'a Layout,
    objects: Option<Objects>,
    cache: HashMap<Content, Bytes>,
    cached: usize,
}

/// A file's part of the sum by which a sealed commit vouches for its whole tree.
pub fn sum_of(layout: &Layout, name: &[u8], bytes: &[u8]) -> u128 {
    let hash = layout.0.as_ref().map(|_| layout.hash(&[b"sum", name, &Content::of(bytes).id.0]));
    hash.map_or(0, |hash| u128::from_le_bytes(std::array::from_fn(|index| hash.0[index])))
}

impl<'a> Reader<'a> {
    pub fn new(git: &'a Bare<'a>, layout: &'a Layout) -> Self {
        Self { git, layout, objects: None, cache: HashMap::new(), cached: 0 }
    }

    /// Call before the repository is made anew.
    pub fn close(&mut self) {
        self.objects = None;
    }

    fn object(&mut self, id: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let objects = self.objects.take().map_or_else(|| self.git.objects(), Ok)?;
        self.objects.insert(objects).read(id, MAX_BLOB)
    }

    pub fn authorship(&mut self, commit: &str) -> anyhow::Result<Authorship> {
        Ok(Authorship::of(&self.object(commit)?.unwrap_or_default(), self.layout))
    }

    pub fn bytes(&mut self, role: Role, path: &MemPath, stored: &Stored) -> anyhow::Result<Bytes> {
        if let Some(bytes) = self.cache.get(&stored.content) {
            return Ok(bytes.clone());
        }
        let (name, bytes) =
            (self.layout.name(role, path), self.object(&stored.blob)?.unwrap_or_default());
        Ok(self
            .layout
            .decode(name.as_bytes(), 0, bytes)
            .ok()
            .context("a file on the branch has changed")?
            .bytes)
    }

    /// `old`, moved on to `commit`, and the memories in which the two differ.
    pub fn advance(
        &mut self,
        old: &Branch,
        commit: &str,
    ) -> anyhow::Result<(Branch, BTreeSet<MemPath>)> {
        let (mut new, mut paths) = (old.clone(), BTreeSet::new());
        (new.commit, new.authorship) = (Some(commit.to_owned()), self.authorship(commit)?);
        for change in self.git.changes(old.commit.as_deref(), commit)? {
            paths.extend(new.remove(&change.name));
            let Some((mode, blob)) = change.new else { continue };
            let bytes = if mode == SUBMODULE {
                Err("it is a submodule")
            } else {
                self.object(&blob)?.ok_or(TOO_LARGE)
            };
            let sum = sum_of(self.layout, &change.name, bytes.as_deref().unwrap_or_default());
            if change.name == MANIFEST.as_bytes() {
                new.manifest =
                    bytes.as_ref().ok().and_then(|bytes| serde_json::from_slice(bytes).ok());
            }
            let piece = bytes.and_then(|bytes| self.layout.decode(&change.name, mode, bytes));
            let holds = piece.map(|piece| self.add(&mut new, piece, blob));
            paths.extend(holds.clone().map(|(_, path)| path));
            new.sum ^= sum;
            new.files.insert(change.name, File { sum, holds });
        }
        Ok((new, paths))
    }

    fn add(&mut self, branch: &mut Branch, piece: Piece, blob: ObjectId) -> (Role, MemPath) {
        let (key, content) = ((piece.role(), piece.path), Content::of(&piece.bytes));
        self.cached += piece.bytes.len();
        self.cache.extend((self.cached <= MAX_CACHED).then_some((content, piece.bytes)));
        branch.pieces.insert(key.clone(), Stored { head: piece.head, content, blob });
        key
    }
}

impl Branch {
    /// Returns the memory that the file was a piece of.
    fn remove(&mut self, name: &[u8]) -> Option<MemPath> {
        let file = self.files.remove(name)?;
        self.sum ^= file.sum;
        self.manifest.take_if(|_| name == MANIFEST.as_bytes());
        self.pieces.remove_with_key(&file.holds.ok()?).map(|((_, path), _)| path)
    }

    pub fn get(&self, role: Role, path: &MemPath) -> Option<&Stored> {
        self.pieces.get(&(role, path.clone()))
    }

    pub fn text(&self, path: &MemPath) -> Option<(Kind, Content)> {
        match self.get(Role::Text, path)? {
            Stored { head: Header::Text(kind), content, .. } => Some((*kind, *content)),
            _ => None,
        }
    }

    pub fn facts(&self, path: &MemPath) -> Option<(&Facts, Content)> {
        match self.get(Role::Facts, path)? {
            Stored { head: Header::Facts(facts), content, .. } => Some((facts, *content)),
            _ => None,
        }
    }

    pub fn sum_at(&self, name: &str) -> u128 {
        self.files.get(name.as_bytes()).map_or(0, |file| file.sum)
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.files.contains_key(name.as_bytes())
    }

    pub fn has_no_files(&self) -> bool {
        self.files.is_empty()
    }

    pub fn texts(&self) -> impl Iterator<Item = (&MemPath, Content)> {
        let texts = self.pieces.iter().take_while(|((role, _), _)| *role == Role::Text);
        texts.map(|((_, path), stored)| (path, stored.content))
    }

    /// Whether a holder of the key made exactly this tree.
    pub fn is_proven(&self) -> bool {
        self.authorship.proof.is_some_and(|(_, sum)| sum == self.sum)
    }

    pub fn number(&self) -> u64 {
        self.authorship.proof.map_or(0, |(number, _)| number)
    }

    /// Each with the reason.
    pub fn skipped(&self) -> Vec<String> {
        let others = self.files.iter().filter(|(name, _)| **name != MANIFEST.as_bytes());
        let skipped = others.filter_map(|(name, file)| Some((name, file.holds.as_ref().err()?)));
        skipped
            .map(|(name, why)| format!("{:.200} ({why})", String::from_utf8_lossy(name)))
            .collect()
    }
}
