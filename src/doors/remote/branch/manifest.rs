//! Whether this store may use the branch.

use std::collections::HashSet;

use anyhow::ensure;

use super::layout::{Layout, MEMORIES, Manifest, VERSION};
use crate::doors::remote::round::Round;
use crate::git;
use crate::keys::SharedKey;
use crate::workspace::DEFAULT_BRANCH;

pub const PLAIN_BRANCH: &str =
    "this store is encrypted, and the branch is not; delete it, or choose another --branch";
const OTHER_PROJECT: &str =
    "the branch has another project's memories; give this one a branch of its own with --branch";
const CODE: &str =
    "that branch has code, or other files that are no memories; choose another --branch";

/// The branch holds what must not be kept here.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unfit(pub String);

impl Round<'_> {
    /// What the branch's manifest should say, given what it says, and the layout of new commits.
    /// Fails for a branch that this store must not use.
    pub fn agree_on(&mut self, found: Option<&Manifest>) -> anyhow::Result<(Manifest, Layout)> {
        if let Some(found) = found {
            self.check_kind(found)?;
        }
        let slots = found.and_then(|manifest| manifest.keys.clone());
        let keys = self.keys.map(|keys| self.choose_key(keys.shared()?, slots)).transpose()?;
        let cipher =
            self.state.progress.key.as_ref().filter(|_| keys.is_some()).map(SharedKey::cipher);
        let layout = Layout { cipher, is_format1: false };
        let project =
            self.project(found.map(|it| it.project.clone()).unwrap_or_default(), &layout)?;
        Ok((
            Manifest { version: VERSION, personal: self.options.is_personal, project, keys },
            layout,
        ))
    }

    fn check_kind(
        &self,
        Manifest { version, personal, keys, .. }: &Manifest,
    ) -> anyhow::Result<()> {
        ensure!(*version <= VERSION, "a newer memmount has written the branch; upgrade this one");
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
        Ok(())
    }

    /// The project that the branch belongs to. A project that rewrites its first commit keeps its branch.
    fn project(&self, found: Vec<String>, layout: &Layout) -> anyhow::Result<Vec<String>> {
        let is_first_sync = self.state.progress.last_sync.is_none();
        let is_first_look = self.state.branch.files.commit.is_none();
        if self.options.is_personal || !(is_first_sync || (found.is_empty() && is_first_look)) {
            return Ok(found);
        }
        let hash = |commit: &String| {
            layout.hash(&[b"project", commit.as_bytes()]).to_string()[..16].to_owned()
        };
        let own =
            Vec::from_iter(git::first_commits(self.options.workspace.dir())?.iter().map(hash));
        let is_other =
            !found.is_empty() && !own.is_empty() && own.iter().all(|it| !found.contains(it));
        ensure!(!is_other, Unfit(OTHER_PROJECT.into()));
        Ok(if found.is_empty() { own } else { found })
    }

    /// For a branch that memmount has never written. Says whether its memories are at the top, as in
    /// format 1. That is taken only from a branch that was made for memmount.
    pub fn check_foreign(&self, tip: &str) -> anyhow::Result<bool> {
        let mut names = Vec::from_iter(self.git.changes(None, tip)?.into_iter().map(|it| it.name));
        names.retain(|name| !name.starts_with(MEMORIES.as_bytes()));
        if !names.is_empty() {
            let code = HashSet::<Vec<u8>>::from_iter(
                git::tracked_files(self.options.workspace.dir())?
                    .into_iter()
                    .map(String::into_bytes),
            );
            let is_ours = self.options.address.branch == DEFAULT_BRANCH
                && names.iter().all(|it| !code.contains(it));
            ensure!(is_ours, Unfit(CODE.into()));
        }
        Ok(!names.is_empty())
    }
}
