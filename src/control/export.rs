//! Saving memories outside the store. This runs in the client, with its user's folder and rights.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::Control;
use crate::os::places::{replace, rewrite};
use crate::store::{Body, Item, MemPath};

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

    /// One memory's bytes, or a folder as one document.
    pub fn to_bytes(control: &mut Control, top: MemPath) -> anyhow::Result<Vec<u8>> {
        match &*control.list(top.clone())? {
            [item] if item.body != Body::Folder => Ok(read(control, item)?.unwrap_or_default()),
            items => document(control, &top, items, || {}).map(String::into_bytes),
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
            return rewrite(
                &self.dest,
                document(control, &self.top, &self.items, step)?.as_bytes(),
                0o644,
            );
        }
        for item in &self.items {
            let bytes = read(control, item)?;
            put(
                &self.place(item),
                item,
                bytes.as_deref().unwrap_or_default(),
                item.path == self.top,
            )?;
            bytes.inspect(|_| step());
        }
        Ok(())
    }
}

/// None for a folder.
fn read(control: &mut Control, item: &Item) -> anyhow::Result<Option<Vec<u8>>> {
    let read = item.body.content().map(|content| control.read(&item.path, content, usize::MAX));
    read.transpose().with_context(|| format!("cannot read {}", item.path))
}

fn document(
    control: &mut Control,
    top: &MemPath,
    items: &[Item],
    mut step: impl FnMut(),
) -> anyhow::Result<String> {
    let mut document = format!("# Memories in {}\n", code(&top.to_string()));
    for item in items {
        if let Some(bytes) = read(control, item)? {
            document += &section(item, &bytes);
            step();
        }
    }
    Ok(document)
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
                _ = fs::File::open(place).and_then(|file| file.set_modified(item.modified.into()));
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

/// More backticks than `text` has in a row, so that nothing in it can close them.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (ticks, gap) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

fn section(item: &Item, bytes: &[u8]) -> String {
    let body = match (item.body, str::from_utf8(bytes)) {
        (Body::Link(_), _) => format!("A symlink to {}.", code(&String::from_utf8_lossy(bytes))),
        (_, Ok(text)) => {
            let (fence, end) = (backticks(text, 3), if text.ends_with('\n') { "" } else { "\n" });
            let language = if item.path.name().ends_with(".md") { "markdown" } else { "" };
            format!("{fence}{language}\n{text}{end}{fence}")
        }
        (_, Err(_)) => "This file is not text. Export to a folder to get it.".to_owned(),
    };
    format!("\n## {}\n\n{body}\n", code(&item.path.to_string()))
}
