//! The panes.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::Frame;
use ratatui::layout::Constraint::{self, Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Cell, Paragraph, Row, Table, Wrap};
use unicode_width::UnicodeWidthStr;

use crate::store::{Body, Mark};
use crate::text::{self, safe_line};
use crate::ui::app::{App, Pane};
use crate::ui::inbox::Inbox;
use crate::ui::page::Subject;

const WELCOME: &str = "No memories yet. Connect an agent:

  memmount connect claude

or without a name, all that you have. Then ask it to remember something.";

fn border(title: &str, focused: bool) -> Block<'static> {
    let block = Block::bordered().title(format!(" {} ", safe_line(title)));
    match focused {
        true => block.border_type(BorderType::Thick).border_style(Style::new().green().bold()),
        false => block.border_type(BorderType::Rounded),
    }
}

fn cell(text: impl AsRef<str>) -> Cell<'static> {
    safe_line(text.as_ref()).into_owned().into()
}

/// Not "2m ago", which would need a clock that keeps the process awake.
fn when(time: impl Into<Timestamp>, today: &str) -> Cell<'static> {
    let [then, now] =
        [time.into(), Timestamp::now()].map(|it| it.to_zoned_datetime(TimeZone::system()));
    let format = match (then.date() == now.date(), then.year() == now.year()) {
        (true, _) => today,
        (_, true) => "%b %d",
        _ => "%Y",
    };
    Line::from(then.strftime(format).to_string()).right_aligned().into()
}

/// A pane with a cursor, which builds only the rows that show.
struct List<'a> {
    title: &'a str,
    focused: bool,
    cursor: usize,
    rows: usize,
    widths: &'a [Constraint],
    /// For each row, a line below it or an empty text. Only for a list that fits with them.
    captions: &'a [String],
}

impl List<'_> {
    fn draw(
        self,
        frame: &mut Frame<'_>,
        area: Rect,
        top: &mut usize,
        row: impl Fn(usize) -> Row<'static>,
    ) {
        let height = usize::from(area.height.saturating_sub(2)).max(1);
        *top = (*top)
            .min(self.rows.saturating_sub(height))
            .clamp(self.cursor.saturating_sub(height - 1), self.cursor);
        let rows = (*top..self.rows.min(*top + height)).flat_map(|index| {
            let is_selected = index == self.cursor && self.focused;
            let caption = self.captions.get(index).filter(|it| !it.is_empty());
            let caption = caption.map(|it| Row::new([cell(it.clone()).column_span(3).dim()]));
            [if is_selected { row(index).reversed() } else { row(index) }]
                .into_iter()
                .chain(caption)
        });
        let mut block = border(self.title, self.focused);
        if self.rows > height {
            block = block.title_bottom(
                Line::from(format!(" {} of {} ", self.cursor + 1, self.rows)).right_aligned(),
            );
        }
        frame.render_widget(Table::new(rows, self.widths).block(block), area);
    }
}

/// As much of `text` as fits in `room` columns, with a mark if there is more.
fn fitted(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.into();
    }
    let starts = text.char_indices().map(|(end, _)| &text[..end]);
    let start = starts.take_while(|it| it.width() < room).last().filter(|it| !it.is_empty());
    start.map(|it| format!("{it}…")).unwrap_or_default()
}

pub fn tree(frame: &mut Frame<'_>, area: Rect, app: &App, top: &mut usize) {
    let tree = &app.tree;
    let title = tree.matches.as_ref().map_or("Memories".into(), |it| {
        format!("{} for {}", text::count(it.len(), "file"), app.query)
    });
    /// The borders, the other two columns and the gaps.
    const BESIDE_NAME: usize = 2 + 5 + 6 + 2;
    const CAPTION_INDENT: &str = "      ";
    let widths = &[Fill(1), Length(5), Length(6)];
    let summary = |index: usize, room: usize| {
        let content = tree.item(tree.rows[index]).body.content();
        let summary = content.and_then(|it| app.summaries.get(&it)).map_or("", String::as_str);
        fitted(&safe_line(summary), room)
    };
    // A summary gets a line of its own if there is room, and else what the name leaves.
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let caption = |index| {
        let text = summary(index, width.saturating_sub(2 + CAPTION_INDENT.len()));
        if text.is_empty() { text } else { format!("{CAPTION_INDENT}{text}") }
    };
    let mut captions = Vec::from_iter((0..tree.rows.len().min(height)).map(caption));
    if tree.rows.len() + captions.iter().filter(|it| !it.is_empty()).count() + 2 > height {
        captions.clear();
    }
    let list = List {
        title: &title,
        focused: app.focus == Pane::Memories,
        cursor: tree.cursor,
        rows: tree.rows.len(),
        widths,
        captions: &captions,
    };
    list.draw(frame, area, top, |index| {
        let (row, item) = (tree.rows[index], tree.item(tree.rows[index]));
        let indent = "  ".repeat(item.path.relative().matches('/').count().min(6));
        let name = match item.body {
            _ if row.flat => {
                format!("{} {}", if item.pinned { '★' } else { ' ' }, item.path.relative())
            }
            _ if item.path.is_root() => item.path.to_string(),
            Body::Folder if tree.is_collapsed(&item.path) => {
                format!("{indent}▸ {}/", item.path.name())
            }
            Body::Folder => format!("{indent}▾ {}/", item.path.name()),
            _ => format!("{indent}  {}", item.path.name()),
        };
        let size = text::size(tree.size(row));
        // 123.4K is too wide.
        let size = size
            .split_once('.')
            .filter(|_| size.len() > 5)
            .map_or(size.clone(), |(whole, rest)| whole.to_owned() + &rest[1..]);
        let accessed = if tree.is_empty() { Cell::default() } else { when(item.accessed, "%H:%M") };
        let name = format!("{}  ", safe_line(&name));
        let room =
            if captions.is_empty() { width.saturating_sub(BESIDE_NAME + name.width()) } else { 0 };
        let name = Line::from_iter([name.into(), summary(index, room).dim()]);
        let row = Row::new([name.into(), Line::from(size).right_aligned().into(), accessed]);
        if index == tree.cursor { row.bold() } else { row }
    });
}

