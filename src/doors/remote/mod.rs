//! The door that keeps a branch of a git remote equal to the memories, both ways.
//!
//! git only moves the files. What is old and what is new follows from each memory's `lineage`. A
//! `round` runs on the one thread here or on that of `memmount sync`, and nothing else ever waits
//! for the network.
//!
//! A round reads the `branch`, brings the `ledger` up to the store, takes in what is `incoming`, and
//! pushes what is `outgoing`.

mod branch;
mod connection;
mod incoming;
mod ledger;
mod lineage;
mod outgoing;
mod paths;
mod progress;
mod round;
mod unsent;
mod upgrade;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use parking_lot::{Condvar, Mutex};

use crate::git::bare::{Broken, ObjectFormat};
use crate::keys::{Credentials, Keys, Locked};
use crate::os::alarm::Alarm;
use crate::protocol::{RemoteStatus, SyncState};
use crate::store::{Author, Committed, Done, Event, MemPath, REMOTE_NOTE, Store, Subscriber, Via};
use crate::workspace::{Address, REMOTE_REPOSITORY, Workspace};
use crate::{git, text};
pub use branch::key::retire_keys;
use branch::manifest::Unfit;
use ledger::Ledger;
use ledger::burst::Burst;
use ledger::held::Deletes;
use lineage::Credit;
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

