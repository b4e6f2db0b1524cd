//! One round: read the file, take its edits and its commits, and write it if that is due.

mod write;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};

use super::claim::claim;
use super::conflict::{Parsed, parse_file};
use super::file::{self, FileState};
use super::git::{
    self, ChangedMeanwhile, Effects, ForeignFile, GitRound, Repository, take_section,
};
use super::inbound::Inbound;
use super::options::Options;
use super::parse::Section;
use super::report::{Effect, Report};
use super::view::Viewer;
use super::watch::{Watch, on_the_way};
use super::{OtherMachines, links, staging};
use crate::git::TrackedFile;
use crate::store::{self, BlobId, Review, SecretText, Store, fingerprint};

/// A file that vanishes or empties for less than this was being saved.
const SAVE_SPAN: Duration = Duration::from_secs(1);

pub enum Outcome {
    Done,
    /// Someone is in the middle of something. With what to tell the user if that goes on.
    Again(&'static str),
}

pub struct Rounds {
    store: Arc<Store>,
    options: Options,
    file_watch: Watch,
    git_watch: Watch,
    inbound: Inbound,
    git: git::GitNotes,
    has_driver: bool,
    viewer: Viewer,
    /// The hash of the text whose edits were last taken.
    taken: Option<BlobId>,
    /// Since when a file that had text has had none.
    blank_since: Option<Instant>,
    /// A write is wanted, as soon as it is safe.
    pub due: bool,
    pub take_branch: bool,
    pub report: Report,
}

/// The file as one round found it.
struct Reading<'a> {
    path: &'a Path,
    found: &'a FileState,
    text: &'a str,
    section: Option<Section>,
    repository: Option<Repository>,
}

impl Reading<'_> {
    fn is_current(&self) -> bool {
        let is_missing = matches!(self.found, FileState::Missing);
        !self.repository.as_ref().is_some_and(Repository::is_outdated)
            && (is_missing || file::holds(self.path, self.text))
    }

    fn is_merging(&self) -> bool {
        self.repository.as_ref().is_some_and(|repository| repository.head.in_operation)
    }
}

impl Rounds {
    pub fn new(
        store: &Arc<Store>,
        options: Options,
        others: Arc<dyn OtherMachines>,
        wake: impl Fn() + Clone + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let mut rounds = Self {
            inbound: Inbound::load(store, others)?,
            git: git::GitNotes::load(store)?,
            has_driver: false,
            viewer: Viewer::new(options.allow_credentials, options.review),
            store: store.clone(),
            options,
            file_watch: Watch::new(wake.clone()),
            git_watch: Watch::new(wake),
            taken: None,
            blank_since: None,
            due: true,
            take_branch: false,
            report: Report::default(),
        };
        // A start on another branch must not keep git from switching back.
        let file = rounds.options.links().pop().and_then(|it| TrackedFile::find(&it));
        rounds.due =
            rounds.git.at_rest != rounds.inputs() || !file.is_some_and(|it| it.is_untouched());
        Ok(rounds)
    }

    /// A fingerprint of all that the section is rendered from.
    fn inputs(&self) -> u64 {
        let Options { budget, allow_credentials, review, .. } = self.options;
        fingerprint(
            (review == Review::Required).into(),
            &(self.store.tree().head(), budget, allow_credentials),
        )
    }

    pub fn run(&mut self) -> anyhow::Result<Outcome> {
        let before = self.git.clone();
        let outcome = self.read_and_write();
        if self.git.is_following() && !self.due {
            self.git.at_rest = self.inputs();
        }
        if self.git.is_following() && self.git != before {
            self.git.save(&self.store)?;
        }
        match outcome {
            Err(error) if error.is::<ChangedMeanwhile>() => Ok(Outcome::Again("it keeps changing")),
            outcome => outcome,
        }
    }

