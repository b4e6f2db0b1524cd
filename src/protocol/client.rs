//! The control socket from the outside: one typed method for each request.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use serde::de::DeserializeOwned;

use super::personal::Answer;
use super::review::by_store;
use super::transfer::Data;
use super::{
    Attachment, Command, Erased, Filter, Outcome, Request, Status, Undo, start, write_content,
};
use crate::git::login::Login;
use crate::keys::{Credentials, Locked, NewKey, Secret, SlotInfo};
use crate::os::private_socket::connect_at_once;
use crate::os::socket::with_address;
use crate::os::{processes, sys};
use crate::protocol::{
    Applicable, BriefOptions, Conversation, Delivery, Finding, Listed, Match, Pending, Query,
    ToolCall, Trail, TrailQuery, TrailStep,
};
use crate::store::{
    BlamedLine, Change, ChangeNo, Content, Diff, Event, Item, MemPath, PERSONAL, Redaction, Report,
    Review, Sides,
};
use crate::workspace::personal::{self, SHORT_TIMEOUT, TIMEOUT};
use crate::workspace::{Address, CONTROL_SOCKET, Workspace};

#[derive(Debug, thiserror::Error)]
#[error("the daemon stopped before it answered; `memmount status` says whether it is back")]
pub struct Lost;

pub struct Control {
    stream: BufReader<UnixStream>,
    /// This leads to the personal store, and speaks of its paths as a project does.
    is_personal: bool,
    /// The connection for a project's paths below `@user`, and when it was made.
    personal: Option<(Instant, Box<Self>)>,
}

impl Control {
    pub fn connect(socket: &Path) -> io::Result<Self> {
        let stream = BufReader::new(with_address(socket, |address| UnixStream::connect(address))?);
        Ok(Self { stream, is_personal: false, personal: None })
    }

    /// Unlike [`Control::connect`], it does not wait for room in the queue of a daemon that hangs.
    pub fn of_running(workspace: &Workspace) -> Option<Self> {
        let stream = BufReader::new(connect_at_once(&workspace.path(CONTROL_SOCKET)).ok()?);
        Some(Self { stream, is_personal: false, personal: None })
    }

    pub fn of_running_personal(workspace: &Workspace) -> Option<Self> {
        Some(Self { is_personal: true, ..Self::of_running(workspace)? })
    }

    /// Starts the personal daemon if need be, and fails unless it answers within `timeout`.
    pub fn of_personal(workspace: &Workspace, timeout: Duration) -> anyhow::Result<Self> {
        const SILENT: &str = "their daemon does not answer";
        let deadline = Instant::now() + timeout;
        let connect = || {
            start::start_personal(workspace, timeout).map(|()| Self::of_running_personal(workspace))
        };
        // An idle daemon may stop right after it was seen running.
        let mut control = connect()?.map_or_else(|| connect()?.context(SILENT), Ok)?;
        let left = deadline.saturating_duration_since(Instant::now()).max(timeout / 10);
        control.status_within(left).context(SILENT)?;
        Ok(control)
    }

    /// Like [`Control::of_personal`], for a request that can do without: no answer is long awaited.
    pub fn of_personal_briefly(workspace: &Workspace) -> anyhow::Result<Self> {
        let control = Self::of_personal(workspace, SHORT_TIMEOUT)?;
        control.with_timeout(SHORT_TIMEOUT)
    }

    /// A reply that takes longer is then taken for lost.
    pub fn with_timeout(self, timeout: Duration) -> anyhow::Result<Self> {
        self.stream.get_ref().set_read_timeout(Some(timeout))?;
        Ok(self)
    }

    /// The connection to the personal store, if this project shows one.
    fn personal(&mut self) -> anyhow::Result<Option<&mut Self>> {
        // Under a `ui` that stays open, that daemon may since have hung or been restarted.
        self.personal.take_if(|(reached, _)| reached.elapsed() > SHORT_TIMEOUT);
        if self.personal.is_none()
            && let Some(root) = self.status()?.personal
        {
            let control = Self::of_personal(&Workspace { root }, TIMEOUT)
                .map_err(|error| anyhow!(personal::unavailable(&error)))?;
            self.personal = Some((Instant::now(), control.into()));
        }
        Ok(self.personal.as_mut().map(|(_, control)| &mut **control))
    }