fn coloured((mark, text): &(Mark, String)) -> Line<'_> {
    match (mark, Line::from(text.as_str())) {
        (Mark::Header, line) => line.bold(),
        (Mark::Note | Mark::TooLarge, line) => line.cyan(),
        (Mark::Context, line) => line,
        (Mark::Removed, line) => line.red(),
        (Mark::Added, line) => line.green(),
    }
}

pub fn inbox(frame: &mut Frame<'_>, area: Rect, inbox: &Inbox, top: &mut usize) {
    let [left, right] = Layout::horizontal([Fill(2), Fill(3)]).areas(area);
    let (cursor, rows, widths) = (inbox.cursor, inbox.pending.len(), &[Length(9), Fill(1)]);
    List { title: &inbox.title(), focused: true, cursor, rows, widths, captions: &[] }.draw(
        frame,
        left,
        top,
        |index| {
            let pending = &inbox.pending[index];
            let mark = if pending.is_pinned || pending.is_rule { "!" } else { " " };
            Row::new([
                cell(format!("{mark} {}", pending.sides.status())),
                cell(pending.path.relative()),
            ])
        },
    );
    let title = inbox
        .shown
        .as_ref()
        .map_or("Diff".into(), |(it, _)| format!("By {}: {}", it.actors.join(", "), it.marks()));
    let lines = inbox.shown.iter().flat_map(|(_, lines)| lines).skip(inbox.scroll);
    let text = match rows {
        0 => Paragraph::new("Nothing waits for review."),
        _ => Paragraph::new(Vec::from_iter(lines.take(area.height.into()).map(coloured))),
    };
    frame.render_widget(text.wrap(Wrap { trim: false }).block(border(&title, false)), right);
}

pub fn page(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let page = app.page.as_ref().filter(|_| app.tree.selected().is_some());
    let title = page.map_or("Text".into(), |(subject, _)| match subject {
        Subject::Text(path) => path.to_string(),
        Subject::Change(_, change) => format!("Change {change}"),
    });
    let lines = page.iter().flat_map(|(_, lines)| lines).skip(app.scroll).take(area.height.into());
    let lines = lines.map(coloured);
    let text = match app.tree.is_empty() && app.focus != Pane::History {
        true => Paragraph::new(WELCOME),
        false => Paragraph::new(Vec::from_iter(lines)),
    };
    frame.render_widget(text.wrap(Wrap { trim: false }).block(border(&title, false)), area);
}

/// The width of a column that holds `texts`, up to `most`.
fn fitting(texts: impl Iterator<Item = String>, most: u16) -> Constraint {
    Length(texts.map(|text| Line::from(text).width()).max().unwrap_or(0).min(most.into()) as u16)
}

pub fn history(frame: &mut Frame<'_>, area: Rect, app: &App, top: &mut usize) {
    let versions = app.versions();
    let who = |index: usize| text::who(&versions[index].actor, versions[index].host.as_deref());
    let numbers = fitting(versions.iter().take(1).map(|it| it.change.to_string()), 10);
    let widths = &[
        numbers,
        Length(6),
        fitting((0..versions.len()).map(who), area.width / 4),
        Length(6),
        Fill(1),
    ];
    let list = List {
        title: "History",
        focused: app.focus == Pane::History,
        cursor: app.version,
        rows: versions.len(),
        widths,
        captions: &[],
    };
    list.draw(frame, area, top, |index| {
        let version = &versions[index];
        let own = app.history.0.to_string();
        let what = version
            .summary()
            .replace(&format!(" {own}/"), " ")
            .replace(&format!("{} {own}", version.action), &version.action.to_string());
        Row::new([
            cell(version.change.to_string()),
            when(version.time, "%H:%M"),
            cell(who(index)),
            cell(version.via.to_string()),
            cell(what),
        ])
    });
}

pub fn activity(frame: &mut Frame<'_>, area: Rect, app: &App, top: &mut usize) {
    let events = &app.events;
    let who = |index: usize| text::who(&events[index].author.actor, events[index].host.as_deref());
    let widths = &[
        Length(1),
        Length(8),
        fitting((0..events.len()).map(who), area.width / 5),
        Length(11),
        Fill(1),
    ];
    let list = List {
        title: "Activity",
        focused: app.focus == Pane::Activity,
        cursor: app.event,
        rows: events.len(),
        widths,
        captions: &[],
    };
    list.draw(frame, area, top, |index| {
        let event = &events[index];
        let mark = if event.error.is_some() { cell("✗").red() } else { cell("✓").green() };
        Row::new([
            mark,
            when(event.time, "%H:%M:%S"),
            cell(who(index)),
            cell(&event.command),
            cell(event.summary()),
        ])
    });
}
