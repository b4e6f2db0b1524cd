//! git takes ignored files for expendable. A checkout of a commit that tracks the memories' folder
//! overwrites them, and the way back deletes them. This reverses both, from the history.

use std::collections::BTreeMap;

use crate::git::{Checkouts, Touched};
use crate::store::{
    self, Author, Body, ChangeNo, Content, Entry, MemPath, PUT_BACK, Store, Via, View,
};

/// Far more than checkouts can make of one memory before they are reversed.
const MAX_VERSIONS: usize = 100;

/// A path, with the entry that it has and the one that it should have.
pub struct Repair {
    path: MemPath,
    found: Option<Entry>,
    own: Option<Entry>,
}

/// What it takes to reverse what `checkouts` did after the change `since`.
pub fn repairs(
    store: &Store,
    checkouts: &Checkouts,
    since: ChangeNo,
) -> anyhow::Result<Vec<Repair>> {
    let mut touched = checkouts.touched()?;
    touched.retain(|_, file| file.deletions > 0);
    if touched.is_empty() {
        return Ok(Vec::new());
    }
    let blobs = Vec::from_iter(touched.values().flat_map(|file| file.written.iter().cloned()));
    let texts = checkouts.folder.read_objects(&blobs)?;
    let written = BTreeMap::from_iter(blobs.iter().zip(texts.iter().map(|it| fingerprint(it))));
    let (tree, since) = (store.tree(), since.max(store.floor()?));
    let mut repairs = Vec::new();
    for (name, file) in &touched {
        let Ok(path) = MemPath::from_relative(name) else { continue };
        let texts = Vec::from_iter(file.written.iter().filter_map(|it| written.get(it)).copied());
        let own = own_version(store, &path, since, file, &texts)?;
        repairs.push(Repair { found: tree.get(&path), own, path });
    }
    Ok(repairs)
}

/// Returns the change that it made.
pub fn put_back(store: &Store, repairs: &[Repair]) -> anyhow::Result<Option<ChangeNo>> {
    if repairs.is_empty() {
        return Ok(None);
    }
    let done = store.transact(&Author::user(Via::Folder), PUT_BACK, |txn| {
        for Repair { path, found, own } in repairs {
            let now = txn.get(path).map(|entry| entry.body);
            // Someone may have written there meanwhile.
            if now != found.map(|entry| entry.body) || now == own.map(|entry| entry.body) {
                continue;
            } else if now.is_some_and(|body| body != Body::Folder) {
                txn.remove(path)?;
            }
            if let Some(own) = own {
                txn.put_back(path, *own)?;
            }
        }
        txn.remove_emptied_folders();
        store::Result::Ok(())
    })?;
    store.sync()?;
    Ok(done.change)
}

/// The newest state of `path` that is not git's work.
fn own_version(
    store: &Store,
    path: &MemPath,
    since: ChangeNo,
    file: &Touched,
    texts: &[Content],
) -> store::Result<Option<Entry>> {
    let mut versions = store.history()?.changes(path, MAX_VERSIONS)?;
    versions.retain(|version| version.change > since);
    // git's last deletion is the newest version, or was reversed with that of the whole folder.
    // Any beyond git's number are the user's.
    let mut earlier_deletions = file.deletions - 1;
    for (age, version) in versions.iter().enumerate() {
        let entry = store.entry_as_of(path, version.change)?;
        let is_from_git = match entry.map(|entry| entry.content()) {
            _ if !matches!(version.via, Via::Mount | Via::Folder) => false,
            None if age == 0 => true,
            None if earlier_deletions > 0 => {
                earlier_deletions -= 1;
                true
            }
            None | Some(None) => false,
            Some(Some(content)) => {
                let text = store.contents.read_uncached(content);
                text.is_ok_and(|text| texts.contains(&fingerprint(&text)))
            }
        };
        if !is_from_git {
            return Ok(entry);
        }
    }
    store.entry_as_of(path, since)
}

/// Without line ends, since a checkout may convert them.
fn fingerprint(text: &[u8]) -> Content {
    Content::of(&Vec::from_iter(text.iter().copied().filter(|byte| *byte != b'\r')))
}
