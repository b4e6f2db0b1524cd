//! All changes for one agent. They are worked out first, and then all are written or none.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};

use super::apply;
use super::file::SettingsFile;
use super::receipts::{Added, Before, Receipts};
use crate::agents::need::{Need, Part, Purpose};
use crate::agents::site::{NAME, Scope, Site};
use crate::os::places;

pub struct Plan<'a> {
    site: &'a Site,
    files: Vec<SettingsFile>,
    receipts: Receipts,
    old_receipts: Receipts,
    /// Each file that changes, and what for.
    pub changes: Vec<(PathBuf, Vec<Purpose>)>,
}

impl<'a> Plan<'a> {
    fn new(site: &'a Site) -> anyhow::Result<Self> {
        let receipts = Receipts::load(site)?;
        let old_receipts = receipts.clone();
        Ok(Self { site, files: Vec::new(), receipts, old_receipts, changes: Vec::new() })
    }

    /// `parts` starts with the server.
    pub fn adding(site: &'a Site, parts: &[Part]) -> anyhow::Result<Self> {
        let mut plan = Self::new(site)?;
        for part in parts {
            if plan.change(part, apply::add)? && part.purpose.needs_receipt() {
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
        let by_name = parts
            .iter()
            .filter(|part| !part.purpose.needs_receipt() && !is_broken_and_not_ours(&part.file));
        for part in by_name.chain(added.iter().rev()) {
            plan.change(part, apply::remove)?;
        }
        for file in &mut plan.files {
            file.before.clear();
        }
        Ok(plan)
    }

    fn change(
        &mut self,
        part: &Part,
        edit: fn(&mut SettingsFile, &Need) -> anyhow::Result<bool>,
    ) -> anyhow::Result<bool> {
        if let Some(fault) = super::file_in_the_way(self.site, &part.file) {
            bail!("{fault}\nRemove it, and run this again.");
        }
        let changed = self.file(&part.file).and_then(|file| {
            let changed = edit(file, &part.need)?;
            file.value().map(|_| changed)
        });
        let changed = changed.map_err(|error| {
            let (file, error) = (self.site.show(&part.file), error.to_string());
            anyhow!(
                "{file} was left alone, because it cannot be read: {}\nMend it, and run this again.",
                error.trim_end()
            )
        })?;
        if changed {
            match self.changes.iter_mut().find(|(file, _)| *file == part.file) {
                Some((_, purposes)) if purposes.contains(&part.purpose) => {}
                Some((_, purposes)) => purposes.push(part.purpose),
                None => self.changes.push((part.file.clone(), vec![part.purpose])),
            }
        }
        Ok(changed)
    }

    /// Reads each file once, even if several paths lead to it.
    fn file(&mut self, path: &Path) -> anyhow::Result<&mut SettingsFile> {
        let target = places::followed(path)?;
        if let Some(index) = self.files.iter().position(|file| file.path == target) {
            return Ok(&mut self.files[index]);
        }
        let (mut file, before) = (SettingsFile::read(path)?, self.receipts.take(&target));
        if file.exists {
            file.before = before;
        }
        Ok(self.files.push_mut(file))
    }

    /// The server's file as it would be with only the server added.
    pub fn preview(site: &'a Site, server: &Part) -> anyhow::Result<Vec<u8>> {
        let mut plan = Self::adding(site, std::slice::from_ref(server))?;
        Ok(plan.file(&server.file)?.bytes().unwrap_or_default())
    }

    pub fn write(&mut self) -> anyhow::Result<()> {
        let (files, mut written) = (std::mem::take(&mut self.files), Vec::new());
        let outcome = files.iter().try_for_each(|file| {
            self.receipts.put(&file.path, file.before.clone());
            let new = file.bytes();
            if new != file.old {
                self.set(&file.path, new.as_deref())?;
                written.push(file);
            }
            Ok(())
        });
        let outcome = outcome.and_then(|()| self.write_receipts());
        if outcome.is_err() {
            for file in written.iter().rev() {
                _ = self.set(&file.path, file.old.as_deref());
            }
        }
        outcome
    }

    /// Writes a file, or removes it.
    fn set(&mut self, path: &Path, bytes: Option<&[u8]>) -> anyhow::Result<()> {
        let site = self.site;
        let stays =
            |folder: &Path| [&site.project, &site.home].iter().any(|root| root.starts_with(folder));
        let Some(bytes) = bytes else {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
            self.receipts.remove_folders(path, stays);
            return Ok(());
        };
        self.receipts.note_folders(path);
        self.receipts.before.retain(|noted, _| !stays(noted));
        // The user's own files are private, since agents later keep credentials in them.
        let is_shared = site.scope == Scope::Project && path != Receipts::file(site);
        places::rewrite(path, bytes, if is_shared { 0o644 } else { 0o600 })
    }

    fn write_receipts(&mut self) -> anyhow::Result<()> {
        let file = Receipts::file(self.site);
        // A note about the folder of the receipts is no reason to keep them.
        let is_own = |(path, before): (&PathBuf, &Vec<Before>)| {
            file.starts_with(path) && *before == [Before::Empty]
        };
        if self.receipts == self.old_receipts || self.changes.is_empty() {
            Ok(())
        } else if self.receipts.added.is_empty() && self.receipts.before.iter().all(is_own) {
            if file.exists() { self.set(&file, None) } else { Ok(()) }
        } else {
            self.receipts.note_folders(&file);
            self.set(&file, Some(&serde_json::to_vec_pretty(&self.receipts)?))
        }
    }
}

/// Whether `file` is malformed and does not name memmount, so that `disconnect` can skip it.
fn is_broken_and_not_ours(file: &Path) -> bool {
    let parses = SettingsFile::read(file).and_then(|file| file.value()).is_ok();
    let lacks_name = || fs::read(file).is_ok_and(|it| !String::from_utf8_lossy(&it).contains(NAME));
    match fs::metadata(file) {
        Ok(found) => !parses && (!found.is_file() || lacks_name()),
        Err(error) => error.kind() == ErrorKind::NotADirectory,
    }
}
