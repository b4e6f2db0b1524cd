//! The control socket from the inside: each request is one call into the store or the daemon.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use super::access::Access;
use super::host::Host;
use super::reads::{self, explain};
use super::reply::{StopReply, send, send_content};
use super::review::{self, Shown};
use super::{commands, redact, undo};
use crate::keys::{Keys, Locked};
use crate::os::connections::Connection;
use crate::protocol::{Allowance, Command, Filter, Outcome, Request, advice};
use crate::recall::Recall;
use crate::store::{Author, Awaited, Store, Via, View};

/// A sender that is silent for this long must not keep other large changes waiting.
const SENDER_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Server {
    pub store: Arc<Store>,
    pub recall: Arc<Recall>,
    pub host: Arc<dyn Host>,
}

fn receive_contents(
    stream: &UnixStream,
    reader: &mut impl Read,
    request: &mut Request,
    allowance: &mut Allowance,
) -> anyhow::Result<()> {
    let contents = request.contents();
    if !contents.is_empty() {
        send(stream, anyhow::Ok(()))?;
        stream.set_read_timeout(Some(SENDER_TIMEOUT))?;
        for data in contents {
            *data = allowance.receive(reader).context("nothing was changed")?;
        }
        // A Mac refuses this once the sender has hung up.
        _ = stream.set_read_timeout(None);
    }
    Ok(())
}

/// An error loses its type on the way, and the client must know this one to ask for a passphrase.
fn why_locked(outcome: anyhow::Result<()>) -> anyhow::Result<Option<String>> {
    outcome.map(|()| None).or_else(|error| error.downcast().map(|Locked(why)| Some(why)))
}

/// The edits in files that `request` must see.
fn awaited_by(request: &Request) -> Awaited<'_> {
    match request {
        Request::Change(_)
        | Request::Redact(_)
        | Request::RedactText(_)
        | Request::ConfirmDeletes
        | Request::UndoDeletes
        | Request::Sync
        | Request::TakeBranch => Awaited::All,
        Request::Show { path, .. }
        | Request::History { path, .. }
        | Request::Blame(path)
        | Request::Diff { path, .. } => Awaited::File(path),
        _ => Awaited::Nothing,
    }
}

impl Server {
    pub fn serve(&self, connection: &Connection) -> io::Result<()> {
        let stream = &**connection;
        let mut reader = BufReader::new(stream);
        while let Some(line) = reader.by_ref().lines().next() {
            let mut allowance = Allowance::default();
            let request = serde_json::from_str(&line?).context(
                "the daemon is another version; run `memmount unmount`, and start it again",
            );
            match request {
                Ok(mut request) => {
                    // Whoever only looks, as `status` and `projects` do, must not keep the daemon.
                    let is_use =
                        !matches!(request, Request::Status | Request::Ping | Request::BriefWarning);
                    let _answering = connection.answering(is_use);
                    match receive_contents(stream, &mut reader, &mut request, &mut allowance) {
                        Ok(()) => self.answer(connection, request)?,
                        // The rest of the contents must not be read as requests.
                        refusal => return send(stream, refusal),
                    }
                }
                Err(error) => send(stream, Err::<(), _>(error))?,
            }
        }
        Ok(())
    }

