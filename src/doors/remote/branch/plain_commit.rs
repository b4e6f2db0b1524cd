//! What one commit without lineages does to those of the branch.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;

use super::authorship::Authorship;
use super::files::{Reader, Source, Sources};
use super::layout::Role;
use super::{Agreement, Branch, Stored, format1};
use crate::doors::remote::lineage::trace::{LineHash, Text};
use crate::doors::remote::lineage::{Both, Credit, Lineage, Origin, PendingReview, Replica};
use crate::store::{Body, MemPath, fingerprint};

/// The same change to the same version is the same replica's, also in a commit that was amended or rebased.
fn replica_of(lineage: &Lineage, change: &impl Serialize) -> Replica {
    Replica(fingerprint(0, &(&lineage.clock, change)).into())
}

/// The commit that `branch.files` is at, while the memories are still as before it.
pub struct PlainCommit<'a, 'r> {
    pub branch: &'a mut Branch,
    pub reader: &'a mut Reader<'r>,
    pub authorship: Authorship,
    /// Of the memories that it makes.
    pub origin: Origin,
}

impl PlainCommit<'_, '_> {
    fn old_body(&self, path: &MemPath) -> Option<Body> {
        self.branch.at(path)?.sources.bodies().current
    }

    fn new_text(&self, path: &MemPath) -> Option<(Arc<Source>, bool)> {
        let file = self.branch.files.get(&self.reader.layout.text_name(path))?;
        let is_executable = matches!(file.role, Ok(Role::Text { is_executable: true, .. }));
        Some((file.sources.current.clone()?, is_executable))
    }

    /// Brings the memories at `paths` up to their files.
    pub fn take(mut self, mut paths: BTreeSet<MemPath>) -> anyhow::Result<()> {
        self.branch.has_replayed = true;
        self.follow_renames(&paths);
        let is_gone =
            |path: &&MemPath| self.old_body(path).is_some() && self.new_text(path).is_none();
        let mut kept = Vec::from_iter(paths.iter().filter(is_gone).cloned());
        // The machines of format 1 have taken any delete that left something.
        let is_format1_outsider = self.reader.layout.is_format1 && self.authorship.is_foreign;
        if !(is_format1_outsider && kept.len() == self.branch.count()) {
            // A file that is skipped has not been deleted.
            kept.retain(|path| {
                self.branch.files.get(&self.reader.layout.text_name(path)).is_some()
            });
        }
        for path in kept {
            paths.remove(&path);
            if let Some(id) = self.branch.at(&path).map(|stored| stored.lineage.id()) {
                self.branch.mark(id, Agreement::Damaged);
            }
        }
        paths.iter().try_for_each(|path| self.update(path))
    }

    fn credit(&self) -> Credit {
        Credit {
            actor: self.authorship.actor.clone(),
            host: self.authorship.host.clone(),
            person: None,
        }
    }

