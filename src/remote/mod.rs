//! The door that keeps a branch of a git remote equal to the memories, both ways.
//!
//! git moves and orders the commits. `round` joins them to the store, on the one thread here or on
//! that of `memmount sync`. Nothing else ever waits for the network.

mod address;
mod authors;
mod authorship;
mod branch;
mod connection;
mod incoming;
mod layout;
mod manifest;
mod outgoing;
mod progress;
mod pull;
mod round;
mod unsent;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};

use crate::git::bare::{Broken, ObjectFormat};
use crate::keys::{Keys, Locked, Offer};
use crate::os::alarm::Alarm;
use crate::store::{Author, Committed, Event, REMOTE_NOTE, Store, Subscriber, Via};
use crate::text;
pub use address::{Address, DEFAULT_BRANCH};
use manifest::Unfit;
use progress::Progress;
use round::{Round, RoundState};
use unsent::Unsent;

const PUSH_DELAY: Duration = Duration::from_secs(2);
const FETCH_INTERVAL: Duration = Duration::from_secs(60);
/// The wait after a failure. It doubles with each further one.
const FIRST_RETRY: Duration = Duration::from_secs(4);
const LAST_RETRY: Duration = Duration::from_secs(600);
/// How long a stop tries a last push.
const LAST_PUSH: Duration = Duration::from_secs(5);
const PUSHES_PER_PACKING: u64 = 200;

pub struct Options {
    pub address: Address,
    /// Our own repository.
    pub dir: PathBuf,
    pub host: String,
    pub is_personal: bool,
    pub key_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SyncState {
    Ok,
    /// The first round since the start has not ended.
    Starting,
    Failed,
}

/// Also a value in `status --json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoteStatus {
    pub url: String,
    pub state: SyncState,
    /// How many memories have changed since the last push.
    pub ahead: usize,
    pub last_sync: Option<jiff::Timestamp>,
    pub problem: Option<String>,
}

/// How the last round went. It is a copy, so that `status` does not wait for the next.
#[derive(Default)]
struct Report {
    rounds: u64,
    failures: u32,
    last_sync: Option<jiff::Timestamp>,
    problem: Option<String>,
    warnings: Vec<String>,
}

pub struct Remote {
    store: Arc<Store>,
    keys: Option<Arc<Keys>>,
    pub options: Options,
    object_format: Mutex<ObjectFormat>,
    /// Held for a whole round, before any of the store's locks.
    state: Mutex<RoundState>,
    unsent: Mutex<Unsent>,
    report: Mutex<Report>,
    reported: Condvar,
    alarm: Alarm,
}

impl Remote {
    /// It does nothing until [`Remote::start`] or [`Remote::sync`].
    pub fn open(
        store: &Arc<Store>,
        keys: Option<Arc<Keys>>,
        options: Options,
    ) -> anyhow::Result<Arc<Self>> {
        let (progress, mut unsent) = (Progress::load(store, &options.address)?, Unsent::default());
        let mut note = |record| {
            unsent.add(&record);
            Ok(())
        };
        let read = store.scan(progress.sent.max(store.floor()?), &mut note)?;
        let _no_commit_meanwhile = store.writer();
        store.scan(read, note)?;
        let remote = Arc::new(Self {
            store: store.clone(),
            keys,
            options,
            object_format: Mutex::default(),
            report: Mutex::new(Report {
                last_sync: progress.last_sync.map(Into::into),
                ..Report::default()
            }),
            state: Mutex::new(RoundState { progress, ..RoundState::default() }),
            unsent: Mutex::new(unsent),
            reported: Condvar::new(),
            alarm: Alarm::default(),
        });
        store.subscribers.add(&remote);
        Ok(remote)
    }

    pub fn start(self: &Arc<Self>) {
        let remote = self.clone();
        self.alarm.set(if self.report.lock().rounds == 0 {
            Duration::ZERO
        } else {
            FETCH_INTERVAL
        });
        thread::spawn(move || {
            while remote.alarm.wait() {
                _ = remote.sync(None);
            }
        });
    }

    /// Runs a round now. `offer` may open a sealed branch that is new to this store.
    pub fn sync(&self, offer: Option<Offer>) -> anyhow::Result<()> {
        self.round(offer, &|| self.alarm.is_stopped())
    }

    /// Starts a fetch. If the remote has been answering, waits up to `patience` for that.
    pub fn fetch_soon(&self, patience: Duration) {
        let mut report = self.report.lock();
        self.alarm.set(Duration::ZERO);
        if report.failures == 0 {
            let rounds = report.rounds;
            self.reported.wait_while_for(&mut report, |it| it.rounds == rounds, patience);
        }
    }

    /// Ends the round that is under way, and tries a last push.
    pub fn stop(&self) -> anyhow::Result<()> {
        let deadline = Instant::now() + LAST_PUSH;
        self.halt();
        if self.unsent.lock().count() > 0 {
            self.round(None, &|| Instant::now() > deadline)?;
        }
        Ok(())
    }

