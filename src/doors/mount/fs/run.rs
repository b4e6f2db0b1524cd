//! A run: the deletes that one process makes in a row. The kernel sends them one by one.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use super::{Error, Result};
use crate::doors::mount::intent::Intent;
use crate::process::Process;
use crate::store::{Author, ChangeNo, MemPath, Record, Step};

/// The pause that ends the run of a program, such as an editor, and of a command, such as `rm -i`.
const PROGRAM_PAUSE: Duration = Duration::from_secs(5);
const COMMAND_PAUSE: Duration = Duration::from_secs(60);
const MAX_RUNS: usize = 32;

pub struct DeleteRun {
    process: Option<Process>,
    author: Author,
    pub intent: Intent,
    active: Instant,
    /// What it has deleted and nobody has made again.
    deleted: HashSet<MemPath>,
    /// The records that no later one has folded, by the path that each deleted.
    unfolded: BTreeMap<MemPath, ChangeNo>,
    /// A delete of its was skipped, and the log says so.
    pub has_skipped: bool,
}

impl DeleteRun {
    pub fn new(process: Option<Process>, author: &Author, intent: Intent) -> Self {
        Self {
            process,
            author: author.clone(),
            intent,
            active: Instant::now(),
            deleted: HashSet::new(),
            unfolded: BTreeMap::new(),
            has_skipped: false,
        }
    }

    fn is_over(&self) -> bool {
        self.active.elapsed() > if self.intent.is_command { COMMAND_PAUSE } else { PROGRAM_PAUSE }
    }

    /// The earlier deletes that are one action with that of `path`: all those of a command, and of
    /// any other program those inside the folder.
    pub fn parts_of(&self, path: &MemPath) -> Vec<(MemPath, ChangeNo)> {
        let parts = match self.intent.is_command {
            true => self.unfolded.range::<MemPath, _>(..),
            false => self.unfolded.range(path.inside()),
        };
        parts.map(|(path, change)| (path.clone(), *change)).collect()
    }

    /// Notes a delete, which has folded `parts`.
    pub fn add(&mut self, path: &MemPath, change: ChangeNo, parts: &[MemPath]) {
        for part in parts {
            self.unfolded.remove(part);
        }
        self.unfolded.insert(path.clone(), change);
        self.deleted.insert(path.clone());
    }

    fn follow(&mut self, step: &Step) {
        if step.after.is_some() && self.deleted.remove(&step.path) {
            // The path is back. Folding its delete into a later change would put the two in the
            // wrong order in the history.
            self.unfolded.retain(|path, _| !self.intent.is_command && !step.path.is_within(path));
        }
    }
}

/// The one that was active last comes last.
#[derive(Default)]
pub struct DeleteRuns(Vec<DeleteRun>);

impl DeleteRuns {
    /// Makes the run of `process` the current one, if it has one, and returns its intent.
    pub fn resume(&mut self, process: Option<Process>) -> Option<Intent> {
        self.0.retain(|run| !run.is_over());
        let index = self.0.iter().position(|run| run.process == process)?;
        let run = DeleteRun { active: Instant::now(), ..self.0.remove(index) };
        Some(self.0.push_mut(run).intent)
    }

    /// Makes a new run the current one.
    pub fn begin(&mut self, run: DeleteRun) {
        if self.0.len() == MAX_RUNS {
            self.0.remove(0);
        }
        self.0.push(run);
    }

    /// The run of the delete that is being served.
    pub fn current(&mut self) -> Result<&mut DeleteRun> {
        self.0.last_mut().ok_or(Error::NotFound)
    }

    /// Takes note of a commit. `own` says that it came through this mount.
    pub fn follow(&mut self, record: &Record, own: bool) {
        // A program that makes a file is not just emptying a folder, so its run ends.
        let makes = own && record.steps.iter().any(|step| step.after.is_some() && step.relinks());
        let ends = |run: &DeleteRun| makes && run.author == record.author && !run.intent.is_command;
        self.0.retain(|run| !ends(run));
        for run in self.0.iter_mut().filter(|run| !run.is_over()) {
            record.steps.iter().for_each(|step| run.follow(step));
        }
    }
}
