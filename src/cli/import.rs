//! `memmount import`

use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};
use indicatif::ProgressBar;
use walkdir::{DirEntry, WalkDir};

use super::{Context, output, own_notes};
use crate::agents::AgentName;
use crate::doors::mirror;
use crate::protocol::{Command, Data, Incoming, check_total};
use crate::store::{MAX_FILE, MemPath};
use crate::text;
use crate::text::programs::FOLDER_ICON;
use crate::workspace::STATE;

/// Bring in a folder, a file or an agent's own notes, as one change that `undo` reverses
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  memmount import ~/notes --into notes\n  memmount import --from claude"
)]
pub struct Import {
    /// A folder, a note, or a mirror file such as AGENTS.md
    #[arg(required_unless_present = "from")]
    source: Option<PathBuf>,
    /// Copy this agent's own notes. Those for all projects go to @user
    #[arg(long, value_name = "AGENT", conflicts_with_all = ["source", "into", "force"])]
    from: Option<AgentName>,
    /// The folder of the memories to put them in
    #[arg(long, value_name = "PATH", default_value = "/memories")]
    into: String,
    /// Overwrite memories that differ. Their texts stay in the history
    #[arg(long)]
    force: bool,
    /// Where a name is taken, import the note as NAME.imported.md
    #[arg(long, conflicts_with_all = ["force", "from"])]
    keep_both: bool,
    #[command(flatten)]
    report: output::Report,
}

impl Import {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        if let Some(agent) = self.from {
            return own_notes::import_all(context, agent, &self.report);
        }
        let (source, into) = (self.source.unwrap_or_default(), context.path(&self.into)?);
        let cannot = || format!("cannot import {}", source.display());
        let files = match source.metadata().with_context(cannot)?.is_dir() {
            true => read_folder(&source, &into)?,
            false => match read_mirror(&source, &into).with_context(cannot)? {
                Some(files) => files,
                None => vec![read_file(&source, &into)?],
            },
        };
        let mut control = context.control_for_writing(&into)?;
        self.report.print(control.run(match self.keep_both {
            true => Command::ImportOwnNotes { files, agent: "imported".into() },
            false => Command::Import { files, overwrite: self.force },
        })?)
    }
}

/// None if `source` is no mirror file.
fn read_mirror(source: &Path, into: &MemPath) -> anyhow::Result<Option<Vec<(MemPath, Incoming)>>> {
    size(&source.metadata()?)?;
    let bytes = fs::read(source)?;
    if !text::decode(&bytes).is_some_and(|text| text.contains("<memories")) {
        return Ok(None);
    }
    let file = |(path, text): (MemPath, String)| {
        Ok((
            path.moved(&MemPath::root(), into)?,
            Incoming::File { data: Data::held(text.into_bytes()), mode: 0o644, modified: None },
        ))
    };
    mirror::read_memories(source)?.map(|all| all.into_iter().map(file).collect()).transpose()
}

/// Under its own name. If that is a symlink, it gives the file behind it.
pub fn read_file(source: &Path, into: &MemPath) -> anyhow::Result<(MemPath, Incoming)> {
    let read = || {
        let (name, file) = (source.file_name().unwrap_or_default(), source.canonicalize()?);
        size(&file.metadata()?)?;
        anyhow::Ok((into.join_os(name)?, describe(&file, &ProgressBar::hidden())?))
    };
    read().with_context(|| format!("cannot import {}", source.display()))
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
        total += size(&entry.path().symlink_metadata()?).with_context(refused)?;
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

fn size(found: &fs::Metadata) -> anyhow::Result<u64> {
    match found {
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