    /// Stops without a push.
    pub fn halt(&self) {
        self.alarm.stop();
        drop(self.state.lock());
    }

    /// Removes our repository. The next round would fetch it again.
    pub fn discard_repository(&self) -> std::io::Result<()> {
        self.git(&|| true).discard()
    }

    /// Stops without a push, and removes all that this machine keeps of the remote.
    pub fn forget(&self) -> anyhow::Result<()> {
        self.halt();
        self.discard_repository()?;
        Ok(self.store.remove_note(REMOTE_NOTE)?)
    }

    fn round(&self, offer: Option<Offer>, gives_up: &dyn Fn() -> bool) -> anyhow::Result<()> {
        let (git, state) = (&self.git(gives_up), &mut *self.state.lock());
        anyhow::ensure!(!gives_up(), "the remote was removed, or the daemon is stopping");
        let mut offer = offer.unwrap_or_default();
        offer.key_file = offer.key_file.or_else(|| self.options.key_file.clone());
        let (store, options, keys, unsent) =
            (&*self.store, &self.options, self.keys.as_deref(), &self.unsent);
        let mut round = Round { store, options, keys, offer: &offer, git, unsent, state };
        let mut outcome = round.run();
        if outcome.as_ref().is_err_and(|error| error.is::<Broken>()) && git.discard().is_ok() {
            outcome = round.run();
        }
        // What was fetched of a branch that this store may not use must not stay beside it.
        if outcome.as_ref().is_err_and(|error| error.is::<Unfit>()) {
            _ = git.discard();
        }
        if state.pushes >= PUSHES_PER_PACKING {
            (state.pushes, _) = (0, git.pack());
        }
        let outcome = outcome.map_err(|error| match error.downcast::<Locked>() {
            Ok(Locked(why)) => Locked(why.replacen("the store", "the branch", 1)).into(),
            Err(error) => anyhow!(self.options.address.without_password(&format!("{error:#}"))),
        });
        self.note_outcome(state, outcome.as_ref().err());
        outcome
    }

    fn note_outcome(&self, state: &RoundState, failure: Option<&anyhow::Error>) {
        let (warnings, mut report) = (state.warnings(), self.report.lock());
        if failure.is_some() && report.failures == 0 {
            // Without the cause, which may name a memory.
            log::warn!("a sync with the remote failed; `memmount status` says why");
        }
        let problem = failure.map(|error| match error.is::<Locked>() {
            true => "the branch has another key; run `memmount remote add` again, with its passphrase or key file".into(),
            false => error.to_string(),
        });
        if problem != report.problem {
            // So that whoever follows the log hears of it.
            let error = problem.as_ref().map(|_| "failed");
            self.store.activity.log(Event::new(
                &Author::new("memmount", Via::Remote),
                "sync",
                "/memories",
                error,
            ));
        }
        let failures = if failure.is_some() { report.failures + 1 } else { 0 };
        let last_sync = state.progress.last_sync.map(Into::into);
        *report = Report { rounds: report.rounds + 1, failures, last_sync, problem, warnings };
        self.alarm.set(match failures {
            0 if self.unsent.lock().count() > 0 => PUSH_DELAY,
            0 => FETCH_INTERVAL,
            _ => (FIRST_RETRY * 2_u32.pow((failures - 1).min(10))).min(LAST_RETRY),
        });
        self.reported.notify_all();
    }

    pub fn status(&self) -> RemoteStatus {
        let (ahead, report) = (self.unsent.lock().count(), self.report.lock());
        let state = match *report {
            Report { rounds: 0, .. } => SyncState::Starting,
            Report { failures: 0, .. } => SyncState::Ok,
            _ => SyncState::Failed,
        };
        let (url, problem) = (self.options.address.shown_url(), report.problem.clone());
        RemoteStatus { url, state, ahead, last_sync: report.last_sync, problem }
    }

    pub fn warnings(&self) -> Vec<String> {
        self.report.lock().warnings.clone()
    }

    /// What a redaction cannot reach, and how to purge that.
    pub fn redaction_advice(&self) -> String {
        let address = &self.options.address;
        format!(
            "the remote's history, if it was pushed, and its copy in {}. To purge both, redact on each machine, \
             run `git --git-dir {} push {} --delete {}`, and then `memmount sync`",
            self.options.dir.display(),
            text::shell_word(&std::path::absolute(&self.options.dir).unwrap_or_default()),
            text::shell_word(self.push_url().as_ref()),
            text::shell_word(address.branch.as_ref()),
        )
    }
}

impl Subscriber for Remote {
    fn committed(&self, committed: &Committed) {
        let has_news = self.unsent.lock().add(&committed.record);
        // After a failure, the next try is set already.
        if has_news && self.report.lock().failures == 0 {
            self.alarm.set(PUSH_DELAY);
        }
    }
}
