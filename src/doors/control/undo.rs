//! Undoing a change, or all of one actor's.

use std::collections::BTreeSet;

use anyhow::bail;

use crate::process::usual_name;
use crate::protocol::{Undo, advice};
use crate::store::{Author, ChangeNo, Diff, Error, MemPath, Record, Store, Time, Txn, Undone};
use crate::text;

/// Returns what is undone, in words.
pub fn stage(store: &Store, txn: &mut Txn<'_>, undo: &Undo) -> anyhow::Result<String> {
    match undo {
        Undo::Change(change) => undo_change(txn, *change),
        Undo::Actor { actor, since } => undo_actor(store, txn, actor, *since),
    }
}

pub fn dry_run(store: &Store, author: &Author, undo: &Undo) -> anyhow::Result<(String, Diff)> {
    store.dry_run(author, |txn| Ok((stage(store, txn, undo)?, advice::explain_diff(txn.diff()?))))
}

fn undo_change(txn: &mut Txn<'_>, change: Option<ChangeNo>) -> anyhow::Result<String> {
    let Undone { change, skipped } = txn.undo(change)?;
    let mut summary =
        format!("change {}, by {}: {}", change.change, change.actor, change.summary());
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
    Ok(format!("{} by {actor} since {since_then}", text::count(count, "change")))
}
