//! Giving lineages to the commits that have none: those from a plain clone, and all of format 1.
//! Each commit is a replica, so every machine gets the same result without a word between them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::authorship::Authorship;
use super::branch::{Agreement, Branch, Stored};
use super::files::{Reader, Source, Sources};
use super::format1;
use super::layout::{Role, is_own};
use super::lineage::{Both, Lineage, Origin, Replica, Signature, Waiting};
use super::trace::{Print, Text};
use crate::git::bare::ObjectId;
use crate::store::{Body, MemPath, fingerprint, is_mass_delete};

/// Moves `branch` along `commits`, which follow each other from where it is.
pub fn replay(
    branch: &mut Branch,
    reader: &mut Reader<'_>,
    commits: &[ObjectId],
) -> anyhow::Result<()> {
    let changes = reader.git.changes_along(branch.files.commit.as_deref(), commits)?;
    for (commit, changes) in commits.iter().zip(changes) {
        let (is_first, layout) = (branch.files.commit.is_none(), reader.layout);
        let own_files = BTreeSet::from_iter(
            changes.iter().filter(|it| is_own(&it.name)).map(|it| it.name.clone()),
        );
        // Only memmount's own commits speak for a lineage.
        for (id, stored) in
            branch.memories.iter_mut().take_while(|_| !own_files.is_empty() && !layout.is_format1)
        {
            if own_files.contains(layout.piece_name(*id).as_bytes()) {
                stored.agreement = stored.agreement.max(Agreement::Replayed);
            }
        }
        let paths = reader.apply(&mut branch.files, commit, changes)?;
        let (authorship, origin) =
            (reader.authorship(commit)?, [Origin::Written, Origin::Found][usize::from(is_first)]);
        Commit::new(branch, reader, authorship, origin).take(paths)?;
    }
    Ok(())
}

/// For texts beside the pieces that none of those covers, as after a rewrite of the history.
pub fn take_strays(
    branch: &mut Branch,
    reader: &mut Reader<'_>,
    paths: BTreeSet<MemPath>,
) -> anyhow::Result<()> {
    let Some(commit) = branch.files.commit.as_deref().filter(|_| !paths.is_empty()) else {
        return Ok(());
    };
    let authorship =
        Authorship { time: reader.authorship(commit)?.time, ..Authorship::outsider("git") };
    Commit::new(branch, reader, authorship, Origin::Found).take(paths)
}

/// The commit that `branch.files` is at, while the memories are still as before it.
struct Commit<'a, 'r> {
    branch: &'a mut Branch,
    reader: &'a mut Reader<'r>,
    authorship: Authorship,
    replica: Replica,
    /// Of the memories that it makes.
    origin: Origin,
}

impl<'a, 'r> Commit<'a, 'r> {
    fn new(
        branch: &'a mut Branch,
        reader: &'a mut Reader<'r>,
        authorship: Authorship,
        origin: Origin,
    ) -> Self {
        let replica = Replica(fingerprint(0, &branch.files.commit).into());
        Self { branch, reader, authorship, replica, origin }
    }

    fn old_body(&self, path: &MemPath) -> Option<Body> {
        self.branch.at(path)?.sources.bodies().current
    }

    fn new_text(&self, path: &MemPath) -> Option<(Arc<Source>, bool)> {
        let file = self.branch.files.get(&self.reader.layout.text_name(path))?;
        let is_executable = matches!(file.role, Ok(Role::Text { is_executable: true, .. }));
        Some((file.sources.current.clone()?, is_executable))
    }

    fn take(mut self, mut paths: BTreeSet<MemPath>) -> anyhow::Result<()> {
        self.follow_renames(&paths);
        let is_gone =
            |path: &&MemPath| self.old_body(path).is_some() && self.new_text(path).is_none();
        let mut gone = Vec::from_iter(paths.iter().filter(is_gone).cloned());
        if !self.is_too_many(gone.len()) {
            // A file that is skipped has not been deleted.
            gone.retain(|path| {
                self.branch.files.get(&self.reader.layout.text_name(path)).is_some()
            });
        }
        for path in gone {
            paths.remove(&path);
            let stored =
                self.branch.take(&path).map(|it| Stored { agreement: Agreement::Damaged, ..it });
            stored.into_iter().for_each(|stored| self.branch.insert(stored));
        }
        paths.iter().try_for_each(|path| self.update(path))
    }

    fn is_too_many(&self, deleted: usize) -> bool {
        if deleted == 0 || !self.authorship.is_foreign {
            return false;
        }
        let left = self.branch.count() - deleted;
        // The machines of format 1 have taken any delete that left something.
        if self.reader.layout.is_format1 { left == 0 } else { is_mass_delete(deleted, left) }
    }

