//! The key of an encrypted branch. A store that has got a new master key never again uses one that it had before.

use std::collections::BTreeSet;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::manifest::Unfit;
use crate::doors::remote::progress::Progress;
use crate::doors::remote::round::Round;
use crate::keys::SharedKey;
use crate::store::{REMOTE_NOTE, Result, Store};

const NOTE: &str = "branch-keys@";
const RETIRED: &str = "the branch has the key from before this store's migration; delete the branch, \
    and the next sync makes it anew with the new key";

/// The names of keys. The order of the fields is part of the store's format.
#[derive(Default, Serialize, Deserialize)]
struct KeyNames {
    used: BTreeSet<u64>,
    retired: BTreeSet<u64>,
}

/// For a store that a migration has made.
pub fn retire_keys(store: &Store) -> Result<()> {
    let (mut names, mut progress): (KeyNames, Option<Progress>) =
        (store.note(NOTE)?.unwrap_or_default(), store.note(REMOTE_NOTE)?);
    let current = progress.as_mut().and_then(|progress| progress.key.take());
    names
        .retired
        .extend(std::mem::take(&mut names.used).into_iter().chain(current.map(|it| it.name())));
    if !names.retired.is_empty() {
        store.set_note(NOTE, &names)?;
    }
    progress.map_or(Ok(()), |progress| progress.save(store))
}

impl Round<'_> {
    /// Settles on the key of the branch, and returns the slots that the branch should have.
    pub fn choose_key(&mut self, own: SharedKey, found: Option<String>) -> anyhow::Result<String> {
        let mut names: KeyNames = self.store.note(NOTE)?.unwrap_or_default();
        let known = self.state.progress.key.clone().unwrap_or_else(|| own.clone());
        let key = match found.as_ref().map(|slots| (slots, SharedKey::name_in(slots))) {
            Some((_, name)) if name == Some(known.name()) => known,
            Some((_, name)) if name == Some(own.name()) => own.clone(),
            Some((slots, name)) => {
                ensure!(name.is_none_or(|it| !names.retired.contains(&it)), Unfit(RETIRED.into()));
                SharedKey::unlock(slots, self.credentials)?
            }
            None => known,
        };
        if names.used.insert(key.name()) {
            self.store.set_note(NOTE, &names)?;
        }
        // A key that is added or removed here then opens the branch, or no longer does.
        let is_changed = key.name() == own.name() && key.slots != own.slots;
        let slots = if is_changed { own.slots } else { found.unwrap_or_else(|| key.slots.clone()) };
        self.state.progress.key = Some(key);
        Ok(slots)
    }
}
