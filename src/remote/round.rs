//! One round: fetch, merge each new commit into the memories, and push what they have beyond that.
//!
//! Only the machine that pushes merges, and it commits on top of the branch. So the history is one
//! line, and the others take its result as it is.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{bail, ensure};
use parking_lot::Mutex;

use super::Options;
use super::authors::by_author;
use super::branch::{Branch, Reader};
use super::incoming::Incoming;
use super::layout::{LABEL, Label, Layout, MAX_BLOB, VERSION};
use super::outgoing::Outgoing;
use super::progress::{NOTE, Progress};
use super::signature::Signature;
use super::unsent::Unsent;
use crate::git::{self, bare::Bare};
use crate::keys::{Keys, Offer, SharedKey};
use crate::store::{Author, Awaited, MemPath, Store, Time, Via, View};
use crate::tidy::Clash;

const MAX_ATTEMPTS: u64 = 8;

/// What lasts from one round to the next.
#[derive(Default)]
pub struct State {
    pub progress: Progress,
    /// What `progress.base` holds, once that has been read.
    pub branch: Branch,
    pub withheld: BTreeMap<MemPath, &'static str>,
    /// Someone has rewritten, emptied or deleted the branch since this daemon started.
    pub was_rewritten: bool,
    pub pushes: u64,
}

pub struct Round<'a> {
    pub store: &'a Store,
    pub options: &'a Options,
    pub keys: Option<&'a Keys>,
    pub offer: &'a Offer,
    pub git: &'a Bare<'a>,
    pub unsent: &'a Mutex<Unsent>,
    pub state: &'a mut State,
}

