//! All printing. Names and texts come from models, so a terminal never gets them raw.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::crossterm::terminal;
use serde::Serialize;

use crate::protocol::Outcome;
use crate::store::{Diff, Mark};
use crate::text::{safe_line, safe_text};

pub const FAILED: u8 = 1;
pub const WRONG_USAGE: u8 = 2;
pub const NOT_RUNNING: u8 = 3;

/// Ends the command with this exit code, and nothing more to say.
#[derive(Debug, thiserror::Error)]
#[error("exit code {0}")]
pub struct Exit(pub u8);

fn written(result: io::Result<()>) -> anyhow::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Exit(0).into()),
        result => result.context("cannot write the output"),
    }
}

/// A message for the person.
pub fn say(message: impl Display) {
    _ = writeln!(io::stderr(), "{}", safe_text(&message.to_string()));
}

/// Exactly these bytes into a pipe or a file, and their safe form on a terminal.
pub fn bytes(bytes: &[u8]) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    let result = match out.is_terminal() {
        true => out.write_all(safe_text(&String::from_utf8_lossy(bytes)).as_bytes()),
        false => out.write_all(bytes),
    };
    written(result.and_then(|()| out.flush()))
}

/// Text that is safe already, and whose colours are dropped where they do not belong.
pub fn styled(text: &str) -> anyhow::Result<()> {
    // Through a buffer, or dropping the colours would cost a system call for each line.
    let mut buffer = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    buffer.write_all(text.as_bytes())?;
    written(io::stdout().lock().write_all(&buffer.into_inner()))
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    json_lines([value])
}

/// A line for each value. What a terminal would obey is escaped, as JSON allows for any character.
pub fn json_lines(values: impl IntoIterator<Item = impl Serialize>) -> anyhow::Result<()> {
    let mut text = String::new();
    for value in values {
        for c in serde_json::to_string(&value)?.chars() {
            match crate::text::is_command(c) {
                true => text += &format!("\\u{:04x}", u32::from(c)),
                false => text.push(c),
            }
        }
        text.push('\n');
    }
    written(io::stdout().write_all(text.as_bytes()))
}

/// Rows of untrusted cells, in columns.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> anyhow::Result<()> {
    let safe = |row: [String; N]| row.map(|cell| safe_line(&cell).into_owned());
    let rows = Vec::from_iter(rows.into_iter().map(safe));
    let width = |cell: &String| unicode_width::UnicodeWidthStr::width(cell.as_str());
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let mut text = String::new();
    for row in &rows {
        let pad = |(cell, to): (&String, usize)| cell.clone() + &" ".repeat(to - width(cell) + 2);
        let cells = row.iter().zip(widths).filter(|(_, width)| *width > 0);
        text += cells.map(pad).collect::<String>().trim_end();
        text.push('\n');
    }
    styled(&text)
}

/// The flag of every command that makes a change.
#[derive(clap::Args)]
pub struct Report {
    /// Print one JSON object, with the number of the change
    #[arg(long)]
    json: bool,
}

impl Report {
    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn print(&self, outcome: Outcome) -> anyhow::Result<()> {
        if self.json { json(&outcome) } else { line(outcome) }
    }

    /// For a command that has done something even if no memory changed.
    pub fn print_summary(&self, outcome: Outcome) -> anyhow::Result<()> {
        if self.json { json(&outcome) } else { summary(outcome) }
    }
}

/// Says what was done, also if no memory changed.
pub fn summary(outcome: Outcome) -> anyhow::Result<()> {
    match outcome.change {
        Some(_) => line(outcome),
        None => line(format_args!("{}.", outcome.summary)),
    }
}

pub fn diff(diff: &Diff) -> anyhow::Result<()> {
    const PRINTED_AT_ONCE: usize = 64 << 10;
    let mut out = String::new();
    for (mark, line) in &diff.lines {
        let style = match mark {
            Mark::Header => Style::new().bold(),
            Mark::Note | Mark::TooLarge => AnsiColor::Cyan.on_default(),
            Mark::Context => Style::new(),
            Mark::Removed => AnsiColor::Red.on_default(),
            Mark::Added => AnsiColor::Green.on_default(),
        };
        out += &format!("{style}{}{style:#}\n", safe_text(line));
        if out.len() > PRINTED_AT_ONCE {
            styled(&std::mem::take(&mut out))?;
        }
    }
    styled(&out)
}

/// One untrusted line of result.
pub fn line(text: impl Display) -> anyhow::Result<()> {
    styled(&format!("{}\n", safe_line(&text.to_string())))
}

/// Asks before something drastic, unless the user said `--yes`.
pub fn confirm(yes: bool, question: &str) -> anyhow::Result<()> {
    if yes {
        return Ok(());
    }
    ensure!(io::stdin().is_terminal(), "there is no terminal to ask on; pass --yes to go ahead");
    ensure!(agrees(question)?, "nothing was changed");
    Ok(())
}

/// Anything but a yes is a no.
pub fn agrees(question: &str) -> io::Result<bool> {
    Ok(matches!(ask(&format!("{question} [y/N]"))?.as_deref(), Some("y" | "yes")))
}

/// The answer in lower case, or None at the end of the input.
pub fn ask(question: &str) -> io::Result<Option<String>> {
    _ = write!(io::stderr(), "{} ", safe_line(question));
    let mut answer = String::new();
    Ok((io::stdin().read_line(&mut answer)? > 0).then(|| answer.trim().to_lowercase()))
}

/// Waits for one of `keys`, without Enter. None for Ctrl-C, Ctrl-D or Esc.
pub fn ask_for_key(question: &str, keys: &str) -> io::Result<Option<char>> {
    let wait = || loop {
        let Event::Key(key) = event::read()? else { continue };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('c' | 'd'), true) | (KeyCode::Esc, _) => return io::Result::Ok(None),
            (KeyCode::Char(key), false) if keys.contains(key) => return Ok(Some(key)),
            _ => {}
        }
    };
    terminal::enable_raw_mode()?;
    _ = write!(io::stderr(), "{} ", safe_line(question));
    let key = wait();
    terminal::disable_raw_mode()?;
    say(key.as_ref().ok().copied().flatten().unwrap_or(' '));
    key
}

/// A bar on stderr, if that is a terminal. It goes when dropped.
pub fn progress(what: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len} {eta}");
    let bar =
        ProgressBar::new(steps as u64).with_prefix(what).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// Like [`progress`], for work whose length is unknown.
pub fn spinner(what: &'static str) -> ProgressBar {
    let spinner =
        ProgressBar::new_spinner().with_message(what).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(std::time::Duration::from_millis(120));
    spinner
}
