//! Finding and copying the notes that an agent has kept by itself.

use std::path::Path;

use anyhow::{Context as _, ensure};
use walkdir::WalkDir;

use super::choice::Reason;
use super::connect::target;
use super::{Context, import, output};
use crate::agents::{AgentName, OwnNotes, Scope, Site};
use crate::daemon::Flags;
use crate::os::places::resolved;
use crate::protocol::{Command, Incoming, Outcome};
use crate::store::MemPath;
use crate::workspace::{Config, personal};

/// One place where an agent has notes.
pub struct Found {
    pub agent: AgentName,
    pub notes: OwnNotes,
    pub count: usize,
}

/// A folder that is the memories already is left out.
pub fn find(context: &Context, site: &Site, agent: AgentName) -> anyhow::Result<Vec<Found>> {
    let config = Config::load(&context.workspace)?;
    let own_folders = config.plain_files().into_iter().chain([&*config.mountpoint]);
    let own_folders =
        Vec::from_iter(own_folders.flat_map(|it| resolved(&context.workspace.path(it))));
    let mut found = Vec::new();
    for notes in agent.agent().own_notes(site)? {
        let place = resolved(&notes.path)?;
        if own_folders.iter().any(|own| place.starts_with(own)) {
            continue;
        }
        let entries = WalkDir::new(&place).into_iter().filter_entry(|it| it.file_name() != ".git");
        let has_text = |it: &walkdir::DirEntry| {
            it.path().metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
        };
        let count = entries.flatten().filter(has_text).count();
        found.extend((count > 0).then_some(Found { agent, notes, count }));
    }
    Ok(found)
}

/// Agents read no symlink among the memories, so one that leads to a note stands for that.
fn read_notes(folder: &Path) -> anyhow::Result<Vec<(MemPath, Incoming)>> {
    let mut notes = Vec::new();
    for (path, incoming) in import::read_folder(folder, &MemPath::root())? {
        let file = folder.join(path.relative());
        match incoming {
            Incoming::Link(_) if file.is_file() => {
                notes.push(import::read_file(&file, &path.parent().unwrap_or_default())?);
            }
            Incoming::Link(_) => {}
            _ => notes.push((path, incoming)),
        }
    }
    Ok(notes)
}

impl Found {
    /// It makes the store that they go to, if there is none.
    pub fn import(&self, context: &Context) -> anyhow::Result<Outcome> {
        let context = match self.notes.scope {
            Scope::Project => context.clone(),
            Scope::User => Context { workspace: personal::workspace()?, reason: Reason::Personal },
        };
        ensure!(
            self.notes.scope == Scope::User || !context.workspace.is_personal(),
            "a project's notes do not go to the personal store; run this without --personal"
        );
        let (source, top) = (&self.notes.path, MemPath::root());
        let files = match source.is_dir() {
            true => read_notes(source)?,
            false => vec![import::read_file(source, &top)?],
        };
        let (mut control, _) = context.start(&Flags::default())?;
        control.run(Command::ImportOwnNotes { files, agent: self.agent.word() })
    }

    /// Like [`Found::import`], and says what it did.
    pub fn import_and_report(&self, context: &Context, site: &Site) -> anyhow::Result<()> {
        let (outcome, source) = (self.import(context)?, site.show(&self.notes.path));
        let to = if outcome.personal { format!(" to {}", personal::top()) } else { String::new() };
        output::line(format_args!("From {source}{to}: {outcome}"))
    }
}

/// `import --from`. Each store gets one change.
pub fn import_all(
    context: &Context,
    agent: AgentName,
    report: &output::Report,
) -> anyhow::Result<()> {
    let (site, title) = (target::site(context, false)?, agent.about().title);
    let places = agent.agent().own_notes(&site)?;
    let first = places.first().with_context(|| {
        format!("memmount knows of no notes that {title} keeps; name a folder instead of --from")
    })?;
    let found = find(context, &site, agent)?;
    if found.is_empty() {
        let place = site.show(&first.path);
        output::say(format_args!("{title} has no notes to import. They would be in {place}."));
    }
    found.iter().try_for_each(|found| match report.is_json() {
        true => report.print(found.import(context)?),
        false => found.import_and_report(context, &site),
    })
}
