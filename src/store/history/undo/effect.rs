//! The steps of a change, read as what happened to each file and folder. Pure.

use std::collections::HashSet;

use crate::store::{Entry, MemPath, Step, step_at};

pub type Place = (MemPath, Entry);

/// What a change did to one file or folder.
pub enum Effect {
    Made(Place),
    Removed(Place),
    /// Edited, moved, or both.
    Changed {
        old: Place,
        new: Place,
    },
}

impl Effect {
    pub fn path(&self) -> &MemPath {
        let (Self::Made(place) | Self::Removed(place) | Self::Changed { new: place, .. }) = self;
        &place.0
    }
}

pub fn effects(steps: &[Step]) -> Vec<Effect> {
    let sources: HashSet<&MemPath> = steps.iter().filter_map(|step| step.from.as_ref()).collect();
    let mut effects = Vec::new();
    for step in steps {
        let here = |entry| (step.path.clone(), entry);
        let mut left = step.before.filter(|_| !sources.contains(&step.path)).map(here);
        let source = step.from.as_ref().and_then(|from| step_at(steps, from.relative()));
        let moved = source.and_then(|source| Some((source.path.clone(), source.before?)));
        if let Some(new) = step.after.map(here) {
            let same_kind = |old: &mut Place| old.1.is_folder() == new.1.is_folder();
            match moved.or_else(|| left.take_if(same_kind)) {
                Some(old) => effects.push(Effect::Changed { old, new }),
                None => effects.push(Effect::Made(new)),
            }
        }
        effects.extend(left.map(Effect::Removed));
    }
    effects
}

/// Whether this only moved with its folder, and so moves back with it.
pub fn moved_with_folder(steps: &[Step], old: &Place, new: &Place) -> bool {
    let folder = step_at(steps, new.0.split().0).and_then(|step| step.from.as_ref());
    let same = old.0.name() == new.0.name() && old.1.version() == new.1.version();
    same && folder.is_some_and(|from| from.relative() == old.0.split().0)
}
