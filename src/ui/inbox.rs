//! The inbox: the memories that wait for review, each with its diff.

use anyhow::Context;
use ratatui::crossterm::event::{KeyCode, KeyEvent};

use super::Message;
use super::app::App;
use super::input::{Effect, step};
use super::keys::{self, Action};
use super::mode::Operation;
use super::page::{self, Lines};
use crate::protocol::Command;
use crate::store::Pending;

#[derive(Default)]
pub struct Inbox {
    pub pending: Vec<Pending>,
    pub cursor: usize,
    /// What is on the screen. A verdict is on this, and not on what has come since.
    pub shown: Option<(Pending, Lines)>,
    pub scroll: usize,
}

impl App {
    pub fn list_inbox(&self) {
        self.inbox_lister.ask(|control| Ok(Message::Pending(control.pending_with_personal()?.0)));
    }

    /// The diff on the screen stays while its memory waits, so that it never changes under a key.
    pub fn set_inbox(&mut self, pending: Vec<Pending>) {
        let Some(inbox) = &mut self.inbox else { return };
        let path = inbox.pending.get(inbox.cursor).map(|it| &it.path);
        let same = pending.iter().position(|it| Some(&it.path) == path);
        inbox.cursor = same.unwrap_or(inbox.cursor).min(pending.len().saturating_sub(1));
        inbox.pending = pending;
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
        let command = match (key.code, keys::action(key)) {
            (KeyCode::Char('a'), _) => shown.map(|it| Command::AcceptShown(it.path, it.sides))?,
            (KeyCode::Char('r'), _) => Command::Reject(vec![shown?.path]),
            (_, Some(Action::Edit)) => {
                inbox.shown = None;
                return Ok(Some(Effect::Edit(self.place_of(&shown?.path)?)));
            }
            (_, action) => return Ok(self.look_around(action)),
        };
        inbox.shown = None;
        let done = self.perform(Operation::Command(command));
        self.list_inbox();
        done.map(|()| None)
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
            Action::Quit => return Some(Effect::Quit),
            _ => {}
        }
        None
    }
}