    /// Only a text that is gone in one place and new in one other, byte for byte, was renamed.
    fn follow_renames(&mut self, paths: &BTreeSet<MemPath>) {
        let mut ends = HashMap::<Body, [Vec<&MemPath>; 2]>::new();
        for path in paths {
            match (self.old_body(path), self.new_text(path)) {
                (Some(old), None) => ends.entry(old).or_default()[0].push(path),
                (None, Some((new, _))) if self.branch.at(path).is_none() => {
                    ends.entry(new.body).or_default()[1].push(path);
                }
                _ => {}
            }
        }
        for [from, to] in ends.into_values() {
            if let ([from], [to]) = (&from[..], &to[..])
                && let Some(mut stored) = self.branch.take(from)
            {
                Arc::make_mut(&mut stored.lineage).rename(self.replica, to);
                self.branch.insert(Stored {
                    agreement: Agreement::Replayed,
                    conflicts: Vec::new(),
                    ..stored
                });
            }
        }
    }

    /// What an own commit of format 1 says of `path` besides its text: the pin, what waits, and the accepted text.
    fn facts(&self, path: &MemPath) -> Option<(bool, Option<Waiting>, Option<Arc<Source>>)> {
        if self.authorship.is_foreign || !self.reader.layout.is_format1 {
            return None;
        }
        let file = self.branch.files.get(&format1::facts_name(self.reader.layout, path));
        Some(match file.map(|file| (&file.role, &file.sources)) {
            Some((Ok(Role::Facts(_, facts)), sources)) => {
                (facts.pinned, facts.waiting(), sources.accepted.clone())
            }
            _ => (false, None, None),
        })
    }

    fn update(&mut self, path: &MemPath) -> anyhow::Result<()> {
        let (current, is_executable) = self.new_text(path).unzip();
        let Authorship { actor, host, time, .. } = self.authorship.clone();
        let old = self.branch.at(path).map(|stored| stored.sources.clone()).unwrap_or_default();
        // An outsider changes no pin, and accepts nothing.
        let (pinned, waiting, accepted) = match self.facts(path) {
            Some((pinned, None, _)) => (Some(pinned), None, current.clone()),
            Some((pinned, waiting, accepted)) => (Some(pinned), waiting, accepted),
            None => {
                let earlier =
                    self.branch.at(path).and_then(|stored| stored.lineage.waiting.clone());
                let own = Waiting { actors: vec![actor.clone()], since: time };
                (None, Waiting::joined(earlier.into_iter().chain([own])), old.accepted.clone())
            }
        };
        let (sources, replica) = (Both { current, accepted }, self.replica);
        let Some(mut stored) = self.branch.take(path).or_else(|| self.newcomer(path, &sources))
        else {
            return Ok(());
        };
        let (lineage, [old_bodies, bodies]) =
            (Arc::make_mut(&mut stored.lineage), [old.bodies(), sources.bodies()]);
        let before = lineage.clock.clone();
        let signature = Signature { actor, host, person: None };
        lineage.rename(replica, path);
        is_executable.inspect(|it| lineage.set_executable(replica, *it));
        pinned.inspect(|it| lineage.set_pin(replica, it.then(|| signature.clone())));
        if old_bodies.current != bodies.current {
            let (prints, text) = self.edit(&old.current, &sources.current)?;
            lineage.edit_current(replica, &prints, text.as_ref());
            (lineage.modified, lineage.writer) = (time, signature.clone());
            // Such a pin has vouched for the old text only.
            if pinned.is_none() && bodies.accepted.is_none() {
                lineage.set_pin(replica, None);
            }
        }
        if old_bodies.accepted != bodies.accepted {
            let (prints, text) = self.edit(&old.accepted, &sources.accepted)?;
            lineage.edit_accepted(replica, &prints, text.as_ref());
        }
        if old_bodies != bodies {
            lineage.settle(bodies.current != bodies.accepted, waiting);
            lineage.origin =
                if before == Default::default() { self.origin } else { Origin::Written };
            lineage.publish();
        }
        if lineage.clock != before {
            lineage.signature = signature;
        }
        self.branch.insert(Stored { sources, agreement: Agreement::Replayed, ..stored });
        Ok(())
    }

    fn newcomer(&self, path: &MemPath, sources: &Sources) -> Option<Stored> {
        (sources.bodies() != Both::default()).then(|| Stored {
            lineage: Arc::new(Lineage::new(fingerprint(self.replica.0, &path.relative()))),
            sources: Sources::default(),
            conflicts: Vec::new(),
            agreement: Agreement::Replayed,
        })
    }

    /// The prints of the old text, and the new one. A delete needs neither, however large it is.
    fn edit(
        &mut self,
        old: &Option<Arc<Source>>,
        new: &Option<Arc<Source>>,
    ) -> anyhow::Result<(Vec<Print>, Option<Text>)> {
        let old = self.reader.text(old.as_deref().filter(|_| new.is_some()))?;
        Ok((old.map(|text| text.prints()).unwrap_or_default(), self.reader.text(new.as_deref())?))
    }
}
