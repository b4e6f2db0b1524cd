//! The two lines at the bottom, and the box that asks or explains.

use ratatui::Frame;
use ratatui::layout::{Constraint::Length, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph, Wrap};

use crate::protocol::Status;
use crate::text::safe_line;
use crate::ui::app::{App, Pane};
use crate::ui::keys::{ACTIVITY_HINTS, HELP, HISTORY_HINTS, INBOX_HELP, INBOX_HINTS, MEMORY_HINTS};
use crate::ui::mode::Mode;

const POPUP_WIDTH: u16 = 64;

/// What is wrong comes first, where a narrow screen does not cut it off.
fn troubles(status: &Status) -> Vec<String> {
    let mirror = status.mirror.as_ref().and_then(|mirror| mirror.problem.as_ref());
    mirror
        .map(|problem| format!("mirror paused: {problem}"))
        .into_iter()
        .chain(
            status
                .remote
                .iter()
                .filter_map(|it| Some(format!("sync failed: {}", it.problem.as_ref()?))),
        )
        .chain(status.warnings.clone())
        .collect()
}

pub fn status(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let line = match (&app.status, &app.notice) {
        (None, _) => {
            Line::from("The daemon has stopped. Waiting for it: `memmount mount` starts it.")
                .red()
                .bold()
        }
        (_, Some(notice)) => Line::from(safe_line(notice).into_owned()).bold(),
        (Some(status), None) => {
            let troubles = troubles(status);
            let mirror = status
                .mirror
                .as_ref()
                .map_or(Some("no mirror"), |it| it.problem.is_none().then_some("mirror ok"));
            let mount = status
                .mountpoint
                .as_ref()
                .map_or("not mounted".into(), |it| it.display().to_string());
            let pending = status
                .review
                .filter(|it| it.pending > 0)
                .map(|it| format!("{} to review (i)", it.pending));
            let parts = troubles
                .iter()
                .chain(&pending)
                .chain(&status.backend)
                .map(String::as_str)
                .chain(mirror)
                .chain([&*mount]);
            let line = Line::from(safe_line(&Vec::from_iter(parts).join(" · ")).into_owned());
            if troubles.is_empty() { line } else { line.red() }
        }
    };
    frame.render_widget(line, area);
}

pub fn keys(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let typed = match &app.mode {
        Mode::Search => format!("Search: {}", app.query),
        Mode::SaveAs(_, to) => format!("Save as: {to}"),
        _ => {
            let hints = match app.focus {
                _ if app.inbox.is_some() => INBOX_HINTS,
                Pane::Memories => MEMORY_HINTS,
                Pane::History => HISTORY_HINTS,
                Pane::Activity => ACTIVITY_HINTS,
            };
            let hint = |hint: &'static str| {
                let (key, meaning) = hint.split_once(' ').unwrap_or_default();
                [key.cyan().bold(), format!(" {meaning}  ").into()]
            };
            return frame.render_widget(Line::from_iter(hints.split("  ").flat_map(hint)), area);
        }
    };
    let line = Line::from(safe_line(&typed).into_owned());
    let width = u16::try_from(line.width()).unwrap_or(u16::MAX);
    let hidden = width.saturating_sub(area.width.saturating_sub(1));
    frame.set_cursor_position((area.x + width - hidden, area.y));
    frame.render_widget(Paragraph::new(line).scroll((0, hidden)), area);
}

pub fn popup(frame: &mut Frame<'_>, app: &App) {
    let plain = |text: &str| {
        Vec::from_iter(text.lines().map(|line| Line::from(safe_line(line).into_owned())))
    };
    let (title, lines, answer) = match &app.mode {
        Mode::Confirm(question, _) => (" Confirm ", plain(question), " y yes · any other key no "),
        Mode::Error(error) => (" Not done ", plain(error), " any key "),
        Mode::Help => {
            let troubles =
                app.status.iter().flat_map(troubles).flat_map(|it| plain(&it)).map(Line::red);
            let keys: &[_] = if app.inbox.is_some() { &INBOX_HELP } else { &HELP };
            let keys = keys.iter().map(|&(keys, meaning)| {
                Line::from_iter([format!("{keys:11}").cyan().bold(), meaning.into()])
            });
            (" Keys ", troubles.chain(keys).collect(), " any key ")
        }
        Mode::Browse | Mode::Search | Mode::SaveAs(..) => return,
    };
    // Wrapping at words leaves part of each row empty.
    let rows = |line: &Line<'_>| {
        if line.width() <= usize::from(POPUP_WIDTH - 4) { 1 } else { line.width() / 45 + 1 }
    };
    let height = u16::try_from(lines.iter().map(rows).sum::<usize>() + 2).unwrap_or(u16::MAX);
    let area = frame.area().centered(Length(POPUP_WIDTH), Length(height));
    let block = Block::bordered().border_type(BorderType::Double).padding(Padding::horizontal(1));
    let block = block.title(title).title_bottom(Line::from(answer).right_aligned());
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }).block(block), area);
}
