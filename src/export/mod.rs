//! Saving memories outside the store. This runs in the client, with its user's folder and rights.

mod document;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::os::places::{replace, rewrite, rewrite_with};
use crate::protocol::Control;
use crate::store::{Body, Item, MemPath};
use document::document;

pub struct Export {
    top: MemPath,
    items: Vec<Item>,
    dest: PathBuf,
    /// A folder goes into one Markdown document.
    document: bool,
}

impl Export {
    pub fn plan(control: &mut Control, top: MemPath, dest: &Path) -> anyhow::Result<Self> {
        let items = control.list(top.clone())?;
        let folder = items.iter().any(|item| item.body == Body::Folder);
        let markdown =
            dest.extension().is_some_and(|it| it.eq_ignore_ascii_case("md") || it == "markdown");
        let is_folder = dest.is_dir() || dest.as_os_str().as_bytes().ends_with(b"/");
        let dest = if !folder && is_folder { dest.join(top.name()) } else { dest.to_owned() };
        Ok(Self { document: folder && markdown && !is_folder, top, items, dest })
    }

    /// Hands `print` one memory's bytes, or a folder as one document, in parts.
    pub fn print(
        control: &mut Control,
        top: MemPath,
        mut print: impl FnMut(&[u8]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        match &*control.list(top.clone())? {
            [item] if item.body != Body::Folder => print(&read(control, item)?.unwrap_or_default()),
            items => document(control, &top, items, print, || {}),
        }
    }

    pub fn files(&self) -> usize {
        self.items.iter().filter(|item| item.body != Body::Folder).count()
    }

    fn place(&self, item: &Item) -> PathBuf {
        match item.path.below(&self.top) {
            Some("") | None => self.dest.clone(),
            Some(rest) => self.dest.join(rest),
        }
    }

    /// The files that it would overwrite.
    pub fn taken(&self) -> anyhow::Result<Vec<PathBuf>> {
        if self.document {
            return Ok(Vec::from_iter(self.dest.symlink_metadata().map(|_| self.dest.clone())));
        }
        let mut taken = Vec::new();
        for item in &self.items {
            let place = self.place(item);
            // Below the top, a symlink is not followed: an earlier export may have made it.
            let found =
                if item.path == self.top { place.metadata() } else { place.symlink_metadata() };
            let Ok(found) = found else { continue };
            let shown = place.display();
            ensure!(
                found.is_dir() == (item.body == Body::Folder),
                "{shown} is in the way; choose another place"
            );
            taken.extend((!found.is_dir()).then_some(place));
        }
        Ok(taken)
    }

    pub fn write(&self, control: &mut Control, mut step: impl FnMut()) -> anyhow::Result<()> {
        if self.document {
            let fill = |mut file: &File| {
                document(control, &self.top, &self.items, |part| Ok(file.write_all(part)?), step)
            };
            return rewrite_with(&self.dest, 0o644, fill);
        }
        let mut spellings = HashMap::new();
        for item in &self.items {
            if let Some(other) = spellings.insert(item.path.folded(), &item.path) {
                ensure!(
                    !is_under_another_name(&self.place(item)),
                    "this disk takes {other} and {} for one name, so the export is not complete\n\
                     Rename one with `memmount mv`, or export to a document such as memories.md.",
                    item.path
                );
            }
            let bytes = read(control, item)?;
            put(
                &self.place(item),
                item,
                bytes.as_deref().unwrap_or_default(),
                item.path == self.top,
            )?;
            if bytes.is_some() {
                step();
            }
        }
        Ok(())
    }
}

/// None for a folder.
fn read(control: &mut Control, item: &Item) -> anyhow::Result<Option<Vec<u8>>> {
    let read = item.body.content().map(|content| control.read(&item.path, content, usize::MAX));
    read.transpose().with_context(|| format!("cannot read {}", item.path))
}

/// A symlink that the user `named` is written through. Any other may be an agent's, from an earlier
/// export, and is replaced.
fn put(place: &Path, item: &Item, bytes: &[u8], named: bool) -> anyhow::Result<()> {
    let made = match item.body {
        Body::File(_) => {
            let write = if place.is_symlink() && !named { replace } else { rewrite };
            write(place, bytes, item.mode.into())?;
            // Opening a pipe again would wait for a writer.
            if place.is_file() {
                // Only a file's owner may set its time, and the text is what counts.
                _ = File::open(place).and_then(|file| file.set_modified(item.modified.into()));
            }
            Ok(())
        }
        Body::Folder => fs::create_dir_all(place),
        Body::Link(_) => {
            _ = fs::remove_file(place);
            fs::create_dir_all(place.with_file_name(""))
                .and_then(|()| symlink(OsStr::from_bytes(bytes), place))
        }
    };
    made.with_context(|| format!("cannot write {}", place.display()))
}

/// Whether the disk finds something at `place`, though its folder lists no such name.
fn is_under_another_name(place: &Path) -> bool {
    let mut listed = fs::read_dir(place.with_file_name(".")).into_iter().flatten().flatten();
    place.symlink_metadata().is_ok()
        && !listed.any(|it| Some(&*it.file_name()) == place.file_name())
}
