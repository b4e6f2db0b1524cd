//! Merging what one commit did into the memories. No line that only one side has is lost.

use std::collections::{BTreeMap, BTreeSet};

use super::authorship::Authorship;
use super::branch::{Branch, Reader};
use super::layout::{Kind, ReviewMark, Role};
use crate::store::{
    Body, Bytes, Changeset, Content, Entry, MemPath, OnConflict, Result, ReviewState, Txn, Version,
    Versions, View, merge_trees,
};

/// One change is held in RAM as a whole.
const MAX_BYTES: u64 = 512 << 20;

#[derive(Clone, PartialEq)]
pub struct Text {
    pub kind: Kind,
    pub bytes: Bytes,
}

/// One path, as one side has it.
#[derive(Clone, Default)]
struct Side {
    text: Option<Text>,
    pinned: bool,
    /// With the accepted version.
    unreviewed: Option<(ReviewMark, Option<Text>)>,
}

impl Side {
    fn on_branch(reader: &mut Reader<'_>, branch: &Branch, path: &MemPath) -> anyhow::Result<Self> {
        let mut text = |role, kind: Option<Kind>| {
            let read = |(kind, stored)| {
                anyhow::Ok(Text { kind, bytes: reader.bytes(role, path, stored)? })
            };
            kind.zip(branch.get(role, path)).map(read).transpose()
        };
        let facts = branch.facts(path).map(|(facts, _)| facts.clone()).unwrap_or_default();
        let accepted = text(Role::Facts, facts.unreviewed.as_ref().and_then(|it| it.accepted))?;
        let text = text(Role::Text, branch.text(path).map(|(kind, _)| kind))?;
        Ok(Self {
            text,
            pinned: facts.pinned,
            unreviewed: facts.unreviewed.map(|it| (it, accepted)),
        })
    }

    /// As it was before the transaction.
    fn in_store(txn: &Txn<'_>, path: &MemPath) -> Result<Self> {
        let (tree, text) =
            (txn.base(), |entry: Option<Entry>| entry.map(|it| Text::of(txn, &it)).transpose());
        let waiting = tree.unreviewed().get(path);
        let accepted = text(waiting.and_then(|it| it.accepted))?;
        let (entry, unreviewed) =
            (tree.memory(path), waiting.map(|it| (ReviewMark::of(it), accepted)));
        Ok(Self { text: text(entry)?, pinned: entry.is_some_and(|it| it.pinned), unreviewed })
    }

    fn accepted(&self) -> Option<&Text> {
        self.unreviewed.as_ref().map_or(self.text.as_ref(), |(_, accepted)| accepted.as_ref())
    }
}

impl Text {
    fn of(txn: &Txn<'_>, entry: &Entry) -> Result<Self> {
        let bytes = entry.content().map(|content| txn.read(content)).transpose()?;
        Ok(Self { kind: Kind::of(entry), bytes: bytes.unwrap_or_default() })
    }

    fn version(&self) -> Version {
        let content = Content::of(&self.bytes);
        let body = if self.kind == Kind::Link { Body::Link(content) } else { Body::File(content) };
        Version {
            mode: self.kind.usual_mode(),
            bytes: Some(self.bytes.clone()),
            ..Version::stored(body)
        }
    }
}

/// The accepted version of `path`, from those of the base, ours and theirs.
fn merge_accepted(path: &MemPath, sides: [&Side; 3]) -> Option<Version> {
    let alone =
        |side: &Side| Versions::from_iter(side.accepted().map(|it| (path.clone(), it.version())));
    let mut merged =
        merge_trees(sides.map(alone).each_ref(), &BTreeMap::new(), OnConflict::KeepBoth, &|_| None);
    merged.remove(path).map(|memory| memory.version)
}

/// What a commit changed, with the bytes.
pub struct Incoming<'a> {
    old: &'a Branch,
    base: BTreeMap<MemPath, Side>,
    theirs: BTreeMap<MemPath, Side>,
    authorship: &'a Authorship,
}

fn versions(sides: &BTreeMap<MemPath, Side>) -> Versions {
    let version = |(path, side): (&MemPath, &Side)| {
        Some((path.clone(), Version { pinned: side.pinned, ..side.text.as_ref()?.version() }))
    };
    sides.iter().filter_map(version).collect()
}

