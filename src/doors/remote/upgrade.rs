//! The first ledger of a store that has synced in branch format 1.

use super::branch::Branch;
use super::branch::files::Reader;
use super::branch::layout::Layout;
use super::branch::survey::Survey;
use super::ledger::Row;
use super::ledger::recent::RecentChanges;
use super::lineage::Origin;
use super::round::Round;
use crate::keys::SharedKey;
use crate::store::Body;

impl Round<'_> {
    /// It is the replay of the commit that the store had reached, and so shares its ids with that of
    /// the branch. What was changed here since then follows as any edit does.
    pub fn start_ledger_from_format1(&mut self, tip: Option<&str>) -> anyhow::Result<()> {
        let (git, progress) = (self.git, &mut self.state.progress);
        if self.ledger.state.seen.is_some()
            || (progress.tip.is_none() && progress.unconfirmed.is_empty())
        {
            return Ok(());
        }
        if tip.is_some() {
            git.deepen(None)?;
        }
        let is_on_branch = |commit: &str| match tip {
            Some(tip) if git.has(commit) => git.is_ancestor(commit, tip),
            _ => Ok(false),
        };
        let mut reached =
            progress.tip.clone().filter(|it| git.has(it)).map(|it| (it, progress.sent));
        for (commit, sent) in &progress.unconfirmed {
            if is_on_branch(commit)? {
                reached = Some((commit.clone(), *sent));
            }
        }
        let Some((commit, sent)) = reached else { return Ok(()) };
        // A branch that was made anew has other ids for the same memories.
        let is_copy = tip.is_some() && !is_on_branch(&commit)?;
        let layout =
            Layout { cipher: progress.key.as_ref().map(SharedKey::cipher), is_format1: true };
        let reader = &mut Reader::new(git, &layout);
        let survey = Survey { tip: commit, own: None, manifest: None, is_format1: true };
        for stored in survey.read(reader, Branch::default())?.memories.values() {
            let memory = stored.memory(reader)?;
            let mut row = Row::new(memory.lineage, &memory.texts);
            if is_copy {
                (row.lineage.origin, row.copy) =
                    (Origin::Copied, row.bodies.current.and_then(Body::content));
            }
            self.ledger.insert(row);
        }
        // Such a branch has also forgotten its deletes, which only the history still has.
        let mut recent = RecentChanges::default();
        self.store.scan(self.store.floor()?, |record| {
            if record.change <= sent {
                recent.add(&record, false);
            }
            Ok(())
        })?;
        self.ledger.bury_deleted(self.store, &recent);
        self.ledger.state.seen = Some(sent);
        progress.unconfirmed.clear();
        Ok(self.ledger.save(self.store)?)
    }
}
