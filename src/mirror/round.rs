//! One round: read the file, take its edits, and write it if that is due.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::file::{self, Found, MAX_SIZE};
use super::inbound::Inbound;
use super::parse::{Section, parse};
use super::render::{Page, stamp_line};
use super::view::Viewer;
use super::watch::Watch;
use super::{Options, Report};
use crate::store::{BlobId, Store};
use crate::{git, text};

/// A file that vanishes or empties for less than this was being saved.
const SAVE_SPAN: Duration = Duration::from_secs(1);
/// An `index.lock` older than this belongs to a command that waits for a person, or has crashed.
const GIT_SPAN: Duration = Duration::from_secs(2);
const GIT_OPERATIONS: [&str; 5] =
    ["MERGE_HEAD", "rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD"];

pub enum Outcome {
    Done,
    /// Someone is in the middle of something. With what to tell the user if that goes on.
    Again(&'static str),
}

pub struct Rounds {
    store: Arc<Store>,
    options: Options,
    watch: Watch,
    inbound: Inbound,
    viewer: Viewer,
    /// The hash of the text whose edits were last taken.
    taken: Option<BlobId>,
    /// Since when a file that had text has had none.
    blank_since: Option<Instant>,
    /// A write is wanted, as soon as it is safe.
    pub due: bool,
    pub report: Report,
}

impl Rounds {
    pub fn new(store: &Arc<Store>, options: Options, watch: Watch) -> anyhow::Result<Self> {
        Ok(Self {
            inbound: Inbound::load(store)?,
            viewer: Viewer::new(options.allow_credentials),
            store: store.clone(),
            options,
            watch,
            taken: None,
            blank_since: None,
            due: true,
            report: Report::default(),
        })
    }

    pub fn run(&mut self) -> anyhow::Result<Outcome> {
        let links = file::follow(&self.options.path);
        let path = links.last().cloned().unwrap_or_default();
        self.options.check_place(&path)?;
        self.watch.arm(&links).context("cannot watch it; raise fs.inotify.max_user_instances")?;
        let folder =
            path.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
        let git_dir = git::git_dir(folder);

        let found = file::read(&path)?;
        let text = match &found {
            Found::Busy => {
                return Ok(Outcome::Again("a program keeps it open for writing; close that"));
            }
            Found::Missing => "",
            Found::Text(text, _) => text,
        };
        if !text.is_empty() {
            self.blank_since = None;
        } else if self.taken.is_some()
            && self.blank_since.get_or_insert_with(Instant::now).elapsed() < SAVE_SPAN
        {
            return Ok(Outcome::Again("it is being saved"));
        }
        let (section, hash) = (parse(text)?, BlobId::of(text.as_bytes()));
        let is_new = self.taken != Some(hash);
        if (is_new || self.due) && git_dir.as_deref().is_some_and(is_writing) {
            return Ok(Outcome::Again("git is working on it"));
        }
        if let Some(section) = section.as_ref().filter(|_| is_new) {
            let by_git = git_dir.is_some()
                && path.file_name().is_some_and(|name| git::is_untouched(folder, name));
            // Else git's answer may be about another text.
            if git_dir.is_some()
                && (git_dir.as_deref().is_some_and(is_writing) || !file::holds(&path, text))
            {
                return Ok(Outcome::Again("it keeps changing"));
            }
            let taken = self.inbound.take(&self.store, section, by_git)?;
            // Writing after a checkout would make git refuse the next one.
            self.due |= !by_git && (taken.changed || section.older_form)
                || section.stamp_conflict.is_some();
            if taken.changed {
                self.report.conflicts = taken.conflicts;
            }
        }
        self.taken = Some(hash);
        if !is_new && !self.due {
            return Ok(Outcome::Done);
        }
        let merging =
            git_dir.is_some_and(|dir| GIT_OPERATIONS.iter().any(|name| dir.join(name).exists()));
        self.write(&path, &found, text, section, merging)
    }

    fn write(
        &mut self,
        path: &Path,
        found: &Found,
        text: &str,
        section: Option<Section>,
        merging: bool,
    ) -> anyhow::Result<Outcome> {
        let span = section.as_ref().map(|section| section.span.clone());
        let own = (text.len() - span.as_ref().map_or(0, |span| span.len())) as u64;
        let name = self.options.path.as_os_str().as_encoded_bytes();
        let page =
            Page { text, section: span, wants_front_matter: name.ends_with(b".instructions.md") };
        let room = self.options.budget.unwrap_or(u64::MAX).min(MAX_SIZE.saturating_sub(own + 100));
        let rendering = self.viewer.render(&self.store, room, page.newline())?;
        let (stamp, old_stamp) =
            (rendering.body.stamp(), section.as_ref().and_then(|it| it.stamp.clone()));
        let same = old_stamp.as_ref().filter(|old| page.with(&rendering.body.section(old)) == text);
        self.report.credentials = rendering.credentials;
        self.report.behind = same.is_none();
        self.report.size = text.len();

        if let Some(old) = same {
            // Only the stamp would change, so the old one now stands for these blocks.
            self.inbound.renders.save(&self.store, &stamp, &rendering.blocks)?;
            self.inbound.saw(
                &self.store,
                Some((old.clone(), (*old != stamp).then_some(rendering.blocks))),
            )?;
            self.due = false;
        } else if merging && let Some(conflict) = section.and_then(|section| section.stamp_conflict)
        {
            // Only the conflict goes, so that the rest of the merge or rebase finds what it expects.
            let line = stamp_line(&BlobId::of(text.as_bytes()).to_string()[..stamp.len()]);
            file::replace(
                path,
                found,
                &[&text[..conflict.start], &line, &text[conflict.end..]].concat(),
            )?;
            return Ok(Outcome::Again("git is merging"));
        } else if self.due && merging {
            return Ok(Outcome::Again(
                "git is in a merge or a rebase; it is written when that ends",
            ));
        } else if self.due {
            let new = page.with(&rendering.body.section(&stamp));
            ensure!(
                new.len() as u64 <= MAX_SIZE,
                "the section does not fit in {}",
                text::size(MAX_SIZE)
            );
            self.inbound.renders.save(&self.store, &stamp, &rendering.blocks)?;
            if !file::replace(path, found, &new).context("cannot write it")? {
                return Ok(Outcome::Again("it keeps changing"));
            }
            (self.due, self.report.behind, self.report.size) = (false, false, new.len());
            self.taken = Some(BlobId::of(new.as_bytes()));
            self.inbound.saw(&self.store, Some((stamp, None)))?;
        }
        Ok(Outcome::Done)
    }
}

fn is_writing(git_dir: &Path) -> bool {
    let since = git_dir.join("index.lock").metadata().and_then(|lock| lock.modified());
    since.is_ok_and(|since| since.elapsed().is_ok_and(|age| age < GIT_SPAN))
}
