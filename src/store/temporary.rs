//! Saves that write under a temporary name, and rename that.
//!
//! Such a file is a memory like any other, so that one which stays is safe. The rename folds its
//! records into the save, which takes the name out of the history and the log.

use std::collections::BTreeMap;
use std::time::Duration;

use imbl::{OrdMap, OrdSet};

use super::{ChangeNo, MemPath, Record, Step, Time};
use crate::text::programs;

/// How long a save may take, if its temporary name does not tell which file it is for.
const NAMELESS_SPAN: Duration = Duration::from_secs(60);

/// The files that programs have made under temporary names, and nobody else has touched.
#[derive(Clone, Default)]
pub(super) struct Temporaries(OrdMap<MemPath, Temporary>);

#[derive(Clone)]
struct Temporary {
    created: Time,
    records: OrdSet<ChangeNo>,
}

impl Temporaries {
    pub fn apply(&mut self, record: &Record) {
        let change = record.change;
        // A record is folded only once, and the plain files can put several saves into one.
        if !record.folds.is_empty() {
            for (path, mut temporary) in self.0.clone() {
                if record.folds.iter().filter_map(|it| temporary.records.remove(it)).count() > 0 {
                    temporary.records.insert(change);
                    self.0.insert(path, temporary);
                }
            }
        }
        for step in &record.steps {
            let is_file = step.after.is_some_and(|it| it.is_memory() && !it.pinned);
            if !is_file || !record.author.via.is_by_file() || step.from.is_some() {
                self.0.remove(&step.path);
            } else if let Some(temporary) = self.0.get_mut(&step.path) {
                temporary.records.insert(change);
            } else if step.before.is_none() && step.path.looks_temporary() {
                let temporary = Temporary { created: record.time, records: OrdSet::unit(change) };
                self.0.insert(step.path.clone(), temporary);
            }
        }
    }

    /// The records of each temporary file that these steps give its real name.
    pub fn folded_by(&self, steps: &BTreeMap<MemPath, Step>) -> Vec<ChangeNo> {
        let mut folded = Vec::new();
        for gone in steps.values().filter(|step| step.after.is_none()) {
            let Some(temporary) = self.0.get(&gone.path) else { continue };
            let is_young = temporary.created > Time::ago(NAMELESS_SPAN);
            // On the plain files, a rename over a file shows only as a delete and an edit.
            let takes_over = |step: &Step| {
                let Some(after) = step.after.filter(|entry| entry.is_memory()) else {
                    return false;
                };
                let same_text = gone.before.is_some_and(|before| before.body == after.body);
                let is_for = programs::is_named_after(gone.path.name(), step.path.name());
                match &step.from {
                    // What moves with its folder keeps its name.
                    Some(from) if *from != gone.path || from.name() == step.path.name() => false,
                    _ => is_for || (is_young && same_text && !step.path.looks_temporary()),
                }
            };
            if steps.values().any(takes_over) {
                folded.extend(&temporary.records);
            }
        }
        folded
    }
}
