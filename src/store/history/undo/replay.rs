//! Following each file that one actor has touched through all later changes.

use std::collections::{BTreeMap, BTreeSet};

use super::effect::{Effect, Place, effects, moved_with_folder};
use crate::store::{Body, Entry, History, MemPath, Record, Result};

/// A file that the actor has touched, followed from then on.
#[derive(Clone)]
pub struct TouchedFile {
    /// Where it would be without the actor. None if the actor made it.
    pub home: Option<MemPath>,
    /// As it was before the actor came, with the mode and pin that others gave it since.
    pub first: Option<Entry>,
    /// Each later body, and whether the actor wrote it. None is a delete.
    pub bodies: Vec<(Option<Body>, bool)>,
}

impl TouchedFile {
    pub fn is_deleted(&self) -> bool {
        self.bodies.last().is_some_and(|(body, _)| body.is_none())
    }
}

#[derive(Default)]
pub struct Replay {
    /// By where each is, or was last.
    pub files: BTreeMap<MemPath, TouchedFile>,
    /// Those that the actor deleted, and whose names other files have taken.
    pub displaced: Vec<(MemPath, TouchedFile)>,
    pub made_folders: BTreeSet<MemPath>,
    pub removed_folders: BTreeMap<MemPath, Entry>,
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
            let is_renamed =
                moves.is_some_and(|(old, new)| !moved_with_folder(&change.steps, old, new));
            if old.iter().chain(&new).any(|(_, entry)| entry.is_folder()) {
                folder_moves
                    .extend(moves.filter(|_| is_renamed).map(|(a, b)| (a.0.clone(), b.0.clone())));
                self.add_folder(old, new, by_actor);
            } else if let Some(mut file) = self.take(old.as_ref(), new.as_ref(), by_actor) {
                // An editor may rename a file to a backup, and write it anew.
                if let Some((path, _)) = old.as_ref().filter(|_| is_renamed && !by_actor) {
                    let mut left = file.clone();
                    left.bodies.push((None, false));
                    arrivals.push((path.clone(), left));
                }
                if !by_actor {
                    follow_other(&mut file, old.as_ref(), new.as_ref(), is_renamed);
                }
                let body = |place: &Option<Place>| place.as_ref().map(|(_, entry)| entry.body);
                if body(&old) != body(&new) {
                    file.bodies.push((body(&new), by_actor));
                }
                arrivals.extend(new.or(old).map(|(path, _)| (path, file)));
            }
        }
        arrivals.sort_by_key(|(_, file)| !file.is_deleted());
        for (path, file) in arrivals {
            if let Some(displaced) = self.files.insert(path.clone(), file) {
                self.displaced.push((path, displaced));
            }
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
        if let Some((path, entry)) = old {
            let was_made = self.made_folders.remove(&path);
            if by_actor && !was_made {
                self.removed_folders.insert(path, entry);
            }
        }
        if let Some((path, _)) = new {
            let was_removed = self.removed_folders.remove(&path).is_some();
            if by_actor && !was_removed {
                self.made_folders.insert(path);
            }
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
    pub(super) fn replay(&self, matches: &dyn Fn(&Record) -> bool) -> Result<(Replay, usize)> {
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
