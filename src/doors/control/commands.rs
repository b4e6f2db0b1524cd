//! The requests that change memories. Each is one transaction, so one `undo` reverses it.

use anyhow::Context;

use super::import::{import, import_own_notes};
use super::reads::explain;
use super::review::{self, Shown};
use super::undo;
use crate::protocol::{Command, Data, Outcome, Undo, Verdict};
use crate::recall::tidy;
use crate::store::{
    Author, Content, Error, Event, FIX, IMPORT, MemPath, REJECT, RESTORE, Store, Txn, UNDO, Via,
    View,
};
use crate::text;

impl Command {
    fn name(&self) -> &'static str {
        match self {
            Self::Pin { pinned: true, .. } => "pin",
            Self::Pin { pinned: false, .. } => "unpin",
            Self::Restore { .. } => RESTORE,
            Self::Undo(_) | Self::UndoIn(..) => UNDO,
            Self::Judge(Verdict::Reject, _) => REJECT,
            Self::Judge(..) => "accept",
            Self::Save { .. } | Self::Append { .. } => "save",
            Self::Rename(..) | Self::MoveIn { .. } | Self::MoveOut { .. } => "rename",
            Self::Delete(path) if path.is_root() => "clear",
            Self::Delete(_) => "delete",
            Self::Import { .. } | Self::ImportOwnNotes { .. } => IMPORT,
            Self::Fix(_) => FIX,
        }
    }

    /// The kind of failure that is the command's own, and not the store's.
    fn refusal(&self) -> &'static str {
        match self {
            Self::Import { .. } | Self::MoveIn { .. } => "already exists",
            _ => "refused",
        }
    }

    /// For the log, which must not get a personal name from a refusal.
    fn path(&self) -> MemPath {
        match self {
            Self::Pin { path, .. }
            | Self::Restore { path, .. }
            | Self::Delete(path)
            | Self::Save { path, .. }
            | Self::Append { path, .. }
            | Self::Rename(path, _)
                if !path.is_personal() =>
            {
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
    let done = store.transact(author, command.name(), |txn| stage(store, txn, author, command));
    let done = done.map_err(|error| {
        let kind = error.downcast_ref().map_or(command.refusal(), Error::kind);
        store.activity.log(Event::new(
            author,
            command.name(),
            &command.path().to_string(),
            Some(kind),
        ));
        let at = if let Command::Restore { at, .. } = command { *at } else { None };
        error.downcast().map_or_else(|other| other, |error| explain(store, error, at))
    })?;
    if let Command::Judge(_, versions) = command {
        Shown::after_verdict(store, versions)?;
    }
    store.acknowledge()?;
    Ok(Outcome { change: done.change, ..done.value })
}

fn save(
    txn: &mut Txn<'_>,
    path: &MemPath,
    base: Option<Content>,
    data: &Data,
) -> anyhow::Result<Outcome> {
    let (saved, is_merged) = match base {
        Some(base) => txn.save_edited(path, base, data.share()?)?,
        None => txn.write(path, data.share()?).map(|_| (path.clone(), false))?,
    };
    let conflict = txn.has_conflict();
    let remark = match (conflict, is_merged) {
        (true, _) => ". Some of its lines were also changed meanwhile, and it has both texts",
        (false, true) => ", joined with a change made meanwhile",
        (false, false) => "",
    };
    let moved_to = (saved != *path).then(|| saved.to_string());
    Ok(Outcome {
        summary: format!("Saved {saved}{remark}"),
        conflict,
        moved_to,
        ..Outcome::default()
    })
}

fn stage(
    store: &Store,
    txn: &mut Txn<'_>,
    author: &Author,
    command: &Command,
) -> anyhow::Result<Outcome> {
    let summary = match command {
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
        Command::Undo(what) => format!("Undid {}", undo::stage(store, txn, what)?),
        Command::UndoIn(_, change) => {
            format!("Undid {}", undo::stage(store, txn, &Undo::Change(Some(*change)))?)
        }
        Command::Judge(verdict, versions) => review::judge(txn, *verdict, versions)?,
        Command::Save { path, base, data } => return save(txn, path, *base, data),
        Command::Append { path, data } => {
            let old = txn.get(path).and_then(|it| it.file()).map(|it| txn.read(it)).transpose()?;
            txn.write(path, appended(&old.unwrap_or_default(), &data.share()?))?;
            format!("Added to {path}")
        }
        Command::Rename(from, to) => {
            txn.rename(from, to)?;
            format!("Renamed {from} to {to}")
        }
        Command::MoveIn { files, pins, .. } => {
            let summary = import(txn, files, false)?;
            pins.iter().for_each(|path| txn.move_pin_in(path));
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
            if !author.is_agent() {
                review::accept_deletes(txn, path);
            }
            if path.is_root() { "Deleted all memories".into() } else { format!("Deleted {path}") }
        }
        Command::Import { files, overwrite } => import(txn, files, *overwrite)?,
        Command::ImportOwnNotes { files, agent } => import_own_notes(txn, files, agent)?,
        Command::Fix(fixes) => tidy::stage_fixes(txn, fixes)?,
    };
    Ok(Outcome { summary, conflict: txn.has_conflict(), ..Outcome::default() })
}

/// `new` starts on a line of its own, and gets the line ends of `old`.
fn appended(old: &[u8], new: &[u8]) -> Vec<u8> {
    let end: &[u8] = if old.windows(2).any(|pair| pair == b"\r\n") { b"\r\n" } else { b"\n" };
    let mut both = old.to_vec();
    if !old.is_empty() && !old.ends_with(b"\n") && !new.is_empty() {
        both.extend(end);
    }
    for line in new.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\n") {
            Some(line) => both.extend([line.strip_suffix(b"\r").unwrap_or(line), end].concat()),
            None => both.extend(line),
        }
    }
    both
}
