//! One round: fetch, bring the ledger up to the store, take in what the branch has beyond it, and
//! push what the branch lacks. Each step can be repeated, so a kill at any moment costs nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::ensure;
use parking_lot::Mutex;

use super::Options;
use super::branch::Branch;
use super::branch::files::Reader;
use super::branch::layout::{Layout, MANIFEST, Manifest};
use super::branch::survey::Survey;
use super::incoming::take_in;
use super::ledger::Ledger;
use super::ledger::burst::Burst;
use super::ledger::held::Deletes;
use super::outgoing::commits::Commits;
use super::outgoing::{HOLDS_CREDENTIAL, Outgoing};
use super::progress::Progress;
use super::unsent::Unsent;
use crate::git;
use crate::git::bare::{Bare, ObjectId};
use crate::keys::{Credentials, Keys, SharedKey};
use crate::store::{MemPath, Store, Time};
use crate::text;

const MAX_ATTEMPTS: u64 = 8;
/// Each fetch and each push leaves one. Past this, our repository is fetched anew, without the history.
const MAX_PACKS: usize = 100;
const REWRITTEN: &str = "the remote's branch was rewritten, or a commit deleted most memories; none was \
    lost, and all are pushed again";

/// What lasts from one round to the next.
#[derive(Default)]
pub struct RoundState {
    pub progress: Progress,
    /// As it was last read.
    pub branch: Branch,
    pub withheld: BTreeMap<MemPath, &'static str>,
    /// Someone has rewritten, emptied or deleted the branch since this daemon started.
    pub was_rewritten: bool,
}

impl RoundState {
    /// Removes our repository, and forgets what was read from it.
    pub fn discard(&mut self, git: &Bare<'_>) -> std::io::Result<()> {
        self.branch = Branch::default();
        git.discard()
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut withheld =
            text::some(self.withheld.iter().map(|(path, why)| format!("{path} ({why})")));
        if self.withheld.values().any(|why| *why == HOLDS_CREDENTIAL) {
            withheld = format!("{withheld}; {}", text::credential::FALSE_ALARM);
        }
        let skipped = text::some(self.branch.files.skipped());
        let warnings = [
            (!withheld.is_empty()).then(|| format!("withheld from the remote: {withheld}")),
            (!skipped.is_empty()).then(|| format!("skipped on the remote: {skipped}")),
            self.was_rewritten.then(|| REWRITTEN.to_owned()),
        ];
        warnings.into_iter().flatten().collect()
    }
}

pub struct Round<'a> {
    pub store: &'a Store,
    pub options: &'a Options,
    pub keys: Option<&'a Keys>,
    pub credentials: &'a Credentials,
    pub git: &'a Bare<'a>,
    pub unsent: &'a Mutex<Unsent>,
    pub burst: &'a Burst,
    pub state: &'a mut RoundState,
    pub ledger: &'a mut Ledger,
}