    fn pending(&self, earlier: Option<PendingReview>) -> Option<PendingReview> {
        let own = PendingReview {
            actors: vec![self.authorship.actor.clone()],
            since: self.authorship.time,
        };
        PendingReview::joined(earlier.into_iter().chain([own]))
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
            if let ([from], [to]) = (&from[..], &to[..]) {
                self.rename(from, to);
            }
        }
    }

    fn rename(&mut self, from: &MemPath, to: &MemPath) {
        let Some(mut stored) = self.branch.take(from) else { return };
        let (replica, old) = (replica_of(&stored.lineage, to), stored.clone());
        let lineage = Arc::make_mut(&mut stored.lineage);
        lineage.rename(replica, to);
        lineage.changed_by = self.credit();
        // As with an agent's rename, what is accepted stays under the old name until a review.
        if self.authorship.is_foreign
            && !self.reader.layout.is_format1
            && stored.sources.accepted.take().is_some()
        {
            lineage.edit_accepted(replica, &[], None);
            lineage.settle(true, self.pending(lineage.pending.clone()));
            let mut stays = Lineage {
                changed_by: self.credit(),
                written_by: self.credit(),
                ..Lineage::new(fingerprint(replica.0, from))
            };
            stays.rename(replica, from);
            stays.set_pin(replica, old.lineage.pin.value.clone());
            stays.traces.accepted =
                old.lineage.traces.accepted.rewritten(&mut || stays.tick(replica));
            stays.settle(true, self.pending(None));
            let sources = Both { current: None, accepted: old.sources.accepted };
            self.branch.insert(Stored { sources, ..Stored::new(stays) });
        }
        self.branch.insert(Stored {
            agreement: Agreement::Replayed,
            conflicts: Vec::new(),
            ..stored
        });
    }

    /// What an own commit of format 1 says of `path` besides its text: the pin, what waits, and the accepted text.
    fn facts(&self, path: &MemPath) -> Option<(bool, Option<PendingReview>, Option<Arc<Source>>)> {
        if self.authorship.is_foreign || !self.reader.layout.is_format1 {
            return None;
        }
        let file = self.branch.files.get(&format1::facts_name(self.reader.layout, path));
        Some(match file.map(|file| (&file.role, &file.sources)) {
            Some((Ok(Role::Facts(_, facts)), sources)) => {
                (facts.pinned, facts.pending(), sources.accepted.clone())
            }
            _ => (false, None, None),
        })
    }

    fn update(&mut self, path: &MemPath) -> anyhow::Result<()> {
        let (current, is_executable) = self.new_text(path).unzip();
        let old = self.branch.at(path).map(|stored| stored.sources.clone()).unwrap_or_default();
        // An outsider changes no pin, and accepts nothing.
        let (pinned, pending, accepted) = match self.facts(path) {
            Some((pinned, None, _)) => (Some(pinned), None, current.clone()),
            Some((pinned, pending, accepted)) => (Some(pinned), pending, accepted),
            None => {
                let earlier =
                    self.branch.at(path).and_then(|stored| stored.lineage.pending.clone());
                (None, self.pending(earlier), old.accepted.clone())
            }
        };
        let sources = Both { current, accepted };
        let Some(mut stored) = self.branch.take(path).or_else(|| self.newcomer(path, &sources))
        else {
            return Ok(());
        };
        let (lineage, [old_bodies, bodies]) =
            (Arc::make_mut(&mut stored.lineage), [old.bodies(), sources.bodies()]);
        let before = lineage.clock.clone();
        let (credit, replica) =
            (self.credit(), replica_of(lineage, &(bodies, is_executable, pinned)));
        lineage.rename(replica, path);
        lineage.set_executable(replica, is_executable.unwrap_or(lineage.executable.value));
        if let Some(pinned) = pinned {
            lineage.set_pin(replica, pinned.then(|| credit.clone()));
        }
        if old_bodies.current != bodies.current {
            let (line_hashes, text) = self.edit(&old.current, &sources.current)?;
            lineage.edit_current(replica, &line_hashes, text.as_ref());
            (lineage.modified, lineage.written_by) = (self.authorship.time, credit.clone());
            // Such a pin has vouched for the old text only.
            if pinned.is_none() && bodies.accepted.is_none() {
                lineage.set_pin(replica, None);
            }
        }
        if old_bodies.accepted != bodies.accepted {
            let (line_hashes, text) = self.edit(&old.accepted, &sources.accepted)?;
            lineage.edit_accepted(replica, &line_hashes, text.as_ref());
        }
        if old_bodies != bodies {
            lineage.settle(bodies.current != bodies.accepted, pending);
            lineage.origin =
                if before == Default::default() { self.origin } else { Origin::Written };
            lineage.publish();
        }
        if lineage.clock != before {
            lineage.changed_by = credit;
        }
        self.branch.insert(Stored { sources, agreement: Agreement::Replayed, ..stored });
        Ok(())
    }

    fn newcomer(&self, path: &MemPath, sources: &Sources) -> Option<Stored> {
        let bodies = Some(sources.bodies()).filter(|bodies| *bodies != Both::default())?;
        // The same text may have been added and deleted before.
        let mut ids = (0..).map(|attempt| fingerprint(attempt, &(path, bodies)));
        ids.find(|id| self.branch.versions_of(&Lineage::new(*id)).next().is_none())
            .map(|id| Stored::new(Lineage::new(id)))
    }

    /// The line hashes of the old text, and the new one. A delete needs neither, however large it is.
    fn edit(
        &mut self,
        old: &Option<Arc<Source>>,
        new: &Option<Arc<Source>>,
    ) -> anyhow::Result<(Vec<LineHash>, Option<Text>)> {
        let old = self.reader.text(old.as_deref().filter(|_| new.is_some()))?;
        Ok((
            old.map(|text| text.line_hashes()).unwrap_or_default(),
            self.reader.text(new.as_deref())?,
        ))
    }
}
