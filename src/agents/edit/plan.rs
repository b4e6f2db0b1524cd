//! All changes for one agent. They are worked out first, and then all are written or none.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

use super::draft::Draft;
use super::meet;
use super::receipts::{Added, Before, Receipts};
use crate::agents::need::Need;
use crate::agents::site::NAME;
use crate::agents::{Part, Purpose, Scope, Site};
use crate::os::places;

pub struct Plan<'a> {
    site: &'a Site,
    drafts: Vec<Draft>,
    receipts: Receipts,
    old_receipts: Receipts,
    /// Each file that changes, and what for.
    pub changes: Vec<(PathBuf, Vec<Purpose>)>,
}

impl<'a> Plan<'a> {
    fn new(site: &'a Site) -> anyhow::Result<Self> {
        let file = Receipts::file(site);
        let receipts: Receipts = match fs::read(&file) {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map_err(|error| anyhow!("{} is damaged: {error}\nRemove it.", file.display()))?,
            Err(_) => Receipts::default(),
        };
        let old_receipts = receipts.clone();
        Ok(Self { site, drafts: Vec::new(), receipts, old_receipts, changes: Vec::new() })
    }

    /// `parts` starts with the server.
    pub fn adding(site: &'a Site, parts: &[Part]) -> anyhow::Result<Self> {
        let mut plan = Self::new(site)?;
        for part in parts {
            if plan.change(part, meet::add)? && !part.purpose.is_evident() {
                let (server_file, file) = (parts[0].file.clone(), part.file.clone());
                let added =
                    Added { server_file, file, purpose: part.purpose, need: part.need.clone() };
                plan.receipts.added.retain(|it| *it != added);
                plan.receipts.added.push(added);
            }
        }
        Ok(plan)
    }

    pub fn removing(site: &'a Site, parts: &[Part]) -> anyhow::Result<Self> {
        let mut plan = Self::new(site)?;
        let added = plan.receipts.added.extract_if(.., |it| it.server_file == parts[0].file);
        let added = Vec::from_iter(added.map(|it| it.purpose.part(&it.file, it.need)));
        let evident = parts
            .iter()
            .filter(|part| part.purpose.is_evident() && !is_broken_without_us(&part.file));
        for part in evident.chain(added.iter().rev()) {
            plan.change(part, meet::remove)?;
        }
        plan.drafts.iter_mut().for_each(|draft| draft.before.clear());
        Ok(plan)
    }

    fn change(
        &mut self,
        part: &Part,
        edit: fn(&mut Draft, &Need) -> anyhow::Result<bool>,
    ) -> anyhow::Result<bool> {
        let changed = self.draft(&part.file).and_then(|draft| {
            let changed = edit(draft, &part.need)?;
            draft.value().map(|_| changed)
        });
        let changed = changed.map_err(|error| {
            let (file, error) = (self.site.show(&part.file), error.to_string());
            anyhow!(
                "{file} was left alone, because it cannot be read: {}\nMend it, and run this again.",
                error.trim_end()
            )
        })?;
        match self.changes.iter_mut().find(|(file, _)| *file == part.file) {
            _ if !changed => {}
            Some((_, purposes)) if purposes.contains(&part.purpose) => {}
            Some((_, purposes)) => purposes.push(part.purpose),
            None => self.changes.push((part.file.clone(), vec![part.purpose])),
        }
        Ok(changed)
    }

    fn draft(&mut self, file: &Path) -> anyhow::Result<&mut Draft> {
        let place = places::followed(file)?;
        let index = self.drafts.iter().position(|draft| draft.place == place);
        let index = index.unwrap_or(self.drafts.len());
        if index == self.drafts.len() {
            let (mut draft, before) = (Draft::read(file)?, self.receipts.take(&place));
            draft.before = if draft.exists { before } else { Vec::new() };
            self.drafts.push(draft);
        }
        Ok(&mut self.drafts[index])
    }

    /// The file of the first part, as it would be.
    pub(super) fn first_text(&self) -> String {
        self.drafts.first().and_then(Draft::new_text).unwrap_or_default()
    }

    pub fn write(&mut self) -> anyhow::Result<()> {
        let (drafts, mut written) = (std::mem::take(&mut self.drafts), Vec::new());
        let outcome = drafts.iter().try_for_each(|draft| {
            self.receipts.put(&draft.place, draft.before.clone());
            if draft.new_text() != draft.old {
                self.set(&draft.place, draft.new_text().as_deref())?;
                written.push(draft);
            }
            Ok(())
        });
        let outcome = outcome.and_then(|()| self.write_receipts());
        if outcome.is_err() {
            written.iter().rev().for_each(|draft| _ = self.set(&draft.place, draft.old.as_deref()));
        }
        outcome
    }

    /// Writes a file, or removes it.
    fn set(&mut self, place: &Path, text: Option<&str>) -> anyhow::Result<()> {
        let site = self.site;
        let stays =
            |folder: &Path| [&site.project, &site.home].iter().any(|root| root.starts_with(folder));
        let Some(text) = text else {
            fs::remove_file(place).with_context(|| format!("cannot remove {}", place.display()))?;
            self.receipts.remove_folders(place, stays);
            return Ok(());
        };
        self.receipts.note_folders(place);
        self.receipts.before.retain(|path, _| !stays(path));
        // Agents go on to keep their logins in the user's files.
        let is_shared = site.scope == Scope::Project && place != Receipts::file(site);
        places::rewrite(place, text.as_bytes(), if is_shared { 0o644 } else { 0o600 })
    }

    fn write_receipts(&mut self) -> anyhow::Result<()> {
        let file = Receipts::file(self.site);
        let is_own = |(path, before): (&PathBuf, &Vec<Before>)| {
            file.starts_with(path) && *before == [Before::Empty]
        };
        if self.receipts == self.old_receipts || self.changes.is_empty() {
            Ok(())
        } else if self.receipts.added.is_empty() && self.receipts.before.iter().all(is_own) {
            if file.exists() { self.set(&file, None) } else { Ok(()) }
        } else {
            self.receipts.note_folders(&file);
            self.set(&file, Some(&serde_json::to_string_pretty(&self.receipts)?))
        }
    }
}

/// Whether `file` is not well formed, and yet nothing of ours can be in it.
fn is_broken_without_us(file: &Path) -> bool {
    let parses = Draft::read(file).and_then(|draft| draft.value()).is_ok();
    let lacks_name = || fs::read(file).is_ok_and(|it| !String::from_utf8_lossy(&it).contains(NAME));
    match fs::metadata(file) {
        Ok(found) => !parses && (!found.is_file() || lacks_name()),
        Err(error) => error.kind() == ErrorKind::NotADirectory,
    }
}
