//! Merging what one commit did into the memories. No line that only one side has is lost.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::authorship::Authorship;
use super::branch::{Branch, Reader};
use super::layout::{Kind, ReviewMark, Role};
use crate::store::{
    Body, Bytes, Entry, MemPath, Merged, Result, ReviewState, Texts, Txn, View, interleave,
    renames, union,
};
use crate::tidy::Clash;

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

    fn body(&self, txn: &mut Txn<'_>, path: &MemPath) -> Result<Body> {
        let content = txn.add_content(path, self.bytes.clone())?;
        Ok(if self.kind == Kind::Link { Body::Link(content) } else { Body::File(content) })
    }

    fn has_lines(&self) -> bool {
        self.kind != Kind::Link && !self.bytes.contains(&0)
    }
}

/// What became of two versions of a text.
enum Outcome {
    Clean(Option<Text>),
    /// It has both sides' lines in one place.
    Clashed(Text),
    /// They have no lines to merge, or too many, so each needs a file.
    Apart,
}

fn three_way<T: PartialEq>(base: T, ours: T, theirs: T) -> T {
    if theirs == base { ours } else { theirs }
}

/// An edit beats a delete.
fn merge(base: Option<&Text>, ours: Option<&Text>, theirs: Option<&Text>) -> Outcome {
    let (ours, theirs) = match (ours, theirs) {
        _ if ours == base || theirs == base || ours == theirs => {
            return Outcome::Clean(three_way(base, ours, theirs).cloned());
        }
        (Some(ours), Some(theirs)) => (ours, theirs),
        _ => return Outcome::Clean(ours.or(theirs).cloned()),
    };
    let kind =
        three_way(base.map(|it| it.kind), Some(ours.kind), Some(theirs.kind)).unwrap_or(ours.kind);
    let Merged { bytes, conflict } = match base {
        Some(base) => union(&base.bytes, &ours.bytes, &theirs.bytes),
        None => Merged {
            conflict: ours.bytes != theirs.bytes,
            ..interleave(&ours.bytes, &theirs.bytes)
        },
    };
    let (fits, are_lines) = (
        bytes.len() as u64 <= crate::store::MAX_FILE,
        [ours, theirs].into_iter().chain(base).all(Text::has_lines),
    );
    let is_link = [ours.kind, theirs.kind].contains(&Kind::Link);
    let merged = Text { kind, bytes: bytes.into() };
    match merged {
        _ if !fits || is_link || (conflict && !are_lines) => Outcome::Apart,
        text if conflict => Outcome::Clashed(text),
        text => Outcome::Clean(Some(text)),
    }
}

/// What a commit changed, with the bytes.
pub struct Incoming<'a> {
    old: &'a Branch,
    base: BTreeMap<MemPath, Side>,
    theirs: BTreeMap<MemPath, Side>,
    authorship: &'a Authorship,
}

/// A memory on its way to its place.
struct Arrival {
    path: MemPath,
    /// Where it is here now.
    from: Option<MemPath>,
    text: Text,
    pinned: bool,
}

