//! The requests that change memories. Each is one transaction, so one `undo` reverses it.

use anyhow::{Context, anyhow};

use super::message::{Command, Incoming, Outcome};
use super::reads::explain;
use crate::store::{Author, Body, Entry, Error, Event, MemPath, Redaction, Store, Txn, Via, View};
use crate::text;

impl Command {
    fn name(&self) -> &'static str {
        match self {
            Self::Pin { pinned: true, .. } => "pin",
            Self::Pin { pinned: false, .. } => "unpin",
            Self::Restore { .. } => "restore",
            Self::Undo(_) | Self::UndoIn(..) => "undo",
            Self::MoveIn { .. } | Self::MoveOut { .. } => "rename",
            Self::Delete(path) if path.is_root() => "clear",
            Self::Delete(_) => "delete",
            Self::Import { .. } => "import",
        }
    }

    fn path(&self) -> MemPath {
        match self {
            Self::Pin { path, .. } | Self::Restore { path, .. } | Self::Delete(path) => {
                path.clone()
            }
            _ => MemPath::root(),
        }
    }
}

pub fn apply(store: &Store, author: &Author, command: &Command) -> anyhow::Result<Outcome> {
    let author = &match command {
        Command::MoveIn { actor, .. } | Command::MoveOut { actor, .. } => {
            Author::new(actor, Via::Tool)
        }
        _ => author.clone(),
    };
    let done = store.transact(author, command.name(), |txn| stage(txn, command));
    let done = done.map_err(|error| {
        let kind = error.downcast_ref().map_or("already exists", Error::kind);
        store.activity.log(Event::new(
            author,
            command.name(),
            &command.path().to_string(),
            Some(kind),
        ));
        let at = if let Command::Restore { at, .. } = command { *at } else { None };
        error.downcast().map_or_else(|other| other, |error| explain(store, error, at))
    })?;
    store.acknowledge()?;
    Ok(Outcome { summary: done.value, change: done.change, personal: false })
}

fn stage(txn: &mut Txn<'_>, command: &Command) -> anyhow::Result<String> {
    Ok(match command {
        Command::Pin { path, pinned } => {
            let (verb, count) =
                (if *pinned { "Pinned" } else { "Unpinned" }, txn.pin(path, *pinned)?);
            match txn.get(path).is_some_and(|entry| entry.is_folder()) {
                true => format!("{verb} {} in {path}", text::count(count, "memory")),
                false => format!("{verb} {path}"),
            }
        }
        Command::Restore { path, at } => {
            let at = at.map_or_else(|| txn.history()?.before_last_change(path), Ok)?;
            txn.restore(path, at)?;
            format!("Restored {path} as of change {at}")
        }
        Command::Undo(change) => {
            let undone = txn.undo(*change)?;
            format!("Undid change {}, by {}: {}", undone.change, undone.actor, undone.summary())
        }
        Command::UndoIn(_, change) => stage(txn, &Command::Undo(Some(*change)))?,
        Command::MoveIn { files, pins, .. } => {
            let summary = import(txn, files, false)?;
            pins.iter().try_for_each(|path| txn.pin(path, true).map(drop))?;
            summary
        }
        Command::MoveOut { copied, .. } => {
            let (top, _) = copied.first().context("there is nothing to move")?;
            let now = txn.walk(top).into_iter().filter(|(_, entry)| !entry.scratch);
            if now.map(|(path, entry)| (path, entry.body)).eq(copied.iter().cloned()) {
                txn.remove(top)?;
            }
            format!("Moved {top}")
        }
        Command::Delete(path) => {
            txn.get(path).ok_or_else(|| Error::NotFound(path.clone()))?;
            txn.clear(path)?;
            if path.is_root() { "Deleted all memories".into() } else { format!("Deleted {path}") }
        }
        Command::Import { files, overwrite } => import(txn, files, *overwrite)?,
    })
}

fn import(
    txn: &mut Txn<'_>,
    files: &[(MemPath, Incoming)],
    overwrite: bool,
) -> anyhow::Result<String> {
    let (mut taken, mut count) = (Vec::new(), 0);
    for (path, incoming) in files {
        let (body, mode) = match incoming {
            Incoming::Folder => (Body::Folder, None),
            Incoming::File { data, mode, .. } => {
                (Body::File(txn.add_content(path, data.share()?)?), Some(*mode))
            }
            Incoming::Link(data) => (Body::Link(txn.add_content(path, data.share()?)?), None),
        };
        let mut entry = Entry::new(body, txn.time());
        entry.mode = mode.unwrap_or(entry.mode);
        if let Incoming::File { modified: Some(modified), .. } = incoming {
            entry.mtime = *modified;
        }
        match txn.get(path) {
            Some(present) if present.body == body => continue,
            Some(present) => {
                taken.push(path);
                entry.pinned = present.pinned && !entry.is_folder();
                txn.remove(path)?;
            }
            None => {}
        }
        count += u64::from(!entry.is_folder());
        txn.put(path, entry)?;
    }
    if !taken.is_empty() && !overwrite {
        return Err(anyhow!(
            "nothing was imported, because it would overwrite {}\n\
             Pass --force to overwrite, or --into FOLDER to put the files elsewhere.",
            text::some(taken)
        ));
    }
    Ok(format!("Imported {}", text::count(count, "file")))
}

pub fn redact(store: &Store, author: &Author, path: &MemPath) -> anyhow::Result<Redaction> {
    let redacted = store.redact(author, path);
    let redaction = redacted.map_err(|error| explain(store, error, None))?;
    store.acknowledge()?;
    Ok(redaction)
}
