//! Reversing all that one actor did in a span of time, while keeping what others did meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use super::History;
use super::undo::{Effect, Place, effects, rides_along};
use super::weave::Weave;
use crate::store::{Body, Entry, Error, MemPath, Record, Result, Txn, View};
use crate::text::is_binary;

/// A file that the actor has touched, followed from then on.
#[derive(Clone)]
struct TouchedFile {
    /// Where it would be without the actor. None if the actor made it.
    home: Option<MemPath>,
    /// As it was before the actor came, with the mode and pin that others gave it since.
    first: Option<Entry>,
    /// Each later body, and whether the actor wrote it. None is a delete.
    bodies: Vec<(Option<Body>, bool)>,
}

impl TouchedFile {
    fn is_deleted(&self) -> bool {
        self.bodies.last().is_some_and(|(body, _)| body.is_none())
    }
}

#[derive(Default)]
struct Replay {
    /// By where each is, or was last.
    files: BTreeMap<MemPath, TouchedFile>,
    /// Those that the actor deleted, and whose names other files have taken.
    displaced: Vec<(MemPath, TouchedFile)>,
    made_folders: BTreeSet<MemPath>,
    removed_folders: BTreeMap<MemPath, Entry>,
}

impl Replay {
    fn add(&mut self, change: &Record, by_actor: bool) -> Result<()> {
        let (mut arrivals, mut folder_moves) = (Vec::new(), Vec::new());
        // All leave before any arrives, since two may swap their names.
        for effect in effects(&change.steps) {
            let (old, new) = match effect {
                Effect::Made(new) => (None, Some(new)),
                Effect::Removed(old) => (Some(old), None),
                Effect::Changed { old, new } => (Some(old), Some(new)),
            };
            // A file that takes the name of one that someone else has just removed is that one, saved anew.
            let is_anew = |(path, _): &Place| {
                self.files.get(path).is_some_and(|it| it.bodies.last() == Some(&(None, false)))
            };
            let old = old.filter(|(path, _)| {
                by_actor || self.files.contains_key(path) || !new.as_ref().is_some_and(is_anew)
            });
            let moves = old.as_ref().zip(new.as_ref()).filter(|(old, new)| old.0 != new.0);
            let is_renamed = moves.is_some_and(|(old, new)| !rides_along(&change.steps, old, new));
            if old.iter().chain(&new).any(|(_, entry)| entry.is_folder()) {
                folder_moves
                    .extend(moves.filter(|_| is_renamed).map(|(a, b)| (a.0.clone(), b.0.clone())));
                self.add_folder(old, new, by_actor);
            } else if let Some(mut file) = self.take(old.as_ref(), new.as_ref(), by_actor) {
                // An editor may rename a file to a backup, and write it anew.
                if let Some((path, _)) = old.as_ref().filter(|_| is_renamed && !by_actor) {
                    arrivals.push((
                        path.clone(),
                        TouchedFile {
                            bodies: [&file.bodies[..], &[(None, false)]].concat(),
                            ..file.clone()
                        },
                    ));
                }
                if !by_actor {
                    follow_other(&mut file, old.as_ref(), new.as_ref(), is_renamed);
                }
                let body = |place: &Option<Place>| place.as_ref().map(|(_, entry)| entry.body);
                file.bodies.extend((body(&old) != body(&new)).then(|| (body(&new), by_actor)));
                arrivals.extend(new.or(old).map(|(path, _)| (path, file)));
            }
        }
        arrivals.sort_by_key(|(_, file)| !file.is_deleted());
        for (path, file) in arrivals {
            self.displaced.extend(self.files.insert(path.clone(), file).map(|it| (path, it)));
        }
        for (from, to) in folder_moves.iter().filter(|_| !by_actor) {
            let files =
                self.files.values_mut().chain(self.displaced.iter_mut().map(|it| &mut it.1));
            for home in files.filter_map(|file| file.home.as_mut()) {
                *home = home.moved(from, to)?;
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, old: Option<Place>, new: Option<Place>, by_actor: bool) {
        if old.as_ref().map(|it| &it.0) == new.as_ref().map(|it| &it.0) {
            return;
        }
        if let Some((path, entry)) = old.filter(|(path, _)| !self.made_folders.remove(path)) {
            self.removed_folders.extend(by_actor.then_some((path, entry)));
        }
        if let Some((path, _)) = new.filter(|(path, _)| self.removed_folders.remove(path).is_none())
        {
            self.made_folders.extend(by_actor.then_some(path));
        }
    }

    /// The file that goes from `old` to `new`, if the actor has touched it, now or earlier.
    fn take(
        &mut self,
        old: Option<&Place>,
        new: Option<&Place>,
        by_actor: bool,
    ) -> Option<TouchedFile> {
        let (path, _) = old.or(new)?;
        let is_deleted = |path| self.files.get(path).is_some_and(TouchedFile::is_deleted);
        // Someone else's file may have been renamed to where the actor deleted one.
        if old.is_some() && is_deleted(path) {
            self.displaced.extend(self.files.remove_entry(path));
        }
        let (home, first) = old.cloned().unzip();
        self.files.remove(path).or(by_actor.then(|| TouchedFile {
            home,
            first,
            bodies: Vec::new(),
        }))
    }
}

/// Keeps the name, the mode and the pin that someone else gives it.
fn follow_other(
    file: &mut TouchedFile,
    old: Option<&Place>,
    new: Option<&Place>,
    is_renamed: bool,
) {
    let Some(((_, old), (path, new))) = old.zip(new) else { return };
    if is_renamed && file.home.is_some() {
        file.home = Some(path.clone());
    }
    if let Some(first) = &mut file.first {
        first.mode = if old.mode == new.mode { first.mode } else { new.mode };
        first.pinned = if old.pinned == new.pinned { first.pinned } else { new.pinned };
    }
}

impl History<'_> {
    /// Replays the changes from the first that `matches` picks, and says how many it picked.
    fn replay(&self, matches: &dyn Fn(&Record) -> bool) -> Result<(Replay, usize)> {
        let (mut replay, mut count) = (Replay::default(), 0);
        self.typed_journal.scan(self.summary.floor, |record| {
            let by_actor = matches(&record);
            if (count > 0 || by_actor) && self.last_record_of(record.change)? == record.change {
                let change = self.net_record(record.change)?;
                count += usize::from(by_actor && !change.steps.is_empty());
                replay.add(&change, by_actor)?;
            }
            Ok(())
        })?;
        Ok((replay, count))
    }
}

impl Txn<'_> {
    /// Reverses the changes that `matches` picks, and says how many those are.
    pub fn undo_matching(&mut self, matches: &dyn Fn(&Record) -> bool) -> Result<usize> {
        let (replay, count) = self.history()?.replay(matches)?;
        let (mut returns, mut collisions) = (Vec::new(), Vec::new());
        for (path, file) in replay.files.into_iter().chain(replay.displaced) {
            // What someone else has deleted stays deleted.
            if file.bodies.last() == Some(&(None, false)) {
                continue;
            }
            let body = self.body_without_actor(&path, &file, &mut collisions)?;
            let present = self.base().memory(&path).filter(|_| !file.is_deleted());
            let home = file.home.unwrap_or(path.clone());
            let like = |body| Entry {
                body,
                ..file.first.or(present).unwrap_or(Entry::new(body, self.time()))
            };
            let entry = body.map(like);
            if present.map(|it| (&path, it.version())) != entry.map(|it| (&home, it.version())) {
                present.map(|_| self.remove(&path)).transpose()?;
                let from = present.map(|_| path).filter(|path| *path != home);
                returns.extend(entry.map(|entry| (from, home, entry)));
            }
        }
        for folder in replay.made_folders.iter().rev() {
            if self.get(folder).is_some_and(|it| it.is_folder()) && self.children(folder).is_empty()
            {
                self.remove(folder)?;
            }
        }
        let folders = replay.removed_folders.into_iter().map(|(path, entry)| (None, path, entry));
        for (from, path, entry) in folders.chain(returns) {
            let is_file = |above: MemPath| self.get(&above).is_some_and(|it| !it.is_folder());
            match self.get(&path) {
                Some(present) if present.body == entry.body => {}
                None if !path.ancestors().any(is_file) => {
                    self.put_version(&path, entry)?;
                    from.zip(self.get(&path))
                        .map(|(from, it)| self.put_moved(&from, &path, it))
                        .transpose()?;
                }
                _ => collisions.push(format!("{path}: another memory has taken its place")),
            }
        }
        if !collisions.is_empty() {
            return Err(Error::Collisions(collisions));
        }
        self.doubt_returning_lines().map(|()| count)
    }

