//! One round: fetch, merge each new commit into the memories, and push what they have beyond that.
//!
//! Only the machine that pushes merges, and it commits on top of the branch. So the history is one
//! line, and the others take its result as it is.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;

use super::Options;
use super::branch::{Branch, Reader};
use super::layout::Manifest;
use super::outgoing::{Outgoing, Plan};
use super::progress::Progress;
use super::unsent::Unsent;
use crate::git::bare::Bare;
use crate::keys::{Keys, Offer};
use crate::store::{MemPath, Store, Time};
use crate::text;

const MAX_ATTEMPTS: u64 = 8;

/// What lasts from one round to the next.
#[derive(Default)]
pub struct RoundState {
    pub progress: Progress,
    /// What `progress.base` holds, once that has been read.
    pub branch: Branch,
    pub withheld: BTreeMap<MemPath, &'static str>,
    /// Someone has rewritten, emptied or deleted the branch since this daemon started.
    pub was_rewritten: bool,
    pub pushes: u64,
}

impl RoundState {
    pub fn warnings(&self) -> Vec<String> {
        let mut withheld =
            text::some(self.withheld.iter().map(|(path, why)| format!("{path} ({why})")));
        if self.withheld.values().any(|why| *why == super::outgoing::HOLDS_CREDENTIAL) {
            withheld = format!("{withheld}; {}", text::credential::FALSE_ALARM);
        }
        let skipped = text::some(self.branch.skipped());
        let rewritten = "the remote's branch was rewritten, emptied or deleted; no memory was lost, and all are pushed again";
        let warnings = [
            (!withheld.is_empty()).then(|| format!("withheld from the remote: {withheld}")),
            (!skipped.is_empty()).then(|| format!("skipped on the remote: {skipped}")),
            self.was_rewritten.then(|| rewritten.to_owned()),
        ];
        warnings.into_iter().flatten().collect()
    }
}

pub struct Round<'a> {
    pub store: &'a Store,
    pub options: &'a Options,
    pub keys: Option<&'a Keys>,
    pub offer: &'a Offer,
    pub git: &'a Bare<'a>,
    pub unsent: &'a Mutex<Unsent>,
    pub state: &'a mut RoundState,
}

impl Round<'_> {
    pub fn run(&mut self) -> anyhow::Result<()> {
        self.git.prepare()?;
        let (mut tip, mut attempts) = (self.git.fetch()?, 0);
        loop {
            let (manifest, layout) = self.layout_of(tip.as_deref())?;
            let reader = &mut Reader::new(self.git, &layout);
            self.pull(reader, tip.as_deref())?;
            let Some(error) = self.push(reader, &manifest)? else { return Ok(()) };
            // A push that is rejected finds the branch moved.
            std::thread::sleep(Duration::from_millis(fastrand::u64(..=attempts * 50)));
            let earlier = std::mem::replace(&mut tip, self.git.fetch()?);
            attempts += 1;
            if tip == earlier || attempts == MAX_ATTEMPTS {
                return Err(error);
            }
        }
    }

    /// Pushes what the branch lacks. Returns why that failed, if it may only have come too late.
    fn push(
        &mut self,
        reader: &mut Reader<'_>,
        manifest: &Manifest,
    ) -> anyhow::Result<Option<anyhow::Error>> {
        loop {
            // Together, so that neither is ahead of the other.
            let writer = self.store.writer();
            let (tree, unsent) = (self.store.tree(), self.unsent.lock().clone());
            drop(writer);
            let RoundState { progress, branch, withheld, pushes, .. } = &mut *self.state;
            let (store, layout) = (self.store, reader.layout);
            let outgoing =
                Outgoing { store, tree: &tree, branch, layout, unsent: &unsent, progress };
            let Plan { commits, withheld: held_back, held_renames, is_partial } =
                outgoing.plan()?;
            let script = outgoing.script(commits, manifest, &self.options.host)?;
            let sent = if is_partial { progress.sent } else { tree.head() };
            let has_moved = progress.sent != sent || progress.last_sync.is_none();
            (*withheld, progress.held_renames) = (held_back, held_renames);
            if let Some(script) = &script {
                let commit = self.git.import(script)?;
                progress.expect(commit.clone(), sent);
                progress.save(self.store)?;
                self.store.sync()?;
                if let Err(error) = self.git.push(&commit) {
                    return Ok(Some(error));
                }
                (*branch, *pushes) = (reader.advance(branch, &commit)?.0, *pushes + 1);
                progress.confirm(commit, sent);
            }
            if let (Some(key), Some(slots)) = (&mut progress.key, &manifest.keys) {
                key.slots.clone_from(slots);
            }
            (progress.sent, progress.last_sync) = (sent, Some(Time::now()));
            progress.knows_until = progress.knows_until.filter(|_| is_partial);
            if script.is_some() || has_moved {
                progress.save(self.store)?;
            }
            self.unsent.lock().forget_up_to(sent);
            if !is_partial || script.is_none() {
                return Ok(None);
            }
        }
    }
}