pub struct Options {
    pub address: Address,
    pub workspace: Workspace,
    /// The folder that shows the memories.
    pub memories: PathBuf,
    pub host: String,
    pub is_personal: bool,
    pub key_file: Option<PathBuf>,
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
    /// Read when it is first needed, and again after a failure. Locked after `state`.
    ledger: Mutex<Option<Ledger>>,
    unsent: Mutex<Unsent>,
    burst: Burst,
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
            ledger: Mutex::default(),
            burst: Burst::default(),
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
                _ = remote.round(None, &|| remote.alarm.is_stopped());
            }
        });
    }

    /// Runs a round now. `credentials` may open an encrypted branch that is new to this store.
    pub fn sync(&self, credentials: Option<Credentials>) -> anyhow::Result<()> {
        let outcome = self.round(credentials, &|| self.alarm.is_stopped());
        self.burst.end();
        outcome
    }

    /// Lets the deletes that are held go out with the next round. Says how many there are.
    pub fn confirm_deletes(&self) -> anyhow::Result<usize> {
        Ok(self.decide_on_held(|ledger| ledger.confirm_held(&self.store))?.unwrap_or(0))
    }

    pub fn undo_deletes(&self, author: &Author) -> anyhow::Result<Done<usize>> {
        let undone = self.decide_on_held(|ledger| ledger.undo_held(&self.store, author))?;
        Ok(undone.unwrap_or(Done { value: 0, change: None }))
    }

    /// None before the first round has started the ledger, since nothing is held then.
    fn decide_on_held<T>(
        &self,
        decide: impl FnOnce(&mut Ledger) -> crate::store::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        let state = self.state.lock();
        let decided = self.with_ledger(|ledger| {
            if ledger.state.seen.is_none() {
                return Ok(None);
            }
            ledger.follow_store(
                &self.store,
                Deletes::Unconfirmed { earlier: self.burst.await_quiet() },
            )?;
            let decided = decide(ledger)?;
            Ok(ledger.save(&self.store).map(|()| Some(decided))?)
        });
        self.burst.end();
        self.report.lock().warnings = self.current_warnings(&state);
        self.alarm.set(Duration::ZERO);
        decided
    }

    /// A ledger that `work` has left ahead of its notes is dropped, and a new replica reads those.
    fn with_ledger<T>(
        &self,
        work: impl FnOnce(&mut Ledger) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut kept = self.ledger.lock();
        let mut ledger =
            kept.take().map_or_else(|| Ledger::load(&self.store, self.credit()), Ok)?;
        let outcome = work(&mut ledger);
        *kept = ledger.is_saved().then_some(ledger);
        outcome
    }

    fn credit(&self) -> Credit {
        let name = || {
            git::identity(self.options.workspace.dir())
                .map_or_else(|| Author::user(Via::Cli).actor, |(name, _)| name)
        };
        // A personal store has only one person, whatever each machine calls them.
        let person = (!self.options.is_personal).then(name);
        Credit { actor: String::new(), host: Some(self.options.host.clone()), person }
    }

    fn current_warnings(&self, state: &RoundState) -> Vec<String> {
        self.held_warning().into_iter().chain(state.warnings()).collect()
    }

    /// It waits for the round that is under way.
    pub fn held_warning(&self) -> Option<String> {
        self.ledger.lock().as_ref().and_then(Ledger::held_warning)
    }

    /// For each of `names`, where the memories are now that have had it on any machine.
    pub fn once_named(&self, names: &[&MemPath]) -> crate::store::Result<Vec<Vec<MemPath>>> {
        // From the notes, since a round may hold our own copy while it waits for the network.
        let ledger = Ledger::load(&self.store, Credit::default())?;
        let holders = |name: &&MemPath| {
            let rows = ledger.named(lineage::name_hash(name));
            rows.filter_map(|row| row.lineage.file().cloned()).collect()
        };
        Ok(names.iter().map(holders).collect())
    }

    /// Starts a fetch. If the remote has been answering, waits up to `timeout` for that.
    pub fn fetch_soon(&self, timeout: Duration) {
        let mut report = self.report.lock();
        self.alarm.set(Duration::ZERO);
        if report.failures == 0 {
            let rounds = report.rounds;
            self.reported.wait_while_for(&mut report, |it| it.rounds == rounds, timeout);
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

    /// Stops without a push, and removes what this machine keeps of the remote. The ledger stays.
    pub fn forget(&self) -> anyhow::Result<()> {
        self.halt();
        self.discard_repository()?;
        Ok(self.store.remove_note(REMOTE_NOTE)?)
    }

    fn round(
        &self,
        credentials: Option<Credentials>,
        gives_up: &dyn Fn() -> bool,
    ) -> anyhow::Result<()> {
        let (git, state) = (&self.git(gives_up), &mut *self.state.lock());
        anyhow::ensure!(!gives_up(), "the remote was removed, or the daemon is stopping");
        let mut credentials = credentials.unwrap_or_default();
        credentials.key_file = credentials.key_file.or_else(|| self.options.key_file.clone());
        let (store, options, keys, unsent) =
            (&*self.store, &self.options, self.keys.as_deref(), &self.unsent);
        let run = |state: &mut RoundState| {
            let (credentials, burst) = (&credentials, &self.burst);
            self.with_ledger(|ledger| {
                Round { store, options, keys, credentials, git, unsent, burst, state, ledger }.run()
            })
        };
        let mut outcome = run(state);
        if outcome.as_ref().is_err_and(|error| error.is::<Broken>()) && state.discard(git).is_ok() {
            outcome = run(state);
        }
        // What was fetched of a branch that this store may not use must not stay beside it.
        if outcome.as_ref().is_err_and(|error| error.is::<Unfit>()) {
            _ = state.discard(git);
        }
        let outcome = outcome.map_err(|error| match error.downcast::<Locked>() {
            Ok(locked) => locked.into(),
            Err(error) => anyhow!(self.options.address.without_password(&format!("{error:#}"))),
        });
        self.note_outcome(state, outcome.as_ref().err());
        outcome
    }

    fn note_outcome(&self, state: &RoundState, failure: Option<&anyhow::Error>) {
        let (warnings, mut report) = (self.current_warnings(state), self.report.lock());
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
        let (address, dir) =
            (&self.options.address, self.options.workspace.path(REMOTE_REPOSITORY));
        format!(
            "the remote's history, if it was pushed, and its copy in {}. To purge both, redact on each machine, \
             run `git --git-dir {} push {} --delete {}`, and then `memmount sync`",
            dir.display(),
            text::shell_word(&std::path::absolute(&dir).unwrap_or_default()),
            text::shell_word(self.push_url().as_ref()),
            text::shell_word(address.branch.as_ref()),
        )
    }
}

impl Subscriber for Remote {
    fn committed(&self, committed: &Committed) {
        self.burst.add(&committed.record);
        let has_news = self.unsent.lock().add(&committed.record);
        // After a failure, the next try is set already.
        if has_news && self.report.lock().failures == 0 {
            self.alarm.set(PUSH_DELAY);
        }
    }
}