impl Round<'_> {
    pub fn run(&mut self) -> anyhow::Result<()> {
        self.git.prepare()?;
        let (mut tip, mut attempts) = (self.git.fetch()?, 0);
        loop {
            let (label, layout) = self.layout_of(tip.as_deref())?;
            let reader = &mut Reader::new(self.git, &layout);
            self.take(reader, tip.as_deref())?;
            let Err(error) = self.give(reader, &label)? else { break };
            // A push that is rejected finds the branch moved.
            std::thread::sleep(Duration::from_millis(fastrand::u64(..=attempts * 50)));
            let earlier = std::mem::replace(&mut tip, self.git.fetch()?);
            attempts += 1;
            if tip == earlier || attempts == MAX_ATTEMPTS {
                return Err(error);
            }
        }
        self.state.progress.last_sync = Some(Time::now());
        Ok(())
    }

    /// What the branch should be labelled, and how it is read. Fails for one that this store must not use.
    fn layout_of(&mut self, tip: Option<&str>) -> anyhow::Result<(Label, Layout)> {
        let found = match tip {
            Some(tip) if self.state.branch.commit.as_deref() != Some(tip) => self.label_at(tip)?,
            _ => self.state.branch.label.clone().filter(|_| tip.is_some()),
        };
        if let Some(Label { version, personal, keys }) = &found {
            ensure!(
                *version <= VERSION,
                "a newer memmount has written the branch; upgrade this one"
            );
            let whose = if *personal { "a personal store's" } else { "a project's" };
            ensure!(
                *personal == self.options.is_personal,
                "the branch has {whose} memories; choose another --branch"
            );
            ensure!(
                keys.is_none() || self.keys.is_some(),
                "the branch is encrypted, and this store is not; run `memmount migrate --to encrypted` first"
            );
            ensure!(keys.is_some() || self.keys.is_none(), PLAIN_BRANCH);
        }
        let slots = found.and_then(|label| label.keys);
        let keys = self.keys.map(|keys| self.choose_key(keys.shared()?, slots)).transpose()?;
        let layout = Layout(
            self.state.progress.key.as_ref().filter(|_| keys.is_some()).map(SharedKey::seal),
        );
        Ok((Label { version: VERSION, personal: self.options.is_personal, keys }, layout))
    }

    fn label_at(&self, tip: &str) -> anyhow::Result<Option<Label>> {
        let label =
            self.git.file_at(tip, LABEL, MAX_BLOB)?.and_then(|it| serde_json::from_slice(&it).ok());
        if label.is_none() && self.state.progress.base.is_none() {
            let is_code = self.git.roots(tip)?.iter().any(|root| git::is_related_to_head(root));
            ensure!(!is_code, "that branch has the project's code; choose another --branch");
        }
        Ok(label)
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

    /// Brings the memories and `state.branch` up to `tip`.
    fn take(&mut self, reader: &mut Reader<'_>, tip: Option<&str>) -> anyhow::Result<()> {
        if tip.is_some() && tip == self.state.branch.commit.as_deref() {
            return Ok(());
        }
        self.store.subscribers.refresh(Awaited::All);
        let Some(tip) = tip else {
            self.state.was_rewritten |= self.state.progress.base.is_some();
            (self.state.branch, self.state.progress.base) = (Branch::default(), None);
            // Whoever deleted the branch may have meant its history to go.
            self.git.discard()?;
            return self.git.prepare();
        };
        self.settle_doubt(tip)?;
        if !self.follow(reader, tip)? {
            self.join(reader, tip)?;
        }
        self.state.progress.in_doubt.clear();
        self.state.progress.save(self.store)?;
        Ok(self.store.acknowledge()?)
    }

    fn settle_doubt(&mut self, tip: &str) -> anyhow::Result<()> {
        let progress = &mut self.state.progress;
        for (commit, sent) in progress.in_doubt.clone().into_iter().rev() {
            if self.git.line_of_commits(&commit, tip)?.is_some() {
                (progress.base, progress.sent, progress.in_doubt) =
                    (Some(commit), sent, Vec::new());
                self.unsent.lock().forget_up_to(sent);
                break;
            }
        }
        Ok(())
    }

    /// Merges the commits from the base on, one by one. Says whether that led to `tip`.
    fn follow(&mut self, reader: &mut Reader<'_>, tip: &str) -> anyhow::Result<bool> {
        let Some(base) = self.state.progress.base.clone() else { return Ok(false) };
        let Some(commits) = self.git.line_of_commits(&base, tip)? else { return Ok(false) };
        if self.state.branch.commit.as_ref() != Some(&base) {
            self.state.branch = reader.advance(&Branch::default(), &base)?.0;
        }
        for commit in commits {
            let old = self.state.branch.clone();
            let (new, paths) = reader.advance(&old, &commit)?;
            let is_emptied = (old.has_memories() && !new.has_memories())
                || (old.label.is_some() && new.label.is_none());
            let is_forged =
                reader.layout.0.is_some() && !(new.is_proven() && new.number() > old.number());
            if is_forged || (is_emptied && new.signature.is_outsiders) {
                return Ok(false);
            }
            let progress = Progress {
                base: Some(commit),
                in_doubt: Vec::new(),
                ..self.state.progress.clone()
            };
            self.merge(
                &Incoming::read(reader, (&old, &new), &paths, &new.signature)?,
                &new.signature,
                &progress,
            )?;
            (self.state.branch, self.state.progress) = (new, progress);
        }
        Ok(true)
    }

    /// Takes in a branch that no known commit leads to. That only adds.
    fn join(&mut self, reader: &mut Reader<'_>, tip: &str) -> anyhow::Result<()> {
        let (nothing, is_first) = (Branch::default(), self.state.progress.base.is_none());
        let (new, mut paths) = reader.advance(&nothing, tip)?;
        if reader.layout.0.is_some() && !new.has_no_files() && !new.is_proven() {
            bail!(if is_first && new.label.is_none() { PLAIN_BRANCH } else { TAMPERED });
        }
        let (tree, history) = (self.store.tree(), self.store.history()?);
        for path in paths.clone() {
            // A text that the memory has had is behind. Only a first sync brings back a deleted one.
            let (live, text) =
                (tree.memory(&path).and_then(|it| it.content()), new.text(&path).map(|it| it.1));
            let is_old = text.map_or(Ok(!is_first), |text| history.had(&path, text))?;
            if is_old && !(is_first && (live.is_none() || live == text)) {
                paths.remove(&path);
            }
        }
        for (signature, paths) in by_author(reader, &new, tip, paths)? {
            let progress = self.state.progress.clone();
            self.merge(
                &Incoming::read(reader, (&nothing, &new), &paths, &signature)?,
                &signature,
                &progress,
            )?;
        }
        self.state.was_rewritten |= !is_first;
        (self.state.branch, self.state.progress.base) = (new, Some(tip.to_owned()));
        Ok(())
    }

    fn merge(
        &self,
        incoming: &Incoming<'_>,
        signature: &Signature,
        progress: &Progress,
    ) -> anyhow::Result<()> {
        let done = self.store.writer().transact(
            &Author::new(&signature.actor, Via::Remote),
            "sync",
            |txn| {
                let unsent = self.unsent.lock().clone();
                txn.set_host(signature.host.as_ref().map(|host| format!("{host:.100}")));
                txn.set_note(NOTE, progress)?;
                incoming.stage(txn, &|path| unsent.is_reviewed(path))
            },
        )?;
        Ok(Clash::remember(self.store, [done.value, signature.clashes.clone()].concat())?)
    }

    /// Pushes what the branch lacks. The inner error is that of the push.
    fn give(
        &mut self,
        reader: &mut Reader<'_>,
        label: &Label,
    ) -> anyhow::Result<anyhow::Result<()>> {
        loop {
            // Together, so that neither is ahead of the other.
            let writer = self.store.writer();
            let (tree, unsent) = (self.store.tree(), self.unsent.lock().clone());
            drop(writer);
            let State { progress, branch, withheld, pushes, .. } = &mut *self.state;
            let outgoing = Outgoing {
                store: self.store,
                tree: &tree,
                branch,
                layout: reader.layout,
                unsent: &unsent,
            };
            let plan = outgoing.plan()?;
            let (sent, is_partial) =
                (if plan.is_partial { progress.sent } else { tree.head() }, plan.is_partial);
            *withheld = plan.withheld;
            let script = outgoing.script(plan.commits, label, &self.options.host)?;
            if let Some(script) = &script {
                let commit = self.git.import(script)?;
                progress
                    .in_doubt
                    .drain(..progress.in_doubt.len().saturating_sub(MAX_ATTEMPTS as usize * 4));
                progress.in_doubt.push((commit.clone(), sent));
                progress.save(self.store)?;
                self.store.sync()?;
                if let Err(error) = self.git.push(&commit) {
                    return Ok(Err(error));
                }
                *branch = reader.advance(branch, &commit)?.0;
                (progress.base, progress.in_doubt, *pushes) =
                    (Some(commit), Vec::new(), *pushes + 1);
            }
            progress
                .key
                .iter_mut()
                .zip(&label.keys)
                .for_each(|(key, slots)| key.slots.clone_from(slots));
            if script.is_some() || progress.sent != sent {
                (progress.sent, progress.last_sync) = (sent, Some(Time::now()));
                progress.save(self.store)?;
            }
            self.unsent.lock().forget_up_to(sent);
            if !is_partial || script.is_none() {
                return Ok(Ok(()));
            }
        }
    }
}

const PLAIN_BRANCH: &str =
    "this store is encrypted, and the branch is not; choose another --branch";
const TAMPERED: &str = "the branch was tampered with, and nothing of that was taken; delete the branch, \
    or reset it to memmount's last commit, and the memories are pushed again";
