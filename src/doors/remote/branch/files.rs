//! The files of one commit, without their bytes, and the reader that gets those from our repository.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Context;
use imbl::OrdMap;

use super::authorship::Authorship;
use super::layout::{Layout, MAX_BLOB, Piece, Role, TOO_LARGE};
use crate::doors::remote::lineage::trace::Text;
use crate::doors::remote::lineage::{Both, Texts};
use crate::git::bare::{Bare, ObjectId};
use crate::git::objects::{FileChange, Objects};
use crate::store::{Body, Content, MemPath};

const SUBMODULE: u32 = 0o160_000;
/// Spares a first sync from reading each memory twice.
const MAX_CACHED: usize = 64 << 20;

/// Where a text can be read.
pub struct Source {
    pub body: Body,
    /// How many [`Text::lines`] it has.
    pub lines: usize,
    name: Vec<u8>,
    mode: u32,
    blob: ObjectId,
}

pub type Sources = Both<Option<Arc<Source>>>;

impl Sources {
    pub fn bodies(&self) -> Both<Option<Body>> {
        self.map(|source| source.as_ref().map(|it| it.body))
    }
}

pub struct File {
    /// Its part of the branch's sum.
    pub sum: u128,
    /// Or why it is skipped.
    pub role: Result<Role, &'static str>,
    pub sources: Sources,
}

impl File {
    pub fn piece(&self) -> Option<&Piece> {
        if let Ok(Role::Piece(piece)) = &self.role { Some(piece) } else { None }
    }
}

#[derive(Clone, Default)]
pub struct Files {
    pub commit: Option<ObjectId>,
    pub by_name: OrdMap<Vec<u8>, Arc<File>>,
    /// By this an encrypted commit vouches for its whole tree.
    pub sum: u128,
}

impl Files {
    pub fn get(&self, name: &str) -> Option<&Arc<File>> {
        self.by_name.get(name.as_bytes())
    }

    /// Each with the reason.
    pub fn skipped(&self) -> Vec<String> {
        let skipped =
            self.by_name.iter().filter_map(|(name, file)| Some((name, file.role.as_ref().err()?)));
        skipped
            .map(|(name, why)| format!("{:.200} ({why})", String::from_utf8_lossy(name)))
            .collect()
    }
}

/// A file's part of [`Files::sum`].
pub fn sum_of(layout: &Layout, name: &[u8], bytes: &[u8]) -> u128 {
    let hash =
        layout.is_encrypted().then(|| layout.hash(&[b"sum", name, &Content::of(bytes).id.0]));
    hash.map_or(0, |hash| u128::from_le_bytes(std::array::from_fn(|index| hash.0[index])))
}

type NewFile = (Vec<u8>, Option<Arc<File>>);

pub struct Reader<'a> {
    pub git: &'a Bare<'a>,
    pub layout: &'a Layout,
    objects: Option<Objects>,
    cache: HashMap<Body, Text>,
    cached: usize,
}

impl<'a> Reader<'a> {
    pub fn new(git: &'a Bare<'a>, layout: &'a Layout) -> Self {
        Self { git, layout, objects: None, cache: HashMap::new(), cached: 0 }
    }

    fn take_objects(&mut self) -> anyhow::Result<Objects> {
        self.objects.take().map_or_else(|| self.git.objects(), Ok)
    }

    fn object(&mut self, id: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let objects = self.take_objects()?;
        self.objects.insert(objects).read(id, MAX_BLOB)
    }

    pub fn authorship(&mut self, commit: &str) -> anyhow::Result<Authorship> {
        Ok(Authorship::of(&self.object(commit)?.unwrap_or_default(), self.layout))
    }

    pub fn text(&mut self, source: Option<&Source>) -> anyhow::Result<Option<Text>> {
        let Some(Source { body, name, mode, blob, .. }) = source else { return Ok(None) };
        if let Some(text) = self.cache.get(body) {
            return Ok(Some(text.clone()));
        }
        let bytes = self.object(blob)?.unwrap_or_default();
        let texts =
            self.layout.decode(name, *mode, bytes).map(|(_, texts)| texts).unwrap_or_default();
        let text =
            [texts.current, texts.accepted].into_iter().flatten().find(|it| it.body == *body);
        text.context("a file on the branch has changed").map(Some)
    }

    pub fn texts(&mut self, sources: &Sources) -> anyhow::Result<Texts> {
        let (current, bodies) = (self.text(sources.current.as_deref())?, sources.bodies());
        let accepted = match bodies.accepted == bodies.current {
            true => current.clone(),
            false => self.text(sources.accepted.as_deref())?,
        };
        Ok(Both { current, accepted })
    }

    /// Moves `files` on to `commit`, and returns the memories whose files `changes` concern.
    pub fn apply(
        &mut self,
        files: &mut Files,
        commit: &str,
        changes: Vec<FileChange>,
    ) -> anyhow::Result<BTreeSet<MemPath>> {
        let mut paths = BTreeSet::new();
        for (name, new) in self.read_changes(&changes)? {
            let old = match &new {
                Some(new) => files.by_name.insert(name, new.clone()),
                None => files.by_name.remove(&name),
            };
            for file in old.iter().chain(&new) {
                files.sum ^= file.sum;
                paths.extend(file.role.as_ref().ok().and_then(Role::path).cloned());
            }
        }
        files.commit = Some(commit.to_owned());
        Ok(paths)
    }

    /// Each name in `changes` with its new file, or with none if it is deleted.
    fn read_changes(&mut self, changes: &[FileChange]) -> anyhow::Result<Vec<NewFile>> {
        let blobs = changes.iter().filter_map(|it| it.new.as_ref().filter(|it| it.0 != SUBMODULE));
        let blobs = Vec::from_iter(blobs.map(|(_, blob)| blob.as_str()));
        // Taken, so that an error drops them.
        let (mut objects, mut files) = (self.take_objects()?, Vec::new());
        let mut answers = objects.read_each(&blobs, MAX_BLOB);
        for FileChange { name, new } in changes {
            let file = match new {
                None => None,
                Some((SUBMODULE, blob)) => {
                    Some(self.file(name, SUBMODULE, blob, Err("it is a submodule")))
                }
                Some((mode, blob)) => {
                    let bytes = answers.next().context("git was not asked for a file")??;
                    Some(self.file(name, *mode, blob, bytes.ok_or(TOO_LARGE)))
                }
            };
            files.push((name.clone(), file));
        }
        drop(answers);
        self.objects = Some(objects);
        Ok(files)
    }

    fn file(
        &mut self,
        name: &[u8],
        mode: u32,
        blob: &ObjectId,
        bytes: Result<Vec<u8>, &'static str>,
    ) -> Arc<File> {
        let sum = sum_of(self.layout, name, bytes.as_deref().unwrap_or_default());
        let (role, texts) = match bytes.and_then(|bytes| self.layout.decode(name, mode, bytes)) {
            Ok((role, texts)) => (Ok(role), texts),
            Err(why) => (Err(why), Texts::default()),
        };
        let mut source = |text: &Text| {
            self.cached += text.bytes.len();
            self.cache.extend((self.cached <= MAX_CACHED).then(|| (text.body, text.clone())));
            let lines = text.lines().map_or(0, |lines| lines.len());
            Arc::new(Source { body: text.body, lines, name: name.into(), mode, blob: blob.clone() })
        };
        let sources = texts.map(|text| text.as_ref().map(&mut source));
        Arc::new(File { sum, role, sources })
    }
}
