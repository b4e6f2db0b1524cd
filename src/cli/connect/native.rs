//! `connect claude --native`: the folder for Claude Code's own notes, and bringing those in.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Context as _;

use crate::agents::{Site, claude};
use crate::cli::{Context, import, output};
use crate::os::places::resolved;
use crate::protocol::{Command, Control, Incoming};
use crate::store::{Body, MemPath};
use crate::workspace::{Config, Workspace};

pub struct Native {
    control: Control,
    /// Where the memories are files.
    pub folder: PathBuf,
}

impl Native {
    /// Starts the store, which is made in the project if there is none.
    pub fn start(context: &Context, site: &Site) -> anyhow::Result<Self> {
        let mut context = context.clone();
        if !context.workspace.exists() {
            context.workspace = Workspace { root: site.project.clone() };
            context.create_workspace()?;
        }
        let (control, status) = context.start_existing()?;
        let config = Config::load(&context.workspace)?;
        let folder = status.mountpoint.as_deref().or(config.plain_files()).context(
            "--native needs the memories as files, and this store is not mounted\n\
             Run `memmount unmount` and `memmount mount`, and then this again.",
        )?;
        Ok(Self { control, folder: context.workspace.path(folder) })
    }

    /// Copies the notes as one change. A note whose name is taken gets another name.
    pub fn import(mut self, site: &Site) -> anyhow::Result<()> {
        let source = claude::auto_memory(site)?;
        if resolved(&source)?.starts_with(resolved(&self.folder)?) || !source.is_dir() {
            return Ok(());
        }
        let notes = import::read_folder(&source, &MemPath::root())?;
        let present = self.control.list(MemPath::root())?;
        let present = HashMap::<_, _>::from_iter(present.into_iter().map(|it| (it.path, it.body)));
        let names = HashSet::<_>::from_iter(notes.iter().map(|(path, _)| path.clone()));
        let (mut files, mut renamed) = (Vec::new(), Vec::<(MemPath, MemPath)>::new());
        for (mut path, note) in notes {
            for (from, to) in &renamed {
                if path.is_within(from) {
                    path = path.moved(from, to)?;
                }
            }
            let (mut place, mut number) = (path.clone(), 0);
            while !self.fits(&place, &note, present.get(&place))?
                || (number > 0 && names.contains(&place))
            {
                number += 1;
                place = other_name(&path, number)?;
            }
            if place != path {
                renamed.push((path, place.clone()));
            }
            files.push((place, note));
        }
        let outcome = self.control.run(Command::Import { files, overwrite: false })?;
        if outcome.change.is_some() {
            output::line(format_args!("From {}: {outcome}", site.show(&source)))?;
            for (from, to) in renamed {
                output::line(format_args!("  {from} was taken, so Claude Code's is {to}."))?;
            }
        }
        Ok(())
    }

    /// Whether `path` is free, or holds the same already.
    fn fits(
        &mut self,
        path: &MemPath,
        note: &Incoming,
        there: Option<&Body>,
    ) -> anyhow::Result<bool> {
        Ok(match (note, there) {
            (_, None) | (Incoming::Folder, Some(Body::Folder)) => true,
            (Incoming::File { data, .. }, Some(Body::File(_)))
            | (Incoming::Link(data), Some(Body::Link(_))) => {
                self.control.show(path.clone(), None)? == *data.read()?
            }
            _ => false,
        })
    }
}

/// `a.claude.md`, then `a.claude-2.md`.
fn other_name(path: &MemPath, number: usize) -> anyhow::Result<MemPath> {
    let tag = if number == 1 { "claude".into() } else { format!("claude-{number}") };
    let name = match path.name().rsplit_once('.') {
        Some((stem, extension)) if !stem.is_empty() => format!("{stem}.{tag}.{extension}"),
        _ => format!("{}.{tag}", path.name()),
    };
    Ok(path.parent().unwrap_or_else(MemPath::root).join_os(name.as_ref())?)
}
