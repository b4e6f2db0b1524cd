//! Programs save a file in several calls: they remove it and make it again, or make one and rename
//! it. A door that sees such calls notes them here, and folds those of one save into one change.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{ChangeNo, MemPath};

/// Calls that are further apart than this are not one save.
pub const SAVE_SPAN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Removal {
    /// None if that change removed more, and so cannot be a part of a save.
    pub change: Option<ChangeNo>,
    pub pinned: bool,
}

#[derive(Clone, Copy)]
enum Last {
    Created(ChangeNo),
    Removed(Removal),
}

/// The last call at each path, for as long as a save can go on from it.
#[derive(Default)]
pub struct OpenSaves(HashMap<MemPath, (Instant, Last)>);

impl OpenSaves {
    pub fn note_created(&mut self, path: &MemPath, change: ChangeNo) {
        self.note(path, Last::Created(change));
    }

    pub fn note_removed(&mut self, path: &MemPath, removal: Removal) {
        self.note(path, Last::Removed(removal));
    }

    fn note(&mut self, path: &MemPath, call: Last) {
        // Sweeping only when full keeps the cost per entry constant.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, (at, _)| at.elapsed() < SAVE_SPAN);
            self.0.reserve(self.0.len());
        }
        self.0.insert(path.clone(), (Instant::now(), call));
    }

    fn last(&self, path: &MemPath) -> Option<Last> {
        self.0.get(path).filter(|(at, _)| at.elapsed() < SAVE_SPAN).map(|(_, call)| *call)
    }

    pub fn created(&self, path: &MemPath) -> Option<ChangeNo> {
        if let Last::Created(change) = self.last(path)? { Some(change) } else { None }
    }

    pub fn removed(&self, path: &MemPath) -> Option<Removal> {
        if let Last::Removed(removal) = self.last(path)? { Some(removal) } else { None }
    }

    /// The removal of `path` has become part of a larger one.
    pub fn absorb(&mut self, path: &MemPath) {
        if let Some((_, Last::Removed(removal))) = self.0.get_mut(path) {
            removal.change = None;
        }
    }

    /// The removals that were in one of the `folded` changes are now in `change`.
    pub fn refold(&mut self, folded: &[ChangeNo], change: ChangeNo) {
        self.0.retain(|_, (at, call)| {
            if let Last::Removed(Removal { change: Some(earlier), .. }) = call
                && folded.contains(earlier)
            {
                *earlier = change;
            }
            at.elapsed() < SAVE_SPAN
        });
    }

    /// Something else happened at `path`, so a save that was under way there is over.
    pub fn end(&mut self, path: &MemPath) {
        self.0.remove(path);
    }
}
