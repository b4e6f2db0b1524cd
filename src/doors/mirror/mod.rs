//! The door that keeps one section of a file, such as AGENTS.md, equal to the memories, both ways.
//!
//! People, agents, formatters and git all rewrite that file. `parse`, `decide`, `budget` and
//! `render` are pure; `round` joins them to the store and the disk, on the one thread here. In a
//! repository, `git` decides what a change of the file means.

mod advice;
mod budget;
mod claim;
mod conflict;
mod decide;
mod escape;
mod expiry;
mod file;
mod git;
mod inbound;
mod likely_base;
mod line;
mod links;
mod options;
mod parse;
mod quoted;
mod render;
mod renders;
mod report;
mod round;
mod staging;
#[cfg(test)]
mod tests;
mod view;
mod watch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::bail;
use parking_lot::Mutex;

use crate::os::alarm::Alarm;
use crate::store::{
    Author, Committed, Content, Event, MemPath, Review, SecretText, Step, Store, Subscriber, Via,
};
pub use git::driver::prepare_merge;
pub use options::Options;
pub use report::Report;
use round::{Outcome, Rounds};
pub use staging::sweep;

/// The smallest budget that the section's own lines fit in.
pub const MIN_BUDGET: u64 = 300;
/// A burst is over after this much quiet, or after `MAX_DELAY`.
const QUIET: Duration = Duration::from_millis(50);
const MAX_DELAY: Duration = Duration::from_secs(1);
/// Under steady writes, a large mirror takes at most about this share of the time.
const REST_PER_WORK: u32 = 10;
/// How long `sync` waits for someone else's save, and when `status` starts to tell of one.
const TIMEOUT: Duration = Duration::from_millis(2500);
const RETRY_DELAY: Duration = Duration::from_secs(5);

/// What the mirror asks about the other machines, before it takes a hand edit from a commit.
pub trait OtherMachines: Send + Sync {
    /// Waits, for a while at most, until the store has what they have done.
    fn catch_up(&self);
    /// For each of `names`, where the memories are now that have had it on any of them.
    fn once_named(&self, names: &[&MemPath]) -> crate::store::Result<Vec<Vec<MemPath>>>;
}

#[derive(Default)]
struct Waker {
    alarm: Alarm,
    woken: Mutex<Option<Instant>>,
}

impl Waker {
    fn wake(&self) {
        *self.woken.lock() = Some(Instant::now());
        self.alarm.set(QUIET);
    }
}

pub struct Mirror {
    path: PathBuf,
    review: Review,
    store: Arc<Store>,
    /// Taken before any of the store's locks.
    rounds: Mutex<Rounds>,
    /// A memory changed through another door.
    changed: AtomicBool,
    /// A copy, so that `status` does not wait for a round.
    report: Mutex<Report>,
    waker: Arc<Waker>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Mirror {
    /// Runs the first round. A problem with the file pauses the mirror, and is no error.
    pub fn open(
        store: &Arc<Store>,
        options: Options,
        others: Arc<dyn OtherMachines>,
    ) -> anyhow::Result<Arc<Self>> {
        let (waker, path) = (Arc::<Waker>::default(), options.path.clone());
        let watcher_waker = waker.clone();
        let mirror = Arc::new(Self {
            path,
            review: options.review,
            store: store.clone(),
            rounds: Mutex::new(Rounds::new(store, options, others, move || watcher_waker.wake())?),
            changed: AtomicBool::new(false),
            report: Mutex::default(),
            waker,
            thread: Mutex::default(),
        });
        store.subscribers.add(&mirror);
        _ = mirror.settle();
        let background = mirror.clone();
        *mirror.thread.lock() = Some(thread::spawn(move || background.run()));
        Ok(mirror)
    }

    pub fn report(&self) -> Report {
        self.report.lock().clone()
    }

    /// Reads and writes now, and fails with the cause if sync is paused. With `take_branch`, what
    /// the current branch changes in the file is taken, though it was only checked out. Returns
    /// why the file was left as it is, if it was.
    pub fn sync(&self, take_branch: bool) -> anyhow::Result<Option<&'static str>> {
        self.rounds.lock().take_branch |= take_branch;
        self.changed.store(true, SeqCst);
        self.settle().map(|()| self.report().held)
    }

    /// Takes `secret` out of the file, also where a round leaves that alone: outside the section,
    /// and while it is paused or held.
    pub fn redact(&self, secret: &SecretText) -> anyhow::Result<()> {
        _ = self.sync(false);
        self.rounds.lock().redact(secret)?;
        _ = self.settle();
        Ok(())
    }