    fn answer(&self, connection: &Connection, mut request: Request) -> io::Result<()> {
        let (stream, store, recall) = (&**connection, &*self.store, &*self.recall);
        let author = || Author::of_command(connection.peer);
        let worktree = || author().worktree;
        if let access @ Access::Person(_) = request.access(store)
            && let Err(refusal) = access.check(&author())
        {
            return send(stream, Err::<(), _>(refusal));
        }
        // These two must not wait for the plain files.
        if !matches!(request, Request::Ping | Request::AddToTrail(_)) {
            store.subscribers.refresh(awaited_by(&request));
        }
        for path in request.paths() {
            *path = store.tree().as_stored(path);
        }
        match request {
            Request::Status => send(stream, self.host.status()),
            Request::Stop => stream.try_clone().map(|stream| self.host.stop(StopReply(stream))),
            Request::Ping => send(stream, anyhow::Ok(())),
            Request::Stay => {
                self.host.stay();
                send(stream, anyhow::Ok(()))
            }
            Request::History { path, limit } => send(stream, reads::history(store, &path, limit)),
            Request::Show { path, at } => send_content(stream, reads::show(store, &path, at)),
            Request::Read { content, limit, .. } => {
                let mut bytes = store.contents.read_uncached(content);
                bytes.iter_mut().for_each(|bytes| bytes.truncate(limit));
                send_content(stream, bytes)
            }
            Request::List(path) => send(stream, reads::list(store, recall, &path)),
            Request::Diff { path, at } => {
                let diff = store.history().and_then(|history| history.diff(&path, at));
                send(
                    stream,
                    diff.map(advice::explain_diff).map_err(|error| explain(store, error, at)),
                )
            }
            Request::DiffSince { path, change } => {
                let tree = store.tree();
                let diff =
                    store.history().and_then(|history| history.diff_since(&tree, &path, change));
                send(
                    stream,
                    diff.map(advice::explain_diff).map_err(|error| explain(store, error, None)),
                )
            }
            Request::Log { filter, follow } => self.log(stream, filter, follow),
            Request::ClearLog => send(stream, store.activity.clear().and_then(|()| store.sync())),
            Request::Change(command) => send(stream, self.change(&author(), &command)),
            Request::Redact(path) => send(stream, redact::redact(store, &author(), &path)),
            Request::RedactText(secret) => send(
                stream,
                redact::redact_text(store, recall, &*self.host, &author(), secret.bytes()),
            ),
            Request::Blame(path) => send(stream, reads::blame(store, &path)),
            Request::Pending(path) => send(stream, review::list(store, recall, &path)),
            Request::ReviewDiff(path, sides) => {
                send(stream, store.review_diff(&path, sides).map(advice::explain_diff))
            }
            Request::Shown { versions, is_list } => {
                send(stream, Shown::add(store, &author(), versions, is_list))
            }
            Request::Listed(review) => send(stream, anyhow::Ok(recall.listed(review))),
            Request::Deliver(conversation, call) => {
                send(stream, anyhow::Ok(recall.deliver(&conversation, &call, author)))
            }
            Request::ForgetConversation(conversation) => {
                recall.conversations.forget(&conversation);
                send(stream, anyhow::Ok(()))
            }
            Request::Applicable(call, review) => {
                send(stream, anyhow::Ok(recall.applicable_for_project(&call, review)))
            }
            Request::Delivered { actor, paths } => {
                recall.log_delivered(&Author::new(&actor, Via::Cli), &paths);
                send(stream, anyhow::Ok(()))
            }
            Request::AddToTrail(step) => {
                recall.trails.add(step);
                send(stream, anyhow::Ok(()))
            }
            Request::Trails(query) => send(stream, anyhow::Ok(recall.trails.find(&query))),
            Request::ClearTrails => send(stream, recall.trails.clear()),
            Request::Tidy => send(stream, recall.findings(worktree().as_deref())),
            Request::DryRun(what) => send(stream, undo::dry_run(store, &author(), &what)),
            Request::Search(query) => {
                let found = reads::check_exists(store, &query.folder)
                    .and_then(|()| recall.search(&query, worktree().as_deref()));
                send(stream, found)
            }
            Request::Brief(options) => {
                send(stream, anyhow::Ok(recall.brief(&options, worktree().as_deref())))
            }
            Request::BriefWarning => send(stream, anyhow::Ok(recall.brief_warning())),
            Request::Login(login) => {
                login.adopt(author().is_agent());
                send(stream, anyhow::Ok(()))
            }
            Request::Sync => send(stream, self.host.sync(false)),
            Request::TakeBranch => send(stream, self.host.sync(true)),
            Request::ConfirmDeletes => send(stream, self.host.confirm_deletes(&author())),
            Request::UndoDeletes => send(stream, self.host.undo_deletes(&author())),
            Request::AddRemote(address, credentials) => {
                send(stream, why_locked(self.host.add_remote(address, credentials)))
            }
            Request::RemoveRemote => send(stream, self.host.remove_remote()),
            Request::Fetch(timeout) => {
                self.host.fetch(timeout);
                send(stream, anyhow::Ok(()))
            }
            Request::RemoteAdvice => send(stream, anyhow::Ok(self.host.remote_advice())),
            Request::Keys => send(stream, self.host.keys().and_then(Keys::list)),
            Request::CheckKey(passphrase) => {
                send(stream, why_locked(self.host.check_key(passphrase)))
            }
            Request::AddKey(key) => send(stream, self.host.keys().and_then(|keys| keys.add(&key))),
            Request::RemoveKey(number) => {
                send(stream, self.host.keys().and_then(|keys| keys.remove(number)))
            }
            Request::Check => send(stream, store.check()),
        }
    }

    fn change(&self, author: &Author, command: &Command) -> anyhow::Result<Outcome> {
        let outcome = commands::apply(&self.store, author, command)?;
        if matches!(command, Command::Delete(path) if path.is_root()) && !author.is_agent() {
            self.host.note_cleared()?;
        }
        Ok(Outcome { personal: self.recall.personal.is_itself(), ..outcome })
    }

    fn log(&self, stream: &UnixStream, mut filter: Filter, follow: bool) -> io::Result<()> {
        let mut serial = 0;
        loop {
            let (events, last) = self.store.activity.events_after(serial);
            send(stream, anyhow::Ok(reads::select(events, &filter)))?;
            if !follow {
                return Ok(());
            }
            (serial, filter.limit) = (last, None);
            self.store.activity.wait_for_events(serial);
        }
    }
}
