//! A committed block has only a name, which its memory may since have lost, or left to another.

use std::collections::BTreeMap;

use super::incoming::Incoming;
use crate::doors::mirror::OtherMachines;
use crate::store::{MemPath, Result, Store, View, worded_lines};

/// Points each edit at the memory that its block shows, wherever that is now.
pub fn follow_renames(
    edits: &mut [Incoming],
    store: &Store,
    others: &dyn OtherMachines,
) -> Result<()> {
    let names = Vec::from_iter(edits.iter().flat_map(|edit| edit.base().keys()));
    if names.is_empty() {
        return Ok(());
    }
    // One question for all edits, since each one loads the remote's ledger.
    let mut holders = others.once_named(&names)?.into_iter();
    for edit in edits.iter_mut().filter(|edit| !edit.base().is_empty()) {
        let mut moves = BTreeMap::new();
        for ((name, text), holders) in edit.base().iter().zip(&mut holders) {
            moves.extend(likeliest(store, name, text, holders)?.map(|it| (name.clone(), it)));
        }
        edit.move_paths(moves);
    }
    Ok(())
}

/// The one of `holders` that has most of `text`, unless what is at `name` has as much.
fn likeliest(
    store: &Store,
    name: &MemPath,
    text: &[u8],
    holders: Vec<MemPath>,
) -> Result<Option<MemPath>> {
    let (tree, lines) = (store.tree(), worded_lines(text));
    let shared = |path: &MemPath| -> Result<usize> {
        let Some(content) = tree.memory(path).and_then(|it| it.file()) else { return Ok(0) };
        Ok(worded_lines(&store.contents.read(content)?).intersection(&lines).count())
    };
    let (mut best, mut most) = (None, shared(name)?);
    for holder in holders {
        let count = shared(&holder)?;
        if count > most {
            (best, most) = (Some(holder), count);
        }
    }
    Ok(best)
}
