//! Staging the files of an import.

use anyhow::anyhow;

use crate::protocol::Incoming;
use crate::store::{Body, Entry, MemPath, Txn, View};
use crate::text;

pub fn import(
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
