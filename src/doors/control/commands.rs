//! The requests that change memories. Each is one transaction, so one `undo` reverses it.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::{Context, anyhow, bail};

use super::reads::explain;
use super::review::{self, Shown};
use super::server::Host;
use crate::process::usual_name;
use crate::protocol::{Command, Erased, Incoming, Outcome, advice};
use crate::store::{
    Author, Body, ChangeNo, Diff, Entry, Error, Event, MemPath, REJECT, RESTORE, Record, Redaction,
    SecretText, Store, Time, Txn, UNDO, Undone, Via, View,
};
use crate::text;

impl Command {
    fn name(&self) -> &'static str {
        match self {
            Self::Pin { pinned: true, .. } => "pin",
            Self::Pin { pinned: false, .. } => "unpin",
            Self::Restore { .. } => RESTORE,
            Self::Undo(_) | Self::UndoIn(..) | Self::UndoActor { .. } => UNDO,
            Self::Accept(_) | Self::AcceptShown(..) => "accept",
            Self::Reject(_) => REJECT,
            Self::Save { .. } | Self::Append { .. } => "save",
            Self::Rename(..) | Self::MoveIn { .. } | Self::MoveOut { .. } => "rename",
            Self::Delete(path) if path.is_root() => "clear",
            Self::Delete(_) => "delete",
            Self::Import { .. } => "import",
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
    match command {
        Command::Accept(paths) | Command::Reject(paths) => Shown::forget(store, paths)?,
        Command::AcceptShown(path, _) => Shown::forget(store, std::slice::from_ref(path))?,
        _ => {}
    }
    store.acknowledge()?;
    Ok(Outcome { summary: done.value, change: done.change, personal: false })
}

/// What `command` would say, and change.
pub fn dry_run(
    store: &Store,
    author: &Author,
    command: &Command,
) -> anyhow::Result<(String, Diff)> {
    store.dry_run(author, |txn| {
        Ok((stage(store, txn, author, command)?, advice::explain_diff(txn.diff()?)))
    })
}

fn stage(
    store: &Store,
    txn: &mut Txn<'_>,
    author: &Author,
    command: &Command,
) -> anyhow::Result<String> {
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
        Command::Undo(change) => undo(txn, *change)?,
        Command::UndoIn(_, change) => undo(txn, Some(*change))?,
        Command::UndoActor { actor, since } => undo_actor(store, txn, actor, *since)?,
        Command::Accept(paths) => review::accept(txn, paths, &Shown::load(store)?)?,
        Command::AcceptShown(path, sides) => review::accept_shown(txn, path, *sides)?,
        Command::Save { path, base, data } => {
            let (path, is_merged) = match base {
                Some(base) => txn.save_edited(path, *base, data.share()?)?,
                None => txn.write(path, data.share()?).map(|_| (path.clone(), false))?,
            };
            format!(
                "Saved {path}{}",
                if is_merged { ", joined with a change made meanwhile" } else { "" }
            )
        }
        Command::Append { path, data } => {
            let old = txn.get(path).and_then(|it| it.file()).map(|it| txn.read(it)).transpose()?;
            txn.write(path, appended(&old.unwrap_or_default(), &data.share()?))?;
            format!("Added to {path}")
        }
        Command::Rename(from, to) => {
            txn.rename(from, to)?;
            format!("Renamed {from} to {to}")
        }
        Command::Reject(paths) => review::reject(txn, paths)?,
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
    })
}

fn undo(txn: &mut Txn<'_>, change: Option<ChangeNo>) -> anyhow::Result<String> {
    let Undone { change, skipped } = txn.undo(change)?;
    let mut summary =
        format!("Undid change {}, by {}: {}", change.change, change.actor, change.summary());
    if !skipped.is_empty() {
        let reason = |(path, error): &(MemPath, Error)| match error {
            Error::Overtaken(..) => error.to_string(),
            _ => format!("{path} cannot return, since {}", advice::explain(error.clone())),
        };
        let (count, reasons) =
            (text::count(skipped.len(), "path"), Vec::from_iter(skipped.iter().map(reason)));
        summary += &format!(", except for {count}: {}", reasons.join("; "));
    }
    Ok(summary)
}

/// `actor` may end in `@` and the name of a machine.
fn undo_actor(
    store: &Store,
    txn: &mut Txn<'_>,
    actor: &str,
    since: Time,
) -> anyhow::Result<String> {
    let is_actors = |record: &Record| {
        let name = usual_name(&record.author.actor);
        record.time >= since
            && (name == usual_name(actor) || text::who(name, record.host.as_deref()) == actor)
    };
    let (count, since_then) = (txn.undo_matching(&is_actors)?, text::time(since));
    if count == 0 {
        let events = store.activity.events_after(0).0.into_iter();
        let changes = events.filter(|event| event.change.is_some() && event.time >= since);
        let others = match text::some(BTreeSet::from_iter(changes.map(|event| event.author.actor)))
        {
            others if others.is_empty() => "Choose an earlier --since.".to_owned(),
            others => format!("There are some by {others}."),
        };
        bail!("there are no changes by {actor} since {since_then}\n{others}");
    }
    Ok(format!("Undid {} by {actor} since {since_then}", text::count(count, "change")))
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

pub fn redact_text(
    store: &Store,
    host: &dyn Host,
    author: &Author,
    secret: &[u8],
) -> anyhow::Result<Erased> {
    let secret = SecretText::new(str::from_utf8(secret).context("the secret must be UTF-8 text")?)?;
    let failed = RefCell::default();
    let redaction = store.redact_text(author, &secret, || {
        store.subscribers.settle();
        failed.replace(host.flush_without(&secret));
    })?;
    store.acknowledge()?;
    Ok(Erased { redaction, failed: failed.into_inner(), out_of_reach: host.copies_elsewhere() })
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