    /// None if there would be no file.
    fn body_without_actor(
        &mut self,
        path: &MemPath,
        file: &TouchedFile,
        collisions: &mut Vec<String>,
    ) -> Result<Option<Body>> {
        let first = file.first.map(|entry| entry.body);
        if file.bodies.iter().all(|(_, by_actor)| *by_actor) {
            return Ok(first);
        }
        let (mut weave, mut was_deleted): (Option<Weave>, _) = (None, false);
        for (body, by_actor) in [(first, false)].into_iter().chain(file.bodies.iter().copied()) {
            if body.is_none() && !by_actor && weave.is_some() {
                was_deleted = true;
                continue;
            }
            let text = body.and_then(Body::content).map(|it| self.read(it)).transpose()?;
            let text = text.unwrap_or_default();
            if is_binary(&text) || matches!(body, Some(Body::Link(_))) {
                collisions.push(format!("{path}: it is not text, and someone else changed it too"));
                return Ok(first);
            }
            // Unless it has come back, this is another file of that name.
            if std::mem::take(&mut was_deleted)
                && weave.as_ref().is_some_and(|it| !it.resembles(&text))
            {
                weave = Some(Weave::new(if by_actor { &[] } else { &text }));
            }
            match &mut weave {
                Some(weave) => weave.add(&text, by_actor),
                None => weave = Some(Weave::new(&text)),
            }
        }
        match weave.map_or(Ok(Vec::new()), |weave| weave.without_actor()) {
            Ok(text) if text.is_empty() && first.is_none() => Ok(None),
            Ok(text) => Ok(Some(Body::File(self.add_content(path, text)?))),
            Err(places) => {
                collisions
                    .extend(places.iter().map(|(line, text)| format!("{path}:{line}: {text:.80}")));
                Ok(first)
            }
        }
    }
}