    /// Asks whichever store has the request's paths.
    fn ask_about<T: Answer>(&mut self, mut request: Request) -> anyhow::Result<T> {
        if self.is_personal {
            request.turn_inward();
            return outward(self.exchange(request));
        } else if request.has_personal_path()
            && let Some(personal) = self.personal()?
        {
            ensure!(
                !request.has_project_path(),
                "nothing was changed, because {PERSONAL} and the project are two stores\n\
                 To move a memory across, use `memmount show`, `write` and `rm`. To import both, \
                 import that part by itself with --into {PERSONAL}."
            );
            return personal.ask_about(request);
        }
        self.exchange(request)
    }

    /// Like [`Control::ask`], with the contents that follow the request or the reply.
    fn exchange<T: Answer>(&mut self, mut request: Request) -> anyhow::Result<T> {
        let mut answer: T = if request.contents().is_empty() {
            self.ask(&request)?
        } else {
            self.ask::<()>(&request)?;
            self.send_contents(&request.contents()).inspect_err(|_| self.hang_up())?;
            self.receive()?
        };
        answer.read_rest(&mut self.stream).inspect_err(|_| self.hang_up()).map_err(|_| Lost)?;
        Ok(answer)
    }

    /// Fails only if one cannot be read. A daemon that stops listening says why in its reply.
    fn send_contents(&self, contents: &[&mut Data]) -> anyhow::Result<()> {
        let mut stream = BufWriter::new(self.stream.get_ref());
        for data in contents {
            if write_content(&mut stream, &data.read()?).is_err() {
                break;
            }
        }
        _ = stream.flush();
        Ok(())
    }

    /// After half an exchange, whose rest must not be taken for the next one.
    fn hang_up(&self) {
        _ = self.stream.get_ref().shutdown(Shutdown::Both);
    }

