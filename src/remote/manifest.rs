//! Whether this store may use the branch, and with which key.

use anyhow::ensure;

use super::layout::{Layout, MANIFEST, MAX_BLOB, Manifest, VERSION};
use super::round::Round;
use crate::git;
use crate::keys::SharedKey;

pub const PLAIN_BRANCH: &str =
    "this store is encrypted, and the branch is not; delete it, or choose another --branch";

/// The branch holds what must not be kept here.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unfit(pub String);

impl Round<'_> {
    /// What the branch's manifest should say, and how it is read. Fails for one that this store must not use.
    pub fn layout_of(&mut self, tip: Option<&str>) -> anyhow::Result<(Manifest, Layout)> {
        let found = match tip {
            Some(tip) if self.state.branch.commit.as_deref() != Some(tip) => {
                self.manifest_at(tip)?
            }
            _ => self.state.branch.manifest.clone().filter(|_| tip.is_some()),
        };
        if let Some(Manifest { version, personal, keys }) = &found {
            ensure!(
                *version <= VERSION,
                "a newer memmount has written the branch; upgrade this one"
            );
            let whose = if *personal { "a personal store's" } else { "a project's" };
            ensure!(
                *personal == self.options.is_personal,
                Unfit(format!("the branch has {whose} memories; choose another --branch"))
            );
            ensure!(
                keys.is_none() || self.keys.is_some(),
                "the branch is encrypted, and this store is not; run `memmount migrate --to encrypted` first"
            );
            ensure!(keys.is_some() || self.keys.is_none(), Unfit(PLAIN_BRANCH.into()));
        }
        let slots = found.and_then(|manifest| manifest.keys);
        let keys = self.keys.map(|keys| self.choose_key(keys.shared()?, slots)).transpose()?;
        let layout = Layout(
            self.state.progress.key.as_ref().filter(|_| keys.is_some()).map(SharedKey::seal),
        );
        Ok((Manifest { version: VERSION, personal: self.options.is_personal, keys }, layout))
    }

    fn manifest_at(&self, tip: &str) -> anyhow::Result<Option<Manifest>> {
        let manifest = self
            .git
            .file_at(tip, MANIFEST, MAX_BLOB)?
            .and_then(|it| serde_json::from_slice(&it).ok());
        if manifest.is_none() && self.state.progress.base.is_none() {
            let is_code = {
                let commits = self.git.commits(tip)?;
                git::first_commits().iter().any(|first| commits.contains(first))
            };
            ensure!(!is_code, "that branch has the project's code; choose another --branch");
        }
        Ok(manifest)
    }

    /// Settles on the key of the branch, and returns the slots that the branch should have.
    fn choose_key(&mut self, own: SharedKey, found: Option<String>) -> anyhow::Result<String> {
        let known = self.state.progress.key.clone().unwrap_or_else(|| own.clone());
        let key = match &found {
            Some(slots) if known.is_in(slots) => known,
            Some(slots) if own.is_in(slots) => own.clone(),
            Some(slots) => SharedKey::unlock(slots, self.offer)?,
            None => known,
        };
        // A key that is added or removed here then opens the branch, or no longer does.
        let is_changed = key.is_same(&own) && key.slots != own.slots;
        let slots = if is_changed { own.slots } else { found.unwrap_or_else(|| key.slots.clone()) };
        self.state.progress.key = Some(key);
        Ok(slots)
    }
}
