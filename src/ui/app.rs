//! What is on the screen, and how news from the daemon changes it.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use super::Message;
use super::inbox::Inbox;
use super::link::{Fetcher, KEPT_EVENTS};
use super::mode::Mode;
use super::page::{self, Lines, Subject};
use super::summaries::Summaries;
use super::tree::{Listing, Tree};
use crate::protocol::{Lost, Query, Status};
use crate::store::{Change, Event, MemPath};

const MAX_VERSIONS: usize = 200;
const MAX_MATCHES: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pane {
    Memories,
    History,
    Activity,
}

pub struct App {
    pub socket: PathBuf,
    /// `None` while the daemon is away.
    pub status: Option<Status>,
    pub tree: Tree,
    pub summaries: Summaries,
    /// The path that it is of, and its versions.
    pub history: (MemPath, Vec<Change>),
    pub version: usize,
    /// Newest first.
    pub events: Vec<Event>,
    pub event: usize,
    pub page: Option<(Subject, Lines)>,
    pub scroll: usize,
    pub focus: Pane,
    pub mode: Mode,
    pub query: String,
    /// The outcome of the last key.
    pub notice: Option<String>,
    /// While it is open, it takes the whole screen.
    pub inbox: Option<Inbox>,
    lister: Fetcher,
    pub inbox_lister: Fetcher,
    pub page_reader: Fetcher,
    /// Apart from the pages, since a history can take far longer than a text.
    history_reader: Fetcher,
    pub summary_reader: Fetcher,
    searcher: Fetcher,
}

impl App {
    pub fn new(socket: &Path, status: Status, messages: &Sender<Message>) -> Self {
        Self {
            socket: socket.to_owned(),
            status: Some(status),
            tree: Tree::default(),
            summaries: Summaries::new(),
            history: Default::default(),
            version: 0,
            events: Vec::new(),
            event: 0,
            page: None,
            scroll: 0,
            focus: Pane::Memories,
            mode: Mode::Browse,
            query: String::new(),
            notice: None,
            inbox: None,
            // A large tree under steady writes must leave the daemon time for its agents.
            lister: Fetcher::spawn(socket, messages, 3),
            inbox_lister: Fetcher::spawn(socket, messages, 3),
            page_reader: Fetcher::spawn(socket, messages, 0),
            history_reader: Fetcher::spawn(socket, messages, 0),
            summary_reader: Fetcher::spawn(socket, messages, 1),
            searcher: Fetcher::spawn(socket, messages, 0),
        }
    }

    /// The selected memory's history, once it has come.
    pub fn versions(&self) -> &[Change] {
        let current = self.tree.selected().is_some_and(|item| item.path == self.history.0);
        if current { &self.history.1 } else { &[] }
    }

    pub fn subject(&self) -> Option<Subject> {
        let path = self.tree.selected()?.path.clone();
        Some(match self.versions().get(self.version).filter(|_| self.focus == Pane::History) {
            Some(version) => Subject::Change(path, version.change),
            None => Subject::Text(path),
        })
    }

    pub fn refresh(&self) {
        if self.inbox.is_some() {
            self.list_inbox();
        }
        self.lister.ask(|control| {
            let (items, problem) = control.list_with_personal(MemPath::root())?;
            let mut status = control.status()?;
            status.count_personal_pending();
            Ok(Message::Listed(status.into(), Listing::new(items), problem))
        });
    }

    /// Fetches the page and the history of what is selected.
    pub fn load(&self) {
        self.load_page();
        self.load_summaries();
        let Some(path) = self.tree.selected().map(|item| item.path.clone()) else { return };
        self.history_reader.ask(move |control| {
            let versions = control.history(path.clone(), MAX_VERSIONS).unwrap_or_default();
            Ok(Message::History(path, versions))
        });
    }

    fn load_page(&self) {
        let Some((subject, item)) =
            self.subject().filter(|_| self.inbox.is_none()).zip(self.tree.selected().cloned())
        else {
            return;
        };
        self.page_reader.ask(move |control| {
            let lines = match &subject {
                Subject::Text(_) => page::text(control, &item),
                Subject::Change(path, change) => page::diff(control, path.clone(), *change),
            };
            let lines = lines.unwrap_or_else(|error| page::note(&format!("{error:#}")));
            Ok(Message::Read(subject, lines))
        });
    }

    pub fn search(&mut self) {
        let words = self.query.clone();
        if words.is_empty() {
            self.tree.set_matches(None);
            return self.load();
        }
        let query = Query {
            words: words.clone(),
            folder: MemPath::root(),
            limit: MAX_MATCHES,
            unfinished: true,
        };
        self.searcher.ask(move |control| Ok(Message::Found(words, control.search(query)?.0)));
    }

    pub fn receive(&mut self, message: Message) {
        match message {
            Message::Connected(events) => {
                (self.events, self.event) = (events.into_iter().rev().collect(), 0);
                self.refresh();
            }
            Message::NewEvents(events) => {
                // The top row follows the news; any other stays with its event.
                self.event +=
                    if self.event > 0 || self.focus == Pane::Activity { events.len() } else { 0 };
                self.events.splice(..0, events.into_iter().rev());
                self.events.truncate(KEPT_EVENTS);
                self.event = self.event.min(self.events.len().saturating_sub(1));
                self.refresh();
            }
            Message::Summaries(summaries) => self.add_summaries(summaries),
            Message::Pending(pending) => self.set_inbox(pending),
            Message::Proposed(pending, lines) => self.show_in_inbox(pending, lines),
            Message::Disconnected => self.status = None,
            Message::Listed(status, listing, problem) => {
                self.notice = self.notice.take().or(problem);
                self.status = Some(*status);
                self.tree.set_listing(listing);
                self.search();
            }
            Message::Found(words, matches) if words == self.query => {
                self.tree.set_matches(Some(matches));
                if matches!(self.mode, Mode::Search) {
                    self.tree.cursor = 0;
                }
                self.load();
            }
            Message::Read(subject, lines) if Some(&subject) == self.subject().as_ref() => {
                self.show(subject, lines);
            }
            Message::History(path, versions)
                if self.tree.selected().is_some_and(|item| item.path == path) =>
            {
                self.show_history(path, versions);
            }
            Message::Failed(error) if !error.is::<Lost>() => {
                self.notice = Some(format!("{error:#}"))
            }
            _ => {}
        }
    }

    fn show(&mut self, subject: Subject, lines: Lines) {
        let (Subject::Text(path) | Subject::Change(path, _)) = &subject;
        if self.page.as_ref().is_none_or(|(shown, _)| *shown != subject)
            || matches!(self.mode, Mode::Search)
        {
            let found = self.tree.matches.iter().flatten().find(|found| found.path == *path);
            let line =
                found.and_then(|found| found.lines.first()).filter(|_| self.focus != Pane::History);
            self.scroll = line.map_or(0, |(number, _)| number.saturating_sub(3));
        }
        self.scroll = self.scroll.min(lines.len().saturating_sub(1));
        self.page = Some((subject, lines));
    }

    fn show_history(&mut self, path: MemPath, versions: Vec<Change>) {
        let subject = self.subject();
        let selected = |it: &Change| subject == Some(Subject::Change(path.clone(), it.change));
        self.version = versions.iter().position(selected).unwrap_or(0);
        self.history = (path, versions);
        if self.subject() != subject {
            self.load_page();
        }
    }
}