    fn receive<T: DeserializeOwned>(&mut self) -> anyhow::Result<T> {
        let mut line = Vec::new();
        if self.stream.read_until(b'\n', &mut line).is_err() || !line.ends_with(b"\n") {
            self.hang_up();
            return Err(Lost.into());
        }
        let reply: Result<T, String> = serde_json::from_slice(&line)
            .context("the daemon is another version; run `memmount unmount`, and start it again")?;
        reply.map_err(|message| anyhow!(message))
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> anyhow::Result<T> {
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        self.stream.get_mut().write_all(&line).map_err(|_| Lost)?;
        self.receive()
    }

    pub fn status(&mut self) -> anyhow::Result<Status> {
        self.ask(&Request::Status)
    }

    pub fn status_within(&mut self, timeout: Duration) -> Option<Status> {
        self.stream.get_ref().set_read_timeout(Some(timeout)).ok()?;
        let status = self.status().ok()?;
        // A Mac refuses this once the daemon has hung up.
        _ = self.stream.get_ref().set_read_timeout(None);
        Some(status)
    }

    /// Hands the daemon the variables by which git logs in here.
    pub fn share_login(&mut self) -> anyhow::Result<()> {
        self.ask(&Request::Login(Login::of_this_process()))
    }

    /// Returns once the daemon's process has ended, with why its last push failed, if it did.
    pub fn stop(mut self) -> anyhow::Result<Option<String>> {
        // A daemon of any version must stop.
        _ = self.share_login();
        let wait_for_end = sys::peer_id(self.stream.get_ref()).and_then(processes::waiter_for);
        let unpushed = self.ask(&Request::Stop)?;
        match wait_for_end {
            Some(wait) => wait(),
            // In another pid namespace, where the end of the connection is all that we can see.
            None => _ = self.stream.fill_buf(),
        }
        Ok(unpushed)
    }

    pub fn history(&mut self, path: MemPath, limit: usize) -> anyhow::Result<Vec<Change>> {
        self.ask_about(Request::History { path, limit })
    }

    pub fn show(&mut self, path: MemPath, at: Option<ChangeNo>) -> anyhow::Result<Vec<u8>> {
        Ok(self.ask_about::<Attachment>(Request::Show { path, at })?.bytes)
    }

    pub fn read(
        &mut self,
        path: &MemPath,
        content: Content,
        limit: usize,
    ) -> anyhow::Result<Vec<u8>> {
        Ok(self
            .ask_about::<Attachment>(Request::Read { path: path.clone(), content, limit })?
            .bytes)
    }

    pub fn list(&mut self, path: MemPath) -> anyhow::Result<Vec<Item>> {
        self.ask_about(Request::List(path))
    }

    /// Like [`Control::list`], with the personal memories in the top folder, or why they are not.
    pub fn list_with_personal(
        &mut self,
        path: MemPath,
    ) -> anyhow::Result<(Vec<Item>, Option<String>)> {
        let mut items = self.list(path.clone())?;
        let root = if path.is_root() { self.status()?.personal } else { None };
        let Some(root) = root else { return Ok((items, None)) };
        match Self::of_personal_briefly(&Workspace { root })
            .and_then(|mut it| it.list(personal::top()))
        {
            Ok(theirs) => _ = items.splice(1..1, theirs),
            Err(error) => return Ok((items, Some(personal::unavailable(&error)))),
        }
        Ok((items, None))
    }

    pub fn diff(&mut self, path: MemPath, at: Option<ChangeNo>) -> anyhow::Result<Diff> {
        self.ask_about(Request::Diff { path, at })
    }

    pub fn diff_since(&mut self, path: MemPath, change: ChangeNo) -> anyhow::Result<Diff> {
        self.ask_about(Request::DiffSince { path, change })
    }

    /// After `follow`, this connection is only good for [`Control::more_events`].
    pub fn log(&mut self, filter: Filter, follow: bool) -> anyhow::Result<Vec<Event>> {
        self.ask_about(Request::Log { filter, follow })
    }

    pub fn more_events(&mut self) -> anyhow::Result<Vec<Event>> {
        match &mut self.personal {
            Some((_, personal)) => outward(personal.receive()),
            None => self.receive(),
        }
    }

    pub fn ping(&mut self) -> anyhow::Result<()> {
        self.ask(&Request::Ping)
    }

    pub fn stay(&mut self) -> anyhow::Result<()> {
        self.ask(&Request::Stay)
    }

    /// Call on a daemon that has replaced another. It stays if that one was asked for.
    pub fn stay_like(&mut self, replaced: &Status) {
        if replaced.asked_for {
            _ = self.stay();
        }
    }

    pub fn clear_log(&mut self) -> anyhow::Result<()> {
        self.ask(&Request::ClearLog)
    }

    pub fn run(&mut self, command: Command) -> anyhow::Result<Outcome> {
        self.ask_about(Request::Change(command))
    }

    pub fn redact(&mut self, path: MemPath) -> anyhow::Result<Redaction> {
        self.ask_about(Request::Redact(path))
    }

    pub fn redact_text(&mut self, secret: Secret) -> anyhow::Result<Erased> {
        self.ask(&Request::RedactText(secret))
    }

    pub fn blame(&mut self, path: MemPath) -> anyhow::Result<Vec<BlamedLine>> {
        self.ask_about(Request::Blame(path))
    }

    pub fn pending(&mut self, path: MemPath) -> anyhow::Result<Vec<Pending>> {
        self.ask_about(Request::Pending(path))
    }

    /// All that waits for review, in order, and why the personal memories are left out, if they are.
    pub fn pending_with_personal(&mut self) -> anyhow::Result<(Vec<Pending>, Option<String>)> {
        let (mut pending, mut problem) = (self.pending(MemPath::root())?, None);
        if let Some(root) = self.status()?.personal {
            let theirs = Self::of_personal_briefly(&Workspace { root })
                .and_then(|mut it| it.pending(personal::top()));
            problem = theirs.map(|it| pending.extend(it)).err();
        }
        pending.sort_by_cached_key(Pending::order);
        Ok((pending, problem.as_ref().map(personal::unavailable)))
    }

    pub fn review_diff(&mut self, pending: &Pending) -> anyhow::Result<Diff> {
        self.ask_about(Request::ReviewDiff(pending.path.clone(), pending.sides))
    }

    /// Tells each store what the user has now seen of it.
    pub fn note_shown(
        &mut self,
        versions: Vec<(MemPath, Sides)>,
        is_list: bool,
    ) -> anyhow::Result<()> {
        by_store(versions)
            .try_for_each(|versions| self.ask_about(Request::Shown { versions, is_list }))
    }

    pub fn listed(&mut self, review: Review) -> anyhow::Result<Vec<Listed>> {
        self.ask_about(Request::Listed(review))
    }

    pub fn deliver(
        &mut self,
        to: Conversation,
        call: ToolCall,
    ) -> anyhow::Result<Option<Delivery>> {
        self.ask(&Request::Deliver(to, call))
    }

    pub fn forget(&mut self, conversation: Conversation) -> anyhow::Result<()> {
        self.ask(&Request::ForgetConversation(conversation))
    }

    pub fn applicable(
        &mut self,
        call: ToolCall,
        review: Review,
    ) -> anyhow::Result<Vec<Applicable>> {
        self.ask_about(Request::Applicable(call, review))
    }

    pub fn note_delivered(&mut self, actor: String, paths: Vec<MemPath>) -> anyhow::Result<()> {
        self.ask_about(Request::Delivered { actor, paths })
    }

    pub fn add_to_trail(&mut self, step: TrailStep) -> anyhow::Result<()> {
        self.ask(&Request::AddToTrail(step))
    }

    pub fn trails(&mut self, query: TrailQuery) -> anyhow::Result<Vec<Trail>> {
        self.ask(&Request::Trails(query))
    }

    /// Returns how many there were.
    pub fn clear_trails(&mut self) -> anyhow::Result<usize> {
        self.ask(&Request::ClearTrails)
    }

    pub fn tidy(&mut self) -> anyhow::Result<Vec<Finding>> {
        self.ask_about(Request::Tidy)
    }

    pub fn dry_run(&mut self, undo: Undo) -> anyhow::Result<(String, Diff)> {
        self.ask(&Request::DryRun(undo))
    }

    /// Also returns why the personal memories were left out, if they were.
    pub fn search(&mut self, query: Query) -> anyhow::Result<(Vec<Match>, Option<String>)> {
        self.ask_about(Request::Search(query))
    }

    pub fn brief(&mut self, options: BriefOptions) -> anyhow::Result<String> {
        self.ask(&Request::Brief(options))
    }

    pub fn brief_warning(&mut self) -> anyhow::Result<Option<String>> {
        self.ask(&Request::BriefWarning)
    }

    /// Returns what the user should know of all that was left out.
    pub fn sync(&mut self, take_branch: bool) -> anyhow::Result<Vec<String>> {
        self.share_login()?;
        self.ask(if take_branch { &Request::TakeBranch } else { &Request::Sync })
    }

    pub fn confirm_deletes(&mut self) -> anyhow::Result<Outcome> {
        self.ask(&Request::ConfirmDeletes)
    }

    pub fn undo_deletes(&mut self) -> anyhow::Result<Outcome> {
        self.ask(&Request::UndoDeletes)
    }

    /// Fails with [`Locked`] if the branch is encrypted, and `credentials` does not open it.
    pub fn add_remote(&mut self, address: Address, credentials: Credentials) -> anyhow::Result<()> {
        self.share_login()?;
        let locked: Option<String> = self.ask(&Request::AddRemote(address, credentials))?;
        locked.map_or(Ok(()), |why| Err(Locked(why).into()))
    }

    pub fn remove_remote(&mut self) -> anyhow::Result<()> {
        self.ask(&Request::RemoveRemote)
    }

    pub fn fetch(&mut self, timeout: Duration) -> anyhow::Result<()> {
        self.share_login()?;
        self.ask(&Request::Fetch(timeout))
    }

    pub fn remote_advice(&mut self) -> anyhow::Result<Option<String>> {
        self.ask(&Request::RemoteAdvice)
    }

    pub fn keys(&mut self) -> anyhow::Result<Vec<SlotInfo>> {
        self.ask(&Request::Keys)
    }

    /// Fails with [`Locked`] if a start with `passphrase` would.
    pub fn check_key(&mut self, passphrase: Option<Secret>) -> anyhow::Result<()> {
        let locked: Option<String> = self.ask(&Request::CheckKey(passphrase))?;
        locked.map_or(Ok(()), |why| Err(Locked(why).into()))
    }

    /// Returns what to tell the user.
    pub fn add_key(&mut self, key: NewKey) -> anyhow::Result<String> {
        self.ask(&Request::AddKey(key))
    }

    pub fn remove_key(&mut self, number: u32) -> anyhow::Result<()> {
        self.ask(&Request::RemoveKey(number))
    }

    pub fn check(&mut self) -> anyhow::Result<Report> {
        self.ask(&Request::Check)
    }
}

fn outward<T: Answer>(answer: anyhow::Result<T>) -> anyhow::Result<T> {
    let mut answer =
        answer.map_err(|error| anyhow!(personal::outward_text(&format!("{error:#}"))))?;
    answer.turn_outward();
    Ok(answer)
}