impl Round<'_> {
    pub fn run(&mut self) -> anyhow::Result<()> {
        self.check_untracked()?;
        // Also while the remote is away, so that a rename is known before the history forgets it.
        if self.ledger.state.seen.is_some() {
            self.follow_store()?;
        }
        let (mut tip, mut attempts) = (self.fetch()?, 0);
        loop {
            let Some(error) = self.exchange(tip.clone())? else { return Ok(()) };
            // A push that is rejected finds the branch moved.
            std::thread::sleep(Duration::from_millis(fastrand::u64(..=attempts * 50)));
            let earlier = std::mem::replace(&mut tip, self.fetch()?);
            attempts += 1;
            if tip == earlier || attempts == MAX_ATTEMPTS {
                return Err(error);
            }
        }
    }

    /// Each checkout would roll tracked memories back, and that would pass for an edit.
    fn check_untracked(&mut self) -> anyhow::Result<()> {
        let folder = &self.options.memories;
        let is_tracked = git::tracks(self.options.workspace.dir(), folder.as_os_str())?;
        if is_tracked && self.ledger.state.seen.is_some() {
            self.ledger.state.was_tracked = true;
            self.ledger.save(self.store)?;
        }
        ensure!(
            !is_tracked,
            "the project's git tracks the memories, so a checkout here would roll them back on every machine; \
             run `git rm -r --cached {}`, commit that, and sync again",
            text::shell_word(folder)
        );
        Ok(())
    }

    fn follow_store(&mut self) -> anyhow::Result<()> {
        let earlier = self.burst.await_quiet();
        let passed = self.ledger.follow_store(self.store, Deletes::Unconfirmed { earlier })?;
        self.burst.count(passed);
        Ok(self.ledger.save(self.store)?)
    }

    fn fetch(&mut self) -> anyhow::Result<Option<ObjectId>> {
        if self.git.pack_count() > MAX_PACKS {
            self.state.discard(self.git)?;
        }
        self.git.prepare()?;
        let tip = self.git.fetch()?;
        self.start_ledger_from_format1(tip.as_deref())?;
        let Some(old) = self.state.progress.tip.clone().filter(|old| Some(old) != tip.as_ref())
        else {
            return Ok(tip);
        };
        if !self.git.has(&old)
            || tip.as_ref().map(|tip| self.git.is_ancestor(&old, tip)).transpose()? == Some(true)
        {
            return Ok(tip);
        }
        // Whoever rewrote the branch may have meant its history to go.
        self.state.was_rewritten = true;
        self.state.discard(self.git)?;
        self.state.progress.tip = None;
        self.fetch()
    }

    /// Returns why the push failed, if it may only have come too late.
    fn exchange(&mut self, tip: Option<ObjectId>) -> anyhow::Result<Option<anyhow::Error>> {
        if tip.is_none() {
            self.state.branch = Branch::default();
        }
        let moved_to = tip.filter(|tip| self.state.branch.files.commit.as_ref() != Some(tip));
        let survey = moved_to.map(|tip| self.survey(tip)).transpose()?;
        let (found, is_format1) = match &survey {
            Some(survey) => (survey.manifest.clone(), survey.is_format1),
            None => (self.state.branch.manifest.clone(), self.state.branch.is_format1),
        };
        let (manifest, layout) = self.agree_on(found.as_ref())?;
        let found_layout = Layout {
            cipher: self
                .state
                .progress
                .key
                .as_ref()
                .filter(|_| layout.is_encrypted())
                .map(SharedKey::cipher),
            is_format1,
        };
        let reader = &mut Reader::new(self.git, &found_layout);
        if let Some(survey) = survey {
            self.read_branch(survey, reader)?;
        }

        let (taken, theirs) = (self.store.taken_edits()?, &self.state.branch.hand_edits);
        let known = taken.iter().filter(|(print, _)| theirs.contains(print));
        self.ledger.known_edits = known.filter_map(|(_, change)| *change).collect();
        self.follow_store()?;
        take_in(self.store, self.ledger, &self.state.branch, reader)?;
        self.store
            .add_taken_edits(self.state.branch.hand_edits.iter().map(|it| (*it, None)).collect())?;
        // For what a merge has put under another name.
        self.follow_store()?;
        let sent = self.ledger.state.seen.unwrap_or_default();
        if let Some(commit) = self.commit(reader, &manifest, &layout)? {
            // A count that others have seen must not be lost here.
            self.store.sync()?;
            if let Err(error) = self.git.push(&commit) {
                return Ok(Some(error));
            }
            let pushed = Survey {
                own: Some(commit.clone()),
                tip: commit,
                manifest: Some(manifest.clone()),
                is_format1: false,
            };
            self.read_branch(pushed, &mut Reader::new(self.git, &layout))?;
        }
        let RoundState { progress, branch, .. } = &mut *self.state;
        let has_moved = (progress.sent, &progress.tip) != (sent, &branch.files.commit);
        if let (Some(key), Some(slots)) = (&mut progress.key, &manifest.keys) {
            key.slots.clone_from(slots);
        }
        (progress.sent, progress.tip, progress.last_sync) =
            (sent, branch.files.commit.clone(), Some(Time::now()));
        if has_moved {
            progress.save(self.store)?;
        }
        self.unsent.lock().forget_up_to(sent);
        if self.ledger.state.has_erased {
            self.state.discard(self.git)?;
            // The advice on purging the branch runs git there.
            self.git.prepare()?;
            self.ledger.state.has_erased = false;
            self.ledger.save(self.store)?;
        }
        Ok(None)
    }

    fn read_branch(&mut self, survey: Survey, reader: &mut Reader<'_>) -> anyhow::Result<()> {
        let state = &mut *self.state;
        let keys_of = |manifest: &Option<Manifest>| {
            manifest.as_ref()?.keys.as_deref().and_then(SharedKey::name_in)
        };
        let reads_alike = state.branch.is_format1 == survey.is_format1
            && keys_of(&state.branch.manifest) == keys_of(&survey.manifest);
        let known = if reads_alike { state.branch.clone() } else { Branch::default() };
        state.branch = survey.read(reader, known)?;
        state.was_rewritten |= state.branch.is_damaged() && !state.branch.is_format1;
        Ok(())
    }

    /// Commits what the branch lacks, if it lacks anything.
    fn commit(
        &mut self,
        reader: &mut Reader<'_>,
        manifest: &Manifest,
        layout: &Layout,
    ) -> anyhow::Result<Option<ObjectId>> {
        let (store, branch) = (self.store, &self.state.branch);
        let mut outgoing = Outgoing::find(store, self.ledger, branch, layout.is_encrypted())?;
        self.state.withheld = std::mem::take(&mut outgoing.withheld);
        let is_in_order =
            branch.manifest.as_ref() == Some(manifest) && branch.files.get(MANIFEST).is_some();
        if outgoing.is_empty(branch) && is_in_order {
            return Ok(None);
        }
        for id in &outgoing.ids {
            self.ledger.change(*id, |row| {
                row.lineage.publish();
                row.copy = None;
            });
        }
        self.ledger.save(store)?;
        let commits = Commits {
            store,
            ledger: self.ledger,
            branch,
            layout,
            manifest,
            user: git::identity(self.options.workspace.dir()),
        };
        commits.write(&outgoing, reader).map(Some)
    }
}
