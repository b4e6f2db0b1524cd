//! Saves that write under a temporary name, and rename that.
//!
//! Such a file is a memory like any other, so that one which stays is safe. The rename folds its
//! records into the save, which takes the name out of the history and the log.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::{ChangeNo, Commit, MemPath, Step, Time, Txn};

/// How long a save may take, if its temporary name does not tell which file it is for.
const NAMELESS_SPAN: Duration = Duration::from_secs(60);

/// The files that programs have made under temporary names, and nobody else has touched.
#[derive(Default)]
pub(super) struct Temporaries(HashMap<MemPath, Temporary>);

struct Temporary {
    created: Time,
    records: BTreeSet<ChangeNo>,
}

impl Temporaries {
    pub fn committed(&mut self, Commit { change, record }: &Commit) {
        // A record is folded only once, and the plain files can put several saves into one.
        for Temporary { records, .. } in self.0.values_mut().filter(|_| !record.folds.is_empty()) {
            if record.folds.iter().filter(|earlier| records.remove(earlier)).count() > 0 {
                records.insert(*change);
            }
        }
        for step in &record.steps {
            let is_file = step.after.is_some_and(|it| it.is_memory() && !it.pinned);
            if !is_file || !record.author.via.is_by_file() || step.from.is_some() {
                self.0.remove(&step.path);
            } else if let Some(temporary) = self.0.get_mut(&step.path) {
                temporary.records.insert(*change);
            } else if step.before.is_none() && step.path.looks_temporary() {
                let temporary = Temporary { created: record.time, records: [*change].into() };
                self.0.insert(step.path.clone(), temporary);
            }
        }
    }
}

/// Such as `a.md.tmp.4711` or `.a.md.Xy12Zq` for `a.md`.
fn is_named_after(temporary: &MemPath, target: &MemPath) -> bool {
    let name = temporary.name();
    let names = [name, name.strip_prefix('.').unwrap_or(name)];
    names.iter().any(|it| it.strip_prefix(target.name()).is_some_and(|it| it.starts_with('.')))
}

impl Txn<'_> {
    /// Folds the records of each temporary file that this transaction gives its real name.
    pub(super) fn fold_temporaries(&mut self) {
        let (temporaries, steps) = (self.store.temporaries.lock(), &self.staged.steps);
        for gone in steps.values().filter(|step| step.after.is_none()) {
            let Some(temporary) = temporaries.0.get(&gone.path) else { continue };
            let is_young = temporary.created > Time::ago(NAMELESS_SPAN);
            // On the plain files, a rename over a file shows only as a delete and an edit.
            let takes_over = |step: &Step| {
                let Some(after) = step.after.filter(|entry| entry.is_memory()) else {
                    return false;
                };
                let same_text = gone.before.is_some_and(|before| before.body == after.body);
                let is_for = is_named_after(&gone.path, &step.path);
                match &step.from {
                    // What moves with its folder keeps its name.
                    Some(from) if *from != gone.path || from.name() == step.path.name() => false,
                    _ => is_for || (is_young && same_text && !step.path.looks_temporary()),
                }
            };
            if steps.values().any(takes_over) {
                self.staged.folds.extend(&temporary.records);
            }
        }
    }
}