    fn settle(&self) -> anyhow::Result<()> {
        let start = Instant::now();
        while !self.round(start) && start.elapsed() < TIMEOUT + QUIET * 2 {
            thread::sleep(QUIET);
        }
        match self.report().problem {
            Some(problem) => bail!("the mirror is paused: {problem}"),
            None => Ok(()),
        }
    }

    /// Takes the last edit and writes the last change. Call before the store closes.
    pub fn stop(&self) {
        self.waker.alarm.stop();
        if let Some(thread) = self.thread.lock().take() {
            _ = thread.join();
        }
        self.round(Instant::now());
    }

    /// Returns false if it has to wait for someone, which it has been doing `since`.
    fn round(&self, since: Instant) -> bool {
        let mut rounds = self.rounds.lock();
        rounds.due |= self.changed.swap(false, SeqCst);
        let outcome = rounds.run();
        let problem = match &outcome {
            Ok(Outcome::Done) => None,
            Ok(Outcome::Again(why)) => {
                self.waker.alarm.set((since.elapsed() / 4).clamp(QUIET, MAX_DELAY));
                (since.elapsed() > TIMEOUT).then(|| why.to_string())
            }
            Err(error) => {
                // Mending the file wakes the watcher. Freeing disk space does not, so try again.
                if error
                    .chain()
                    .any(|cause| cause.is::<std::io::Error>() || cause.is::<crate::store::Error>())
                {
                    self.waker.alarm.set(RETRY_DELAY);
                }
                Some(format!("{error:#}"))
            }
        };
        let problem = problem.map(|problem| format!("{}: {problem}", self.path.display()));
        let old = std::mem::replace(
            &mut *self.report.lock(),
            Report { problem: problem.clone(), ..rounds.report.clone() },
        );
        if old.problem != problem {
            let (author, path) = (Author::user(Via::Mirror), self.path.to_string_lossy());
            self.store.activity.log(Event::new(
                &author,
                "sync",
                &path,
                problem.and(Some("paused")),
            ));
        }
        !matches!(outcome, Ok(Outcome::Again(_)))
    }

    fn run(&self) {
        let (mut pending_since, mut busy_since, mut cost) = (None, None, Duration::ZERO);
        while self.waker.alarm.wait() {
            let quiet_for = self.waker.woken.lock().map_or(QUIET, |woken| woken.elapsed());
            let delayed = busy_since.get_or_insert_with(Instant::now).elapsed();
            if quiet_for < QUIET && delayed < MAX_DELAY.max(cost * REST_PER_WORK) {
                self.waker.alarm.set(QUIET - quiet_for);
                continue;
            }
            let start = Instant::now();
            if self.round(*pending_since.get_or_insert(start)) {
                pending_since = None;
            }
            (busy_since, cost) = (None, start.elapsed());
            if let Err(error) = self.rounds.lock().expire() {
                log::warn!("the mirror's old stamps were not removed: {}", error.kind());
            }
        }
    }
}

impl Subscriber for Mirror {
    fn committed(&self, committed: &Committed) {
        let (record, is_own) = (&committed.record, committed.came_through(Via::Mirror));
        if (!is_own && record.steps.iter().any(Step::is_version))
            || (self.review == Review::Required && !record.reviews.is_empty())
            || !record.rejections.is_empty()
        {
            self.changed.store(true, SeqCst);
            self.waker.wake();
        }
    }
}

/// Fails with what would pause the sync of the file at `path`.
pub fn check_file(path: &Path) -> anyhow::Result<()> {
    if let file::FileState::Text(text, _) = file::read(path)? {
        conflict::parse_file(path, &text)?;
    }
    Ok(())
}

/// The memories that are whole within the first `bytes` of the mirror file at `path`.
pub fn shown_within(path: &Path, bytes: usize) -> BTreeMap<MemPath, Content> {
    let found = (bytes > 0).then(|| file::read(path));
    let Some(Ok(file::FileState::Text(text, _))) = found else { return BTreeMap::new() };
    let Ok(Some(mut section)) = parse::parse(&text) else { return BTreeMap::new() };
    let start = &text.as_bytes()[..bytes.min(text.len())];
    let lines = start.iter().filter(|byte| **byte == b'\n').count();
    section.blocks.retain(|_, block| block.line + block.text.split('\n').count() < lines);
    section.contents()
}

/// The memories in the mirror file at `path`, for `import`. None if it has no section for them.
pub fn read_memories(path: &Path) -> anyhow::Result<Option<Vec<(MemPath, String)>>> {
    let file::FileState::Text(text, _) = file::read(path)? else {
        bail!("it is being written; try again")
    };
    let blocks = conflict::parse_file(path, &text)?.section.map(|section| section.blocks);
    Ok(blocks.map(|blocks| blocks.into_iter().map(|(path, block)| (path, block.text)).collect()))
}
