//! The inbox: the memories that wait for review, each with its diff.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, ensure};
use ratatui::crossterm::event::{KeyCode, KeyEvent};

use super::Message;
use super::app::App;
use super::input::{Effect, step};
use super::keys::{self, Action};
use super::mode::{Mode, Operation};
use super::page::{self, Lines};
use crate::protocol::{Control, Pending, ReviewFilter, Verdict};
use crate::store::{MemPath, Sides, Time};
use crate::text;

/// What `t` goes through, in hours.
const SPANS: [(u64, &str); 3] = [(1, "last hour"), (24, "last day"), (7 * 24, "last week")];

#[derive(Default)]
pub struct Inbox {
    all: Vec<Pending>,
    /// Those that the filter lists.
    pub pending: Vec<Pending>,
    filter: ReviewFilter,
    /// Which of `SPANS` the filter has.
    span: Option<usize>,
    pub cursor: usize,
    /// What is on the screen. A verdict is on this, and not on what has come since.
    pub shown: Option<(Pending, Lines)>,
    pub scroll: usize,
}

impl Inbox {
    pub fn title(&self) -> String {
        let (listed, all) = (self.pending.len(), self.all.len());
        let filters =
            self.filter.actor.as_deref().into_iter().chain(self.span.map(|it| SPANS[it].1));
        match Vec::from_iter(filters).join(", ") {
            filters if filters.is_empty() => format!("Inbox: {all}"),
            filters => format!("{listed} of {all}: {filters}"),
        }
    }

    /// After the last one comes no filter.
    fn filter_by_next_actor(&mut self) {
        let actors = BTreeSet::from_iter(self.all.iter().flat_map(|it| &it.actors));
        let next = actors.into_iter().find(|it| Some(*it) > self.filter.actor.as_ref());
        self.filter.actor = next.cloned();
    }

    fn filter_by_next_span(&mut self) {
        self.span = Some(self.span.map_or(0, |it| it + 1)).filter(|it| *it < SPANS.len());
        self.filter.since = self.span.map(|it| Time::ago(Duration::from_secs(SPANS[it].0 * 3600)));
    }

    /// The question before a verdict on all that is listed.
    fn ask_about_all(&self, verdict: Verdict) -> anyhow::Result<Mode> {
        let taken = self.pending.iter().filter(|it| self.filter.takes(it));
        let as_shown = |it: &Pending| {
            let shown =
                self.shown.iter().map(|(shown, _)| shown).find(|shown| shown.path == it.path);
            shown.unwrap_or(it).version()
        };
        let versions = Vec::from_iter(taken.map(as_shown));
        let rest = match self.pending.len() - versions.len() {
            0 => String::new(),
            count => format!("\n{count} with changes that the filter leaves out will still wait."),
        };
        ensure!(!versions.is_empty(), "There is nothing here to decide at once.{rest}");
        let verb = if verdict == Verdict::Reject { "Reject" } else { "Accept" };
        let question =
            format!("{verb} the changes to {}?{rest}", text::count(versions.len(), "memory"));
        Ok(Mode::Confirm(question, Operation::Judge(verdict, versions)))
    }
}

impl App {
    pub fn list_inbox(&self) {
        self.inbox_lister.ask(|control| Ok(Message::Pending(control.pending_with_personal()?.0)));
    }

    /// The diff on the screen stays while its memory waits, so that it never changes under a key.
    pub fn set_inbox(&mut self, all: Vec<Pending>) {
        let Some(inbox) = &mut self.inbox else { return };
        let pending = Vec::from_iter(all.iter().filter(|it| inbox.filter.lists(it)).cloned());
        let path = inbox.pending.get(inbox.cursor).map(|it| &it.path);
        let same = pending.iter().position(|it| Some(&it.path) == path);
        inbox.cursor = same.unwrap_or(inbox.cursor).min(pending.len().saturating_sub(1));
        (inbox.all, inbox.pending) = (all, pending);
        if same.is_none() || inbox.shown.is_none() {
            self.load_diff();
        }
    }

    fn load_diff(&mut self) {
        let Some(inbox) = &mut self.inbox else { return };
        (inbox.shown, inbox.scroll) = (None, 0);
        let Some(pending) = inbox.pending.get(inbox.cursor).cloned() else { return };
        self.page_reader.ask(move |control| {
            let lines = page::of_diff(control.review_diff(&pending)?);
            Ok(Message::Proposed(pending, lines))
        });
    }

    pub fn show_in_inbox(&mut self, pending: Pending, lines: Lines) {
        let is_selected = |inbox: &&mut Inbox| {
            inbox.pending.get(inbox.cursor).is_some_and(|it| it.path == pending.path)
        };
        if let Some(inbox) = self.inbox.as_mut().filter(is_selected) {
            inbox.shown = Some((pending, lines));
        }
    }

    pub fn inbox_key(&mut self, key: KeyEvent) -> anyhow::Result<Option<Effect>> {
        let Some(inbox) = &mut self.inbox else { return Ok(None) };
        let shown =
            inbox.shown.as_ref().map(|(it, _)| it.clone()).context("No memory is selected.");
        let verdict = match (key.code, keys::action(key)) {
            (_, Some(action @ (Action::Move(_) | Action::Quit))) => {
                return Ok(self.look_around(Some(action)));
            }
            (KeyCode::Char('a'), _) => Verdict::Accept,
            (KeyCode::Char('p'), _) => Verdict::AcceptAndPin,
            (KeyCode::Char('r'), _) => Verdict::Reject,
            (KeyCode::Char(key @ ('A' | 'R')), _) => {
                let verdict = if key == 'A' { Verdict::Accept } else { Verdict::Reject };
                self.mode = inbox.ask_about_all(verdict)?;
                return Ok(None);
            }
            (KeyCode::Char(key @ ('f' | 't')), _) => {
                if key == 'f' {
                    inbox.filter_by_next_actor()
                } else {
                    inbox.filter_by_next_span()
                }
                let all = std::mem::take(&mut inbox.all);
                (inbox.pending, inbox.cursor) = (Vec::new(), 0);
                self.set_inbox(all);
                return Ok(None);
            }
            (_, Some(Action::Edit)) => {
                inbox.shown = None;
                return Ok(Some(Effect::Edit(self.place_of(&shown?.path)?)));
            }
            (_, action) => return Ok(self.look_around(action)),
        };
        self.perform(Operation::Judge(verdict, vec![shown?.version()])).map(|()| None)
    }

    /// Returns what was done, in words.
    pub fn judge(
        &mut self,
        control: &mut Control,
        verdict: Verdict,
        versions: Vec<(MemPath, Sides)>,
    ) -> anyhow::Result<String> {
        let summaries = control.judge(verdict, versions).map(|outcome| Ok(outcome?.summary));
        let summaries = summaries.collect::<anyhow::Result<Vec<_>>>();
        self.inbox.iter_mut().for_each(|inbox| inbox.shown = None);
        self.list_inbox();
        Ok(summaries?.join(". "))
    }

    fn look_around(&mut self, action: Option<Action>) -> Option<Effect> {
        let inbox = self.inbox.as_mut()?;
        match action? {
            Action::Move(by) => {
                step(&mut inbox.cursor, by, inbox.pending.len());
                self.load_diff();
            }
            Action::Scroll(by) => step(&mut inbox.scroll, by, inbox.shown.as_ref()?.1.len()),
            Action::Back | Action::Inbox => {
                self.inbox = None;
                self.load();
            }
            Action::Help => self.mode = Mode::Help,
            Action::Quit => return Some(Effect::Quit),
            _ => {}
        }
        None
    }
}
