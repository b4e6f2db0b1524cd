//! Following the paths of a change through the renames since.

use std::collections::{BTreeSet, HashMap};

use crate::store::history::index::Topic;
use crate::store::{ChangeNo, History, MemPath, Result, Step, step_at};

/// Where the paths of a change are now, as far as they have moved.
pub struct CurrentNames(HashMap<MemPath, MemPath>);

impl CurrentNames {
    pub fn of(&self, path: &MemPath) -> MemPath {
        self.0.get(path).unwrap_or(path).clone()
    }

    /// The name `path` in today's folder, whatever became of the file that had it.
    pub fn slot(&self, path: &MemPath) -> Result<MemPath> {
        let renamed = path.ancestors().skip(1).find_map(|it| Some((self.0.get(&it)?, it)));
        renamed.map_or(Ok(path.clone()), |(now, then)| Ok(path.moved(&then, now)?))
    }
}

impl History<'_> {
    pub(super) fn current_names(&self, steps: &[Step], since: ChangeNo) -> Result<CurrentNames> {
        let gone =
            |path: &MemPath| step_at(steps, path.relative()).is_some_and(|it| it.after.is_none());
        let paths = steps.iter().flat_map(|step| step.path.ancestors()).filter(|path| !gone(path));
        // From today's name to the name at the time.
        let mut names: HashMap<MemPath, MemPath> = paths.map(|path| (path.clone(), path)).collect();
        let next_rename = |path: &MemPath, after: ChangeNo| -> Result<Option<ChangeNo>> {
            Ok(self.find(&Topic::RenamedAway(path))?.into_iter().find(|record| *record > after))
        };
        let firsts = names.keys().filter_map(|path| next_rename(path, since).transpose());
        let mut to_visit = firsts.collect::<Result<BTreeSet<ChangeNo>>>()?;
        while let Some(number) = to_visit.pop_first() {
            let later = self.typed_journal.record(number)?.steps;
            let follow = |step: Step| Some((step.path, names.remove(&step.from?)?));
            for (now, then) in Vec::from_iter(later.into_iter().filter_map(follow)) {
                to_visit.extend(next_rename(&now, number)?);
                names.insert(now, then);
            }
        }
        let moved = names.into_iter().filter(|(now, then)| now != then);
        Ok(CurrentNames(moved.map(|(now, then)| (then, now)).collect()))
    }
}
