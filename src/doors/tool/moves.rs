//! Renaming between the two stores. No transaction spans both, so the copy is made durable first.
//! A crash in between leaves the memory in both.

use anyhow::{bail, ensure};

use crate::doors::tool::Tool;
use crate::protocol::{Allowance, Command, Control, Data, Incoming};
use crate::store::{Author, Body, Bytes, ChangeNo, Entry, Error, Item, MemPath, Sides, View};

const MAX_BYTES: u64 = 256 << 20;
const BOTH: &str = "it was copied, but changed meanwhile, so it is now in both places";

fn checked_size(items: &[Item]) -> anyhow::Result<u64> {
    let bytes: u64 = items.iter().map(|item| item.body.size()).sum();
    ensure!(bytes <= MAX_BYTES, "it has over {} MiB; move it in parts", MAX_BYTES >> 20);
    Ok(bytes)
}

/// The other store would take a change that waits for the pinned text.
fn check_pins(items: &[Item], pending: &[(MemPath, Sides)]) -> anyhow::Result<()> {
    let is_pinned = |path: &MemPath| items.iter().any(|item| item.pinned && item.path == *path);
    match pending.iter().find(|(path, sides)| sides.accepted.is_some() && is_pinned(path)) {
        Some((path, _)) => {
            bail!("{path} is pinned, and a change to it waits; ask the user to review that first")
        }
        None => Ok(()),
    }
}

impl Tool {
    /// Moves the project's `from` to the personal `to`.
    pub fn move_out(
        &self,
        other: &mut Control,
        author: &Author,
        (from, to): (&MemPath, &MemPath),
    ) -> anyhow::Result<Option<ChangeNo>> {
        let items = self.store.accesses.list(&self.store.tree(), from);
        checked_size(&items)?;
        check_pins(&items, &self.store.tree().pending(from))?;
        let (mut files, mut pins) = (Vec::new(), Vec::new());
        for Item { path, body, mode, pinned, modified, .. } in &items {
            let path = path.moved(from, to)?;
            let read = |content| {
                let store = self.store.clone();
                Data::deferred(move || Ok(store.contents.read_uncached(content)?))
            };
            pins.extend(pinned.then(|| path.clone()));
            files.push((
                path,
                match *body {
                    Body::Folder => Incoming::Folder,
                    Body::File(content) => Incoming::File {
                        data: read(content),
                        mode: *mode,
                        modified: Some(*modified),
                    },
                    Body::Link(content) => Incoming::Link(read(content)),
                },
            ));
        }
        other.run(Command::MoveIn { actor: author.actor.clone(), files, pins })?;
        let done = self.store.transact(author, "rename", |txn| {
            let now = txn.walk(from).into_iter().filter(|(_, entry)| !entry.scratch);
            if !now
                .map(|(path, entry)| (path, entry.body))
                .eq(items.iter().map(|it| (it.path.clone(), it.body)))
            {
                bail!(BOTH);
            }
            Ok(txn.remove(from)?)
        })?;
        self.store.acknowledge()?;
        Ok(done.change)
    }

    /// Moves the personal `from`, which holds `items`, to the project's `to`.
    pub fn move_in(
        &self,
        other: &mut Control,
        author: &Author,
        items: Vec<Item>,
        (from, to): (&MemPath, &MemPath),
    ) -> anyhow::Result<Option<ChangeNo>> {
        let pending = other.pending(from.clone())?;
        check_pins(&items, &Vec::from_iter(pending.iter().map(|it| it.version())))?;
        let mut allowance = Allowance::default();
        allowance.grow(checked_size(&items)?)?;
        let mut read = |item: &Item| {
            item.body
                .content()
                .map(|it| other.read(&item.path, it, usize::MAX).map(Bytes::from))
                .transpose()
        };
        let texts = items.iter().map(&mut read).collect::<anyhow::Result<Vec<_>>>()?;
        let done = self.store.transact(author, "rename", |txn| {
            if txn.get(to).is_some() {
                return Err(Error::Exists(to.clone()));
            }
            for (Item { path, body, mode, pinned, .. }, text) in items.iter().zip(&texts) {
                let path = path.moved(from, to)?;
                if let Some(text) = text {
                    txn.add_content(&path, text.clone())?;
                }
                txn.put(&path, Entry { mode: *mode, ..Entry::new(*body, txn.time()) })?;
                if *pinned {
                    txn.move_pin_in(&path);
                }
            }
            Ok(())
        })?;
        drop((texts, allowance));
        self.store.acknowledge()?;
        let copied = items.into_iter().map(|item| (item.path, item.body)).collect();
        let outcome = other.run(Command::MoveOut { actor: author.actor.clone(), copied })?;
        ensure!(outcome.change.is_some(), BOTH);
        Ok(done.change)
    }
}
