//! Taking the terminal over, and always giving it back.

use std::io::{self, stdout};

use ratatui::DefaultTerminal;
use ratatui::crossterm::Command as Escape;
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::event::DisableMouseCapture;
use ratatui::crossterm::execute;

pub struct Screen(pub DefaultTerminal);

/// Buttons and the wheel. crossterm's own command also reports each move of the pointer.
struct ReportWheel;

impl Escape for ReportWheel {
    fn write_ansi(&self, out: &mut impl std::fmt::Write) -> std::fmt::Result {
        out.write_str("\x1b[?1000h\x1b[?1006h")
    }
}

impl Screen {
    pub fn take() -> io::Result<Self> {
        let screen = Self(ratatui::try_init()?);
        execute!(stdout(), ReportWheel)?;
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = execute!(stdout(), DisableMouseCapture, Show);
        _ = ratatui::try_restore();
    }
}
