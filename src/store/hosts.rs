//! A store that several hosts share: taking in the changes of the others.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::thread;

use super::record::Erasure;
use super::{
    Author, Commit, Entry, Ino, MemPath, Record, Result, Step, Store, Time, Tree, Via, View,
};
use crate::journal::{self, Peers};

/// Other hosts wait until this is dropped, or a change is appended.
pub(super) struct Turn<'a>(Option<&'a dyn Peers>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.inspect(|peers| peers.end_turn());
    }
}

impl Store {
    /// Nobody joins the thread: it may be waiting for the network when the store closes.
    pub(super) fn start_following(self: &Arc<Self>) {
        self.writer.lock().fault = self.probe_peers().err();
        let store = self.clone();
        let follow = move || {
            while store.journal.peers().is_some_and(Peers::wait) {
                let writer = store.writer.lock();
                if writer.aloof {
                    return;
                } else if let Err(error) = store.apply_theirs()
                    && store.check_reachable().is_ok()
                {
                    log::error!("another host's change cannot be read: {}", error.kind());
                }
                drop(writer);
                store.subscribers().iter().for_each(|subscriber| subscriber.settle());
            }
        };
        self.journal.peers().map(|_| thread::spawn(follow));
    }

    /// Keeps the tree as it is now, whatever other hosts do.
    pub fn stop_following(&self) {
        self.writer.lock().aloof = true;
    }

    pub fn is_shared(&self) -> bool {
        self.journal.peers().is_some()
    }

    pub(super) fn probe_peers(&self) -> journal::Result<()> {
        self.journal.peers().map_or(Ok(()), Peers::probe)
    }

    pub(super) fn check_reachable(&self) -> Result<()> {
        Ok(self.journal.peers().and_then(Peers::fault).map_or(Ok(()), Err)?)
    }

    /// Brings the tree up to the newest change of any host, and says whether that moved it.
    /// Call with the writer locked.
    pub(super) fn pull(&self) -> Result<bool> {
        let head = self.tree().head();
        self.check_reachable()?;
        self.apply_theirs().map(|()| self.tree().head() != head)
    }

    /// Like [`Store::pull`], after another host got in first.
    pub(super) fn take_turn(&self) -> Result<Turn<'_>> {
        let turn = Turn(self.journal.peers());
        turn.0.map(Peers::take_turn).transpose()?;
        self.pull().map(|_| turn)
    }

    fn apply_theirs(&self) -> Result<()> {
        // What arrived before a pull failed is whole, and is applied too.
        let pulled = self.journal.peers().map_or(Ok(()), Peers::pull);
        let head = self.tree().head();
        if head < self.floor()? {
            let snapshot = self.snapshot()?;
            let leap = leap(&self.tree(), &snapshot);
            self.publish_theirs(leap);
            self.tree.write().waiting_pins = snapshot.waiting_pins;
        }
        let head = self.tree().head();
        self.scan(head, |commit| {
            self.publish_theirs(commit);
            Ok(())
        })?;
        Ok(pulled?)
    }

    fn publish_theirs(&self, mut commit: Commit) {
        adopt(&self.tree(), &mut commit.record.steps);
        self.publish(commit, None);
    }
}

/// The changes from `old` to `new` as one, for a host that was away while they were pruned.
fn leap(old: &Tree, new: &Tree) -> Commit {
    let mut sides: BTreeMap<MemPath, [Option<Entry>; 2]> = BTreeMap::new();
    for (side, tree) in [old, new].into_iter().enumerate() {
        for (path, entry) in tree.walk(&MemPath::root()) {
            sides.entry(path).or_default()[side] = Some(entry);
        }
    }
    let steps = sides.into_iter().filter(|(_, [before, after])| before != after);
    let record = Record {
        time: Time::now(),
        author: Author::new("memmount", Via::Cli),
        host: None,
        command: "catch up".into(),
        folds: Vec::new(),
        conflicts: Vec::new(),
        erases: Some(Erasure::Prune),
        steps: steps
            .map(|(path, [before, after])| Step { path, before, after, from: None })
            .collect(),
    };
    Commit { change: new.head(), record }
}

/// Puts another host's steps in terms of this host's inodes. A file that was written in place over
/// there gets a new inode here, where the kernel has cached its old bytes.
fn adopt(tree: &Tree, steps: &mut [Step]) {
    let mut own: HashMap<Ino, Entry> = HashMap::new();
    for step in &mut *steps {
        let theirs = std::mem::replace(&mut step.before, tree.get(&step.path));
        own.extend(theirs.map(|entry| entry.ino).zip(step.before));
    }
    for after in steps.iter_mut().filter_map(|step| step.after.as_mut()) {
        if let Some(own) = own.get(&after.ino) {
            after.ino = if own.body == after.body { own.ino } else { Ino::fresh() };
        }
    }
}