impl<'a> Incoming<'a> {
    pub fn read(
        reader: &mut Reader<'_>,
        (old, new): (&'a Branch, &Branch),
        paths: &BTreeSet<MemPath>,
        authorship: &'a Authorship,
    ) -> anyhow::Result<Self> {
        let bytes: u64 =
            paths.iter().filter_map(|path| new.text(path)).map(|(_, it)| it.size).sum();
        anyhow::ensure!(
            bytes <= MAX_BYTES,
            "a commit brings over {} MiB; take it off the branch, or split it",
            MAX_BYTES >> 20
        );
        let (mut base, mut theirs) = (BTreeMap::new(), BTreeMap::new());
        for path in paths {
            let (mut before, mut after) =
                (Side::on_branch(reader, old, path)?, Side::on_branch(reader, new, path)?);
            // A file that is skipped has not been deleted.
            if after.text.is_none() && new.has_file(&reader.layout.name(Role::Text, path)) {
                continue;
            } else if authorship.is_foreign {
                // An outsider changes no pin, and accepts nothing.
                (before.pinned, after.pinned, after.unreviewed) = (false, false, None);
            }
            base.insert(path.clone(), before);
            theirs.insert(path.clone(), after);
        }
        Ok(Self { old, base, theirs, authorship })
    }

    /// `has_review_change_here` says where a verdict has not reached the branch yet.
    pub fn stage(
        &self,
        txn: &mut Txn<'_>,
        has_review_change_here: &dyn Fn(&MemPath) -> bool,
    ) -> Result<()> {
        let changes = Changeset {
            base: versions(&self.base),
            theirs: versions(&self.theirs),
            is_unseen: &|path| self.old.text(path).is_none(),
        };
        let sources = txn.merge(&changes, OnConflict::KeepBoth)?;
        txn.remove_emptied_folders();
        let touched = Vec::from_iter(txn.touched().cloned());
        for path in BTreeSet::from_iter(self.theirs.keys().chain(&touched)) {
            let source = sources.get(path).unwrap_or(path);
            self.stage_review(txn, path, source, has_review_change_here(path))?;
        }
        Ok(())
    }

    /// `source` is the path that the memory at `path` had before.
    fn stage_review(
        &self,
        txn: &mut Txn<'_>,
        path: &MemPath,
        source: &MemPath,
        has_review_change_here: bool,
    ) -> Result<()> {
        let (ours, nothing) = (Side::in_store(txn, path)?, Side::default());
        let [base, theirs] =
            [&self.base, &self.theirs].map(|sides| sides.get(path).unwrap_or(&nothing));
        let now = txn.memory(path).map(|entry| Text::of(txn, &entry)).transpose()?;
        let elsewhere = txn.base().unreviewed().get(source).map(ReviewMark::of);
        let theirs_at = |path| self.theirs.get(path).and_then(|side| side.unreviewed.as_ref());
        let known = [ours.unreviewed.as_ref(), theirs_at(path), theirs_at(source)];
        let mut marks = Vec::from_iter(
            known.into_iter().flatten().map(|(mark, _)| mark.clone()).chain(elsewhere),
        );
        let accepted = if self.authorship.is_foreign {
            let actors = vec![self.authorship.actor.clone()];
            marks.extend((now != ours.text).then(|| ReviewMark {
                actors,
                since: txn.time(),
                accepted: None,
            }));
            ours.accepted().map(Text::version)
        } else if ours.text == base.text
            && !has_review_change_here
            && self.theirs.contains_key(path)
        {
            theirs.accepted().map(Text::version)
        } else {
            merge_accepted(path, [base, &ours, theirs])
        };
        let differs =
            accepted.as_ref().map(|it| &it.bytes) != now.map(|it| Some(it.bytes)).as_ref();
        let Some(since) = marks.iter().map(|mark| mark.since).min().filter(|_| differs) else {
            txn.set_review_state(path, None);
            return Ok(());
        };
        let mut actors = Vec::new();
        for actor in marks.into_iter().flat_map(|mark| mark.actors) {
            actors.extend((!actors.contains(&actor)).then_some(actor));
        }
        let body = accepted.as_ref().map(|version| version.body);
        if let Some(bytes) = accepted.and_then(|version| version.bytes) {
            txn.add_content(path, bytes)?;
        }
        let like = txn
            .base()
            .unreviewed()
            .get(path)
            .and_then(|it| it.accepted)
            .or(txn.base().memory(path));
        let state = ReviewState { accepted: like, actors, since, withdrawn: None }
            .with_accepted(body, txn.time());
        txn.set_review_state(path, Some(state));
        Ok(())
    }
}
