//! `memmount import`

use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};
use indicatif::ProgressBar;
use walkdir::{DirEntry, WalkDir};

use super::{Context, output};
use crate::protocol::{Command, Data, Incoming, check_total};
use crate::store::{MAX_FILE, MemPath};
use crate::text;
use crate::text::programs::FOLDER_ICON;
use crate::workspace::STATE;

/// Bring in a folder or a mirror file, as one change that `undo` reverses
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount import ~/notes --into notes")]
pub struct Import {
    /// A folder, or a mirror file such as AGENTS.md
    source: PathBuf,
    /// The folder of the memories to put them in
    #[arg(long, value_name = "PATH", default_value = "/memories")]
    into: String,
    /// Overwrite memories that differ. Their texts stay in the history
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    report: output::Report,
}

impl Import {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let into = context.path(&self.into)?;
        let mut control = context.control_for(&into)?;
        let source = self.source.display();
        let found = self.source.metadata().with_context(|| format!("cannot import {source}"))?;
        let files = match found.is_dir() {
            true => read_folder(&self.source, &into)?,
            false => read_mirror(&self.source, &into)
                .with_context(|| format!("cannot import {source}"))?,
        };
        self.report.print(control.run(Command::Import { files, overwrite: self.force })?)
    }
}

fn read_mirror(source: &Path, into: &MemPath) -> anyhow::Result<Vec<(MemPath, Incoming)>> {
    let file = |(path, text): (MemPath, String)| {
        Ok((
            path.moved(&MemPath::root(), into)?,
            Incoming::File { data: Data::held(text.into_bytes()), mode: 0o644, modified: None },
        ))
    };
    crate::doors::mirror::read_memories(source)?.into_iter().map(file).collect()
}

/// The files' contents are read as they are sent.
pub fn read_folder(source: &Path, into: &MemPath) -> anyhow::Result<Vec<(MemPath, Incoming)>> {
    let (mut found, mut skipped, mut total) = (Vec::new(), Vec::new(), 0);
    let mut walk = WalkDir::new(source).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry?;
        let refused = || format!("nothing was imported, because of {}", entry.path().display());
        let path = into.join_os(entry.path().strip_prefix(source)?.as_os_str());
        // Another workspace's state holds its sockets, and its whole history.
        let is_foreign = entry.file_name() == STATE || entry.file_name() == FOLDER_ICON;
        let is_folder = entry.file_type().is_dir();
        let is_scratch =
            |path: &MemPath| path.looks_like_scratch(is_folder) || path.is_in_repository();
        if is_foreign || path.as_ref().is_ok_and(is_scratch) {
            skipped.push(entry.path().display().to_string());
            if is_folder {
                walk.skip_current_dir();
            }
            continue;
        }
        total += size(&entry).with_context(refused)?;
        check_total(total)?;
        found.push((path.with_context(refused)?, entry));
    }
    if !skipped.is_empty() {
        output::say(format_args!("Leaving out scratch files: {}", text::some(skipped)));
    }
    let bar = output::progress("Reading", found.len());
    let describe = |(path, entry): (MemPath, DirEntry)| {
        Ok((path, describe(entry.path(), &bar).with_context(|| cannot_read(entry.path()))?))
    };
    found.into_iter().map(describe).collect()
}

fn cannot_read(place: &Path) -> String {
    format!("nothing was imported, because {} cannot be read", place.display())
}

fn size(entry: &DirEntry) -> anyhow::Result<u64> {
    match entry.path().symlink_metadata()? {
        found if found.is_dir() || found.is_symlink() => Ok(0),
        found if !found.is_file() => bail!("it is not a file, a folder or a symlink; move it away"),
        found if found.len() > MAX_FILE => bail!("it is over {} MiB; move it away", MAX_FILE >> 20),
        found => Ok(found.len()),
    }
}

fn describe(place: &Path, bar: &ProgressBar) -> anyhow::Result<Incoming> {
    let found = place.symlink_metadata()?;
    if found.is_dir() {
        bar.inc(1);
        return Ok(Incoming::Folder);
    } else if found.is_symlink() {
        bar.inc(1);
        return Ok(Incoming::Link(Data::held(fs::read_link(place)?.into_os_string().into_vec())));
    }
    let (place, bar) = (place.to_owned(), bar.clone());
    let data = Data::deferred(move || {
        bar.inc(1);
        fs::read(&place).with_context(|| cannot_read(&place))
    });
    let (mode, modified) = (found.mode() as u16 & 0o777, found.modified().ok().map(Into::into));
    Ok(Incoming::File { data, mode, modified })
}