    /// Takes `secret` out of the file and of every copy, whatever their form.
    pub fn redact(&self, secret: &SecretText) -> anyhow::Result<()> {
        let Options { path, workspace, .. } = &self.options;
        staging::sweep(workspace, Some(path));
        for path in [Path::new(staging::RESCUED), path] {
            let path = links::target(&workspace.path(path));
            match file::read(&path)? {
                ref found @ FileState::Text(ref text, _) if secret.is_in(text.as_bytes()) => {
                    let cleaned = String::from_utf8(secret.removed_from(text.as_bytes()))?;
                    ensure!(file::replace(&path, found, &cleaned, workspace)?, "it keeps changing");
                }
                FileState::Busy => bail!("a program keeps it open for writing"),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn expire(&mut self) -> store::Result<()> {
        self.inbound.expire(&self.store)
    }

    fn read_and_write(&mut self) -> anyhow::Result<Outcome> {
        let links = self.options.links();
        let path = &links.last().cloned().unwrap_or_default();
        self.options.check_place(path)?;
        self.file_watch.arm(on_the_way(&links))?;
        claim(path, &self.options)?;
        let tracked = TrackedFile::find(path);
        if let Some(tracked) = &tracked {
            self.git_watch.arm(tracked.signals())?;
            if tracked.is_busy() {
                return Ok(Outcome::Again("git is working on it"));
            }
        }
        let repository =
            tracked.map(|file| Repository::read(file, &self.options.workspace)).transpose()?;
        if let Some(repository) = &repository {
            self.install_driver(repository);
        }

        let found = &file::read(path)?;
        let text = match found {
            FileState::Busy => {
                return Ok(Outcome::Again("a program keeps it open for writing; close that"));
            }
            FileState::Missing => "",
            FileState::Text(text, _) => text,
        };
        if !text.is_empty() {
            self.blank_since = None;
        } else if self.taken.is_some()
            && self.blank_since.get_or_insert_with(Instant::now).elapsed() < SAVE_SPAN
        {
            return Ok(Outcome::Again("it is being saved"));
        }
        let Parsed { section, quotes_markers } = parse_file(path, text)?;
        self.due |= quotes_markers;
        let reading = Reading { path, found, text, section, repository };
        let hash = BlobId::of(text.as_bytes());
        let is_new = self.taken != Some(hash);
        self.due |= reading.section.as_ref().is_some_and(|it| it.stamp_conflict.is_some());
        // What a merge or a rebase shows counts once it ends, since it may be aborted.
        let mut changed = false;
        if !reading.is_merging() {
            changed = self.take(&reading, is_new)?;
            self.taken = Some(hash);
        }
        if is_new || changed || self.due { self.write(&reading) } else { Ok(Outcome::Done) }
    }

    fn install_driver(&mut self, repository: &Repository) {
        if repository.head.blob.is_some() && !self.has_driver {
            self.has_driver = git::driver::install(&repository.file).is_ok();
            if !self.has_driver {
                log::warn!("git has no merge driver for the mirror");
            }
        }
    }

    /// Returns whether a memory changed.
    fn take(&mut self, reading: &Reading<'_>, is_new: bool) -> anyhow::Result<bool> {
        let section = reading.section.as_ref();
        let is_asked = std::mem::take(&mut self.take_branch);
        let (mut effect, edits, by_git) = match &reading.repository {
            Some(repository) => {
                let (inbound, notes, is_current) =
                    (&mut self.inbound, &mut self.git, &|| reading.is_current());
                let mut round =
                    GitRound { store: &self.store, repository, inbound, notes, is_current };
                let Effects { mut commits, edits } = round.follow(section, is_new)?;
                if is_asked {
                    commits.add(round.take_head()?);
                }
                let has_effect = edits.changed || section.is_some_and(|it| is_new && it.older_form);
                (commits, edits, has_effect && repository.file.is_untouched())
            }
            None => {
                let edits = match section {
                    Some(section) if is_new => {
                        take_section(&self.store, &mut self.inbound, section, None)?
                    }
                    _ => Effect::default(),
                };
                (Effect::default(), edits, false)
            }
        };
        // Writing after a checkout or a pull would make git refuse the next one.
        self.due |= !by_git && (edits.changed || section.is_some_and(|it| is_new && it.older_form));
        effect.add(edits);
        if let Some(file) = self.foreign(reading).filter(|_| is_asked) {
            effect.add(file.take_ambiguous_edits()?);
        }
        if effect.changed {
            self.report.conflicts = effect.conflicts;
            self.report.personal.clear();
        }
        Ok(effect.changed)
    }

    fn foreign<'a>(&'a self, reading: &'a Reading<'_>) -> Option<ForeignFile<'a>> {
        let (repository, section) = (reading.repository.as_ref(), reading.section.as_ref()?);
        Some(ForeignFile {
            store: &self.store,
            renders: &self.inbound.renders,
            repository,
            section,
        })
    }
}
