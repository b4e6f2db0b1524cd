//! One round: read the file, take its edits and its commits, and write it if that is due.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};

use super::claim::claim;
use super::conflict::{Parsed, parse_file};
use super::file::{self, FileState, MAX_SIZE};
use super::git::{self, Effects, Follower, ForeignFile, Overtaken, Repository, take_section};
use super::inbound::Inbound;
use super::options::Options;
use super::parse::Section;
use super::render::{Page, stamp_line};
use super::renders::print;
use super::report::{Effect, Report};
use super::view::Viewer;
use super::watch::{Watch, on_the_way};
use super::{OtherMachines, links, staging};
use crate::git::TrackedFile;
use crate::store::{self, BlobId, Content, Review, SecretText, Store, fingerprint};
use crate::text;

/// A file that vanishes or empties for less than this was being saved.
const SAVE_SPAN: Duration = Duration::from_secs(1);
const UNKNOWN_EDITS: &str = "it is not written, because it was edited by hand, and this machine \
    cannot tell the edits from outdated texts; make the edits in the memories and remove the \
    section, or take all of its new texts with `memmount sync --take`";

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
    git: git::Notes,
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
            git: git::Notes::load(store)?,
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
            rounds.git.at_rest != rounds.state() || !file.is_some_and(|it| it.is_untouched());
        Ok(rounds)
    }

    /// Changes whenever the section might.
    fn state(&self) -> u64 {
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
            self.git.at_rest = self.state();
        }
        if self.git.is_following() && self.git != before {
            self.git.save(&self.store)?;
        }
        match outcome {
            Err(error) if error.is::<Overtaken>() => Ok(Outcome::Again("it keeps changing")),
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
                let mut follower =
                    Follower { store: &self.store, repository, inbound, notes, is_current };
                let Effects { mut commits, edits } = follower.follow(section, is_new)?;
                if is_asked {
                    commits.add(follower.take_head()?);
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
            effect.add(file.take_doubts()?);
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

    fn objection(&mut self, reading: &Reading<'_>) -> anyhow::Result<Option<&'static str>> {
        if let Some(objection) = self.objection_of_git(reading)? {
            return Ok(Some(objection));
        }
        let Some(file) = self.foreign(reading) else { return Ok(None) };
        Ok(file.has_doubts()?.then_some(UNKNOWN_EDITS))
    }

    fn objection_of_git(&mut self, reading: &Reading<'_>) -> anyhow::Result<Option<&'static str>> {
        let Some(repository) = &reading.repository else { return Ok(None) };
        let (inbound, notes, is_current) =
            (&mut self.inbound, &mut self.git, &|| reading.is_current());
        let mut follower = Follower { store: &self.store, repository, inbound, notes, is_current };
        let objection = follower.objection(reading.section.as_ref())?;
        ensure!(reading.is_current(), Overtaken);
        Ok(objection)
    }

    fn write(&mut self, reading: &Reading<'_>) -> anyhow::Result<Outcome> {
        let Reading { path, found, text, section, .. } = reading;
        let span = section.as_ref().map(|section| section.span.clone());
        let own = (text.len() - span.as_ref().map_or(0, |span| span.len())) as u64;
        let name = self.options.path.as_os_str().as_encoded_bytes();
        let page =
            Page { text, section: span, wants_front_matter: name.ends_with(b".instructions.md") };
        let room = self.options.budget.unwrap_or(u64::MAX).min(MAX_SIZE.saturating_sub(own + 100));
        let withheld = self.git.withheld(&self.store, section.as_ref());
        let rendering = self.viewer.render(&self.store, room, page.newline(), &withheld)?;
        let (stamp, old_stamp) =
            (rendering.body.stamp(), section.as_ref().and_then(|it| it.stamp.clone()));
        let same =
            old_stamp.as_ref().filter(|old| page.with(&rendering.body.section(old)) == *text);
        self.report.credentials = rendering.credentials;
        for (path, block) in
            section.iter().flat_map(|it| &it.blocks).filter(|it| it.0.is_personal())
        {
            // One that an older release has stored has been renamed.
            if !self.store.history()?.had(path, Content::of(block.text.as_bytes()))? {
                self.report.personal.insert(path.clone());
            }
        }
        (self.report.behind, self.report.held, self.report.size) =
            (same.is_none(), None, text.len());

        if reading.is_merging() {
            return match section.as_ref().and_then(|section| section.stamp_conflict.clone()) {
                // Only the conflict goes, so that the rest of the merge finds what it expects.
                Some(conflict) => {
                    let line = stamp_line(&BlobId::of(text.as_bytes()).to_string()[..stamp.len()]);
                    let mended = [&text[..conflict.start], &line, &text[conflict.end..]].concat();
                    file::replace(path, found, &mended, &self.options.workspace)
                        .map(|_| Outcome::Again("git is merging"))
                }
                None if self.due && same.is_none() => Ok(Outcome::Again(
                    "git is in a merge or a rebase; it is written when that ends",
                )),
                None => Ok(Outcome::Done),
            };
        } else if let Some(old) = same {
            // Only the stamp would change, so the old one now stands for these blocks.
            if *old != stamp {
                self.store.add_taken_edits([(print(old, &rendering.blocks), None)].into())?;
            }
            self.inbound.renders.save(&self.store, &stamp, &rendering.blocks)?;
            if reading.repository.is_some() {
                self.git.absorb(&rendering.blocks);
            }
            self.inbound.saw(
                &self.store,
                Some((old.clone(), (*old != stamp).then_some(rendering.blocks))),
            )?;
            self.due = false;
            return Ok(Outcome::Done);
        }
        self.report.held = self.objection(reading)?;
        if self.due && self.report.held.is_none() {
            let new = page.with(&rendering.body.section(&stamp));
            ensure!(
                new.len() as u64 <= MAX_SIZE,
                "the section does not fit in {}",
                text::size(MAX_SIZE)
            );
            self.inbound.renders.save(&self.store, &stamp, &rendering.blocks)?;
            let written = file::replace(path, found, &new, &self.options.workspace);
            ensure!(written.context("cannot write it")?, Overtaken);
            (self.due, self.report.behind, self.report.size) = (false, false, new.len());
            self.taken = Some(BlobId::of(new.as_bytes()));
            if reading.repository.is_some() {
                self.git.absorb(&rendering.blocks);
            }
            self.inbound.saw(&self.store, Some((stamp, None)))?;
        }
        Ok(Outcome::Done)
    }
}
