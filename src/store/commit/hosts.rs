//! A store that several hosts share: taking in the changes of the others.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::Writer;
use super::health::Phase;
use crate::journal::Peers;
use crate::store::record::Erasure;
use crate::store::upkeep::snapshot;
use crate::store::{
    Author, Committed, Entry, Ino, MemPath, Origin, Record, Result, Step, Store, Time, Tree, View,
};

/// If this many records of other hosts come within this time, one of them is in a burst.
const BURST: (u64, Duration) = (3, Duration::from_millis(4));
/// In milliseconds. It varies, so that the hosts do not all come back at once.
const GIVE_WAY: Range<u64> = 60..120;

impl Store {
    /// Nobody joins the thread: it may be waiting for the network when the store closes.
    pub(in crate::store) fn start_following(self: &Arc<Self>) {
        let Some(peers) = self.journal.peers() else { return };
        *self.health.fault.lock() = peers.probe().err();
        let store = self.clone();
        thread::spawn(move || store.journal.peers().map(|peers| store.follow(peers)));
    }

    fn follow(&self, peers: &dyn Peers) {
        while peers.wait() {
            let mut writer = self.writer();
            if self.health.phase() != Phase::Open {
                return;
            } else if peers.has_news()
                && let Err(error) = writer.apply_theirs()
                && self.check_reachable().is_ok()
            {
                log::error!("another host's change cannot be read: {}", error.kind());
            }
            drop(writer);
            self.subscribers.settle();
        }
    }

    /// Keeps the tree as it is now, whatever other hosts do.
    pub fn stop_following(&self) {
        let _writer = self.writer();
        self.health.advance(Phase::Detached);
    }

    pub fn is_shared(&self) -> bool {
        self.journal.peers().is_some()
    }

    pub(in crate::store) fn check_reachable(&self) -> Result<()> {
        Ok(self.journal.peers().and_then(Peers::fault).map_or(Ok(()), Err)?)
    }
}

impl Writer<'_> {
    /// Brings the tree up to the newest change of any host, and says whether that moved it.
    pub(in crate::store) fn pull(&mut self) -> Result<bool> {
        let head = self.store.tree().head();
        self.store.check_reachable()?;
        self.apply_theirs().map(|()| self.store.tree().head() != head)
    }

    /// For a host whose burst of writes was interrupted. If another is in a burst too, that goes on
    /// for a while: a write costs one round trip in a row of them, and four when hosts alternate.
    pub(super) fn give_way(&mut self) {
        let (head, (records, span)) = (self.store.tree().head(), BURST);
        thread::sleep(span);
        // The turn that follows meets the same failure, and reports it.
        if self.pull().is_ok() && self.store.tree().head().0 >= head.0 + records {
            thread::sleep(Duration::from_millis(fastrand::u64(GIVE_WAY)));
        }
    }

    /// Holds the other hosts off, and catches up with them.
    pub(in crate::store) fn take_turn(&mut self) -> Result<()> {
        self.end_turn();
        self.store.check_reachable()?;
        if let Some(peers) = self.store.journal.peers() {
            peers.take_turn()?;
        }
        self.has_turn = true;
        self.pull().map(drop)
    }

    pub(in crate::store) fn end_turn(&mut self) {
        if std::mem::take(&mut self.has_turn)
            && let Some(peers) = self.store.journal.peers()
        {
            peers.end_turn();
        }
    }

    fn apply_theirs(&mut self) -> Result<()> {
        let store = self.store;
        // What arrived before a pull failed is whole, and is applied too.
        let pulled = store.journal.peers().map_or(Ok(()), Peers::pull);
        if store.tree().head() < store.typed_journal.oldest_start()? {
            let snapshot = snapshot::load(&store.typed_journal)?;
            let mut committed = self.applied(difference(&store.tree(), &snapshot));
            let tree = Arc::make_mut(&mut committed.tree);
            (tree.orphaned_pins, tree.review_states) =
                (snapshot.orphaned_pins, snapshot.review_states);
            self.publish(&committed);
        }
        store.typed_journal.scan(store.tree().head(), |record| {
            self.publish(&self.applied(record));
            Ok(())
        })?;
        Ok(pulled?)
    }

    fn applied(&self, mut record: Record) -> Committed {
        let mut tree = self.store.tree();
        translate_inodes(&tree, &mut record.steps);
        Arc::make_mut(&mut tree).apply(&record);
        Committed { record: Arc::new(record), tree, origin: Origin::OtherHost }
    }
}

/// The changes from `old` to `new` as one, for a host that was away while they were pruned or
/// written anew.
fn difference(old: &Tree, new: &Tree) -> Record {
    let mut sides: BTreeMap<MemPath, [Option<Entry>; 2]> = BTreeMap::new();
    for (side, tree) in [old, new].into_iter().enumerate() {
        for (path, entry) in tree.walk(&MemPath::root()) {
            sides.entry(path).or_default()[side] = Some(entry);
        }
    }
    let steps = sides.into_iter().filter(|(_, [before, after])| before != after);
    Record {
        change: new.head(),
        time: Time::now(),
        author: Author::memmount(),
        host: None,
        command: "catch up".into(),
        folds: Vec::new(),
        conflicts: Vec::new(),
        erases: Some(Erasure::Prune),
        steps: steps
            .map(|(path, [before, after])| Step { path, before, after, from: None })
            .collect(),
        reused: None,
        reviews: Vec::new(),
        rejections: Default::default(),
    }
}

/// Puts another host's steps in terms of this host's inodes. A file that was written in place over
/// there gets a new inode here, where the kernel has cached its old bytes.
fn translate_inodes(tree: &Tree, steps: &mut [Step]) {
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
