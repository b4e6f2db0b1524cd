//! What a key or the mouse does.

use std::path::PathBuf;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::app::{App, Pane};
use super::draw::Areas;
use super::keys::{self, Action};
use super::mode::{Mode, Operation};
use crate::store::Body;

/// What only the owner of the terminal can do.
pub enum Effect {
    Edit(PathBuf),
    Repaint,
    Quit,
}

pub fn step(cursor: &mut usize, by: isize, rows: usize) {
    *cursor = cursor.saturating_add_signed(by).min(rows.saturating_sub(1));
}

/// Applies a key to a line of text, if it is one for that.
fn type_into(text: &mut String, key: KeyEvent) -> bool {
    match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Char('u'), true) => text.clear(),
        (KeyCode::Char('h'), true) | (KeyCode::Backspace, _) => _ = text.pop(),
        (KeyCode::Char(c), false) => text.push(c),
        _ => return false,
    }
    true
}

impl App {
    pub fn key(&mut self, key: KeyEvent) -> Option<Effect> {
        self.notice = None;
        self.try_key(key).unwrap_or_else(|error| {
            self.mode = Mode::Error(format!("{error:#}"));
            None
        })
    }

    fn try_key(&mut self, key: KeyEvent) -> anyhow::Result<Option<Effect>> {
        match (std::mem::replace(&mut self.mode, Mode::Browse), key.code) {
            (_, KeyCode::Char('c')) if key.modifiers == KeyModifiers::CONTROL => {
                return Ok(Some(Effect::Quit));
            }
            // Also where a question mark would be text.
            (_, KeyCode::F(1)) => self.mode = Mode::Help,
            (Mode::Browse, _) if self.inbox.is_some() => return self.inbox_key(key),
            (Mode::Browse, _) | (Mode::Search, KeyCode::Esc) => {
                return keys::action(key).map_or(Ok(None), |action| self.act(action));
            }
            (Mode::Confirm(_, operation), KeyCode::Char('y' | 'Y')) => self.perform(operation)?,
            (Mode::SaveAs(path, to), KeyCode::Enter) => {
                self.perform(Operation::Save { path, to: to.into(), overwrite: false })?;
            }
            (Mode::Search, KeyCode::Enter) | (Mode::SaveAs(..), KeyCode::Esc) => {}
            (Mode::SaveAs(path, mut to), _) => {
                type_into(&mut to, key);
                self.mode = Mode::SaveAs(path, to);
            }
            (Mode::Search, _) => {
                self.mode = Mode::Search;
                if type_into(&mut self.query, key) {
                    self.search();
                } else if let Some(Action::Move(by)) = keys::action(key) {
                    self.move_in(Pane::Memories, by);
                }
            }
            (Mode::Confirm(..) | Mode::Help | Mode::Error(_), _) => {}
        }
        Ok(None)
    }

    fn act(&mut self, action: Action) -> anyhow::Result<Option<Effect>> {
        let folder = self.tree.selected().filter(|item| item.body == Body::Folder);
        match action {
            Action::Quit => return Ok(Some(Effect::Quit)),
            Action::Enter if let Some(folder) = folder => {
                return self.act(Action::Fold { close: !self.tree.is_collapsed(&folder.path) });
            }
            Action::Enter | Action::Edit => return Ok(Some(Effect::Edit(self.file_to_edit()?))),
            Action::Refresh => {
                self.refresh();
                return Ok(Some(Effect::Repaint));
            }
            Action::Move(by) => self.move_in(self.focus, by),
            Action::Scroll(by) => self.scroll_by(by),
            Action::Fold { close } => {
                self.tree.fold(close);
                self.go_to(Pane::Memories);
            }
            Action::Pane { back } => self.go_to(match (self.focus, back) {
                (Pane::Memories, false) | (Pane::Activity, true) => Pane::History,
                (Pane::History, false) | (Pane::Memories, true) => Pane::Activity,
                (Pane::Activity, false) | (Pane::History, true) => Pane::Memories,
            }),
            Action::Search => (self.mode, self.focus) = (Mode::Search, Pane::Memories),
            Action::Inbox => {
                self.inbox = Some(Default::default());
                self.list_inbox();
            }
            Action::Help => self.mode = Mode::Help,
            Action::Back if self.focus != Pane::Memories => self.go_to(Pane::Memories),
            Action::Back => {
                self.query.clear();
                self.search();
            }
            other => self.propose(other)?,
        }
        Ok(None)
    }

    fn go_to(&mut self, pane: Pane) {
        (self.focus, self.version, self.event) = (pane, 0, 0);
        self.load();
    }

    fn move_in(&mut self, pane: Pane, by: isize) {
        let versions = self.versions().len();
        match pane {
            Pane::Memories => step(&mut self.tree.cursor, by, self.tree.rows.len()),
            Pane::History => step(&mut self.version, by, versions),
            Pane::Activity => step(&mut self.event, by, self.events.len()),
        }
        self.focus = pane;
        self.load();
    }

    fn scroll_by(&mut self, by: isize) {
        step(&mut self.scroll, by, self.page.as_ref().map_or(0, |(_, lines)| lines.len()));
    }

    /// The wheel moves in the pane under the pointer.
    pub fn mouse(&mut self, mouse: MouseEvent, areas: &Areas) {
        let by = match (mouse.kind, &self.mode) {
            (MouseEventKind::ScrollDown, Mode::Browse) => 1,
            (MouseEventKind::ScrollUp, Mode::Browse) => -1,
            _ => return,
        };
        let panes = [
            (areas.tree, Pane::Memories),
            (areas.history, Pane::History),
            (areas.activity, Pane::Activity),
        ];
        match panes
            .into_iter()
            .find(|(area, _)| area.contains(Position::new(mouse.column, mouse.row)))
        {
            Some((_, pane)) => self.move_in(pane, by),
            None => self.scroll_by(3 * by),
        }
    }
}
