//! Staging the files of an import.

use std::collections::HashSet;

use anyhow::anyhow;

use crate::protocol::Incoming;
use crate::store::{Body, Entry, MemPath, Txn, UNDO, View};
use crate::text;

pub fn import(
    txn: &mut Txn<'_>,
    files: &[(MemPath, Incoming)],
    overwrite: bool,
) -> anyhow::Result<String> {
    let (mut taken, mut count) = (Vec::new(), 0);
    for (path, incoming) in files {
        let mut entry = entry_of(txn, path, incoming)?;
        match txn.get(path) {
            Some(present) if present.body == entry.body => continue,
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

fn entry_of(txn: &mut Txn<'_>, path: &MemPath, incoming: &Incoming) -> anyhow::Result<Entry> {
    let now = txn.time();
    Ok(match incoming {
        Incoming::Folder => Entry::new(Body::Folder, now),
        Incoming::File { data, mode, modified } => Entry {
            mode: *mode,
            mtime: modified.unwrap_or(now),
            ..Entry::new(Body::File(txn.add_content(path, data.share()?)?), now)
        },
        Incoming::Link(data) => Entry::new(Body::Link(txn.add_content(path, data.share()?)?), now),
    })
}

/// Copies an agent's own notes. A second run adds nothing, also where a note has since been edited,
/// moved or deleted.
pub fn import_own_notes(
    txn: &mut Txn<'_>,
    files: &[(MemPath, Incoming)],
    tag: &str,
) -> anyhow::Result<String> {
    let names = HashSet::<_>::from_iter(files.iter().map(|(path, _)| path));
    let (mut count, mut remarks) = (0, String::new());
    for (path, incoming) in files.iter().filter(|it| !matches!(it.1, Incoming::Folder)) {
        let entry = entry_of(txn, path, incoming)?;
        // A file may stand where the note needs a folder.
        let taken = txn.file_above(path).unwrap_or_else(|| path.clone());
        for number in 0.. {
            let place = path.moved(&taken, &tagged(&taken, tag, number)?)?;
            if was_imported(txn, &place, entry)? {
                break;
            } else if txn.get(&place).is_none()
                && txn.file_above(&place).is_none()
                && (number == 0 || !names.contains(&place))
            {
                if number > 0 {
                    remarks += &format!(". {path} was taken, so that note is {place}");
                }
                txn.put(&place, entry)?;
                count += 1;
                break;
            }
        }
    }
    Ok(format!("Imported {}{remarks}", text::count(count, "file")))
}

/// Whether `path` has or had this text, unless an undo has taken the file away again.
fn was_imported(txn: &Txn<'_>, path: &MemPath, entry: Entry) -> anyhow::Result<bool> {
    if txn.get(path).is_some_and(|present| present.body == entry.body) {
        return Ok(true);
    }
    let (Some(content), history) = (entry.file(), txn.history()?) else { return Ok(false) };
    let is_undone = txn.get(path).is_none()
        && history.changes(path, 1)?.first().is_some_and(|last| last.command == UNDO);
    Ok(history.had(path, content)? && !is_undone)
}

/// `a.md`, then `a.claude.md`, then `a.claude-2.md`.
fn tagged(path: &MemPath, tag: &str, number: usize) -> anyhow::Result<MemPath> {
    let tag = match number {
        0 => return Ok(path.clone()),
        1 => tag.to_owned(),
        _ => format!("{tag}-{number}"),
    };
    let name = match path.name().rsplit_once('.') {
        Some((stem, extension)) if !stem.is_empty() => format!("{stem}.{tag}.{extension}"),
        _ => format!("{}.{tag}", path.name()),
    };
    Ok(path.parent().unwrap_or_else(MemPath::root).join_os(name.as_ref())?)
}