fn texts<'a>(sides: impl IntoIterator<Item = (&'a MemPath, &'a Side)>) -> Texts {
    sides
        .into_iter()
        .filter_map(|(path, side)| Some((path.clone(), side.text.clone()?.bytes)))
        .collect()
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
            let (before, mut after) =
                (Side::on_branch(reader, old, path)?, Side::on_branch(reader, new, path)?);
            // A file that is skipped has not been deleted.
            if after.text.is_none() && new.has_file(&reader.layout.name(Role::Text, path)) {
                continue;
            } else if authorship.is_foreign {
                (after.pinned, after.unreviewed) = (before.pinned && before.text.is_some(), None);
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
    ) -> Result<Vec<Clash>> {
        let (mut clashes, mut places) = (Vec::new(), HashMap::new());
        for Arrival { path, from, text, pinned } in self.take_out(txn, &mut clashes)? {
            let place = place(txn, &path, from.as_ref(), text, pinned, &mut clashes)?;
            places.insert(place, from.unwrap_or(path));
        }
        let touched = Vec::from_iter(txn.touched().cloned());
        for path in touched.iter().filter(|path| txn.get(path).is_none()).collect::<Vec<_>>() {
            txn.remove_empty_folders(path);
        }
        for path in BTreeSet::from_iter(self.theirs.keys().chain(&touched)) {
            self.stage_review(
                txn,
                path,
                places.get(path).unwrap_or(path),
                has_review_change_here(path),
            )?;
        }
        clashes.iter().for_each(|clash| txn.conflict(&clash.path));
        Ok(clashes)
    }

    /// The memories here that a renamed one may have become.
    fn our_texts(&self, txn: &Txn<'_>, base: &Texts) -> Result<Texts> {
        let tree = txn.base();
        if base.keys().all(|path| tree.memory(path).is_some()) {
            return Ok(base.clone());
        }
        let mut all = tree.walk(&MemPath::root());
        all.retain(|(path, entry)| {
            entry.is_memory() && (base.contains_key(path) || self.old.text(path).is_none())
        });
        all.into_iter().map(|(path, entry)| Ok((path, Text::of(txn, &entry)?.bytes))).collect()
    }

    /// Removes the memories that go or move, and returns all that are to be put in place.
    fn take_out(&self, txn: &mut Txn<'_>, clashes: &mut Vec<Clash>) -> Result<Vec<Arrival>> {
        let (base_texts, their_texts) = (texts(&self.base), texts(&self.theirs));
        let our_texts = self.our_texts(txn, &base_texts)?;
        let [our_names, their_names] =
            [&our_texts, &their_texts].map(|side| renames(&base_texts, side));
        let (mut arrivals, mut newcomers) = (Vec::new(), self.theirs.clone());
        for (old_path, base) in self.base.iter().filter(|(_, base)| base.text.is_some()) {
            let [our_path, their_path] =
                [&our_names, &their_names].map(|it| *it.get(old_path).unwrap_or(&old_path));
            let (ours, theirs) =
                (Side::in_store(txn, our_path)?, newcomers.remove(their_path).unwrap_or_default());
            let path = three_way(old_path, our_path, their_path);
            let [our_text, their_text] = [&ours, &theirs].map(|side| side.text.as_ref());
            let pinned = match (our_text, their_text) {
                (Some(_), Some(_)) if !self.authorship.is_foreign => {
                    three_way(base.pinned, ours.pinned, theirs.pinned)
                }
                _ => ours.pinned || (our_text.is_none() && theirs.pinned),
            };
            let text = match merge(base.text.as_ref(), our_text, their_text) {
                // A new name beats a delete too.
                Outcome::Clean(None) if path != old_path => our_text.or(their_text).cloned(),
                Outcome::Clean(text) => text,
                Outcome::Clashed(text) => {
                    let sides = [our_text, their_text].map(|it| it.map_or(&[][..], |it| &it.bytes));
                    clashes.extend(Clash::between(path, &text.bytes, sides));
                    Some(text)
                }
                Outcome::Apart => {
                    newcomers.insert(path.clone(), theirs.clone());
                    ours.text.clone()
                }
            };
            let from = our_text.map(|_| our_path.clone());
            from.iter().try_for_each(|from| txn.remove(from))?;
            arrivals.extend(text.map(|text| Arrival { path: path.clone(), from, text, pinned }));
        }
        let arrival = |(path, side): (MemPath, Side)| {
            Some(Arrival { path, from: None, text: side.text?, pinned: side.pinned })
        };
        Ok(arrivals.into_iter().chain(newcomers.into_iter().filter_map(arrival)).collect())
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
            ours.accepted().cloned()
        } else if ours.text == base.text
            && !has_review_change_here
            && self.theirs.contains_key(path)
        {
            theirs.accepted().cloned()
        } else {
            match merge(base.accepted(), ours.accepted(), theirs.accepted()) {
                Outcome::Clean(text) => text,
                Outcome::Clashed(text) => Some(text),
                Outcome::Apart => ours.accepted().cloned(),
            }
        };
        let bytes = |text: &Option<Text>| text.as_ref().map(|it| it.bytes.clone());
        let Some(since) =
            marks.iter().map(|mark| mark.since).min().filter(|_| bytes(&accepted) != bytes(&now))
        else {
            txn.set_review_state(path, None);
            return Ok(());
        };
        let mut actors = Vec::new();
        for actor in marks.into_iter().flat_map(|mark| mark.actors) {
            actors.extend((!actors.contains(&actor)).then_some(actor));
        }
        let body = accepted.map(|text| text.body(txn, path)).transpose()?;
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

/// Puts a memory at `path`, joined with any that is there, or else beside it. Returns where.
fn place(
    txn: &mut Txn<'_>,
    path: &MemPath,
    from: Option<&MemPath>,
    mut text: Text,
    mut pinned: bool,
    clashes: &mut Vec<Clash>,
) -> Result<MemPath> {
    // A file that is where a folder must be gives way.
    if let Some(above) =
        path.ancestors().skip(1).find(|it| txn.get(it).is_some_and(|it| !it.is_folder()))
    {
        let aside = free_name(txn, &above)?;
        txn.rename(&above, &aside, |_, _, _| {})?;
        clashes.push(Clash::whole(&aside));
    }
    let mut path = path.clone();
    if let Some(present) = txn.get(&path).filter(|it| it.is_folder() || !it.scratch) {
        let there = Text::of(txn, &present)?;
        match merge(None, Some(&there), Some(&text)) {
            _ if present.is_folder() && txn.walk(&path).iter().all(|(_, it)| it.is_folder()) => {
                txn.remove(&path)?
            }
            Outcome::Clean(Some(both)) | Outcome::Clashed(both) if !present.is_folder() => {
                clashes.extend(Clash::between(&path, &both.bytes, [&there.bytes, &text.bytes]));
                (text, pinned) = (both, pinned || present.pinned);
            }
            _ => {
                path = free_name(txn, &path)?;
                clashes.push(Clash::whole(&path));
            }
        }
    }
    let body = text.body(txn, &path)?;
    let old = txn.base().memory(from.unwrap_or(&path));
    let mut entry = old
        .filter(|old| old.body == body && from.is_some())
        .or(txn.memory(&path).filter(|it| it.body == body))
        .unwrap_or(Entry::new(body, txn.time()));
    entry.mode =
        old.filter(|old| Kind::of(old) == text.kind).map_or(text.kind.usual_mode(), |old| old.mode);
    entry.pinned = pinned;
    match from.filter(|from| **from != path) {
        Some(from) => txn.put_moved(from, &path, entry)?,
        None => txn.put(&path, entry)?,
    }
    Ok(path)
}

/// Such as `a.conflict-1.png`.
fn free_name(txn: &Txn<'_>, path: &MemPath) -> Result<MemPath> {
    let (folder, name) = path.split();
    let (stem, extension) = name.split_at(
        name.rfind('.').filter(|at| *at > 0 && name.len() - at < 20).unwrap_or(name.len()),
    );
    let stem = &stem[..stem.floor_char_boundary(200)];
    let mut names = (1..).map(|number| {
        MemPath::from_relative(&format!("{folder}/{stem}.conflict-{number}{extension}"))
    });
    Ok(names
        .find(|it| !it.as_ref().is_ok_and(|it| txn.get(it).is_some()))
        .unwrap_or(Ok(path.clone()))?)
}
