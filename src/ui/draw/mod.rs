//! Drawing. It uses the terminal's own colours and background, which suit light and dark alike,
//! and no colour is the only sign of anything.

mod bars;
mod panes;

use ratatui::Frame;
use ratatui::layout::{
    Constraint::{Fill, Length, Percentage},
    Layout, Rect,
};
use ratatui::style::Color;

use super::app::App;

#[derive(Default)]
pub struct Areas {
    pub tree: Rect,
    pub page: Rect,
    pub history: Rect,
    pub activity: Rect,
    status: Rect,
    keys: Rect,
}

pub struct View {
    pub areas: Areas,
    /// The first row that shows, in the tree, the history and the activity.
    tops: [usize; 3],
    inbox_top: usize,
    colour: bool,
}

impl Areas {
    fn of(screen: Rect) -> Self {
        let list = Length((screen.height / 4).max(3));
        let [top, activity, status, keys] =
            Layout::vertical([Fill(1), list, Length(1), Length(1)]).areas(screen);
        let [tree, right] = Layout::horizontal([Percentage(42), Fill(1)]).areas(top);
        let [page, history] = Layout::vertical([Fill(1), list]).areas(right);
        Self { tree, page, history, activity, status, keys }
    }
}

impl View {
    pub fn new() -> Self {
        let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { areas: Areas::default(), tops: [0; 3], inbox_top: 0, colour }
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>, app: &App) {
        self.areas = Areas::of(frame.area());
        let (areas, [tree, history, activity]) = (&self.areas, &mut self.tops);
        if let Some(inbox) = &app.inbox {
            panes::inbox(
                frame,
                areas.tree.union(areas.page).union(areas.activity),
                inbox,
                &mut self.inbox_top,
            );
        } else {
            panes::tree(frame, areas.tree, app, tree);
            panes::page(frame, areas.page, app);
            panes::history(frame, areas.history, app, history);
            panes::activity(frame, areas.activity, app, activity);
        }
        bars::status(frame, areas.status, app);
        bars::keys(frame, areas.keys, app);
        bars::popup(frame, app);
        if !self.colour {
            frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
        }
    }
}
