//! Which lines of a Markdown text are inside a code fence.

/// The run of backticks or tildes that makes `line` a code fence.
pub fn fence(line: &str) -> Option<&str> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (run, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (run.len() >= 3 && !(mark == '`' && info.contains('`'))).then_some(run)
}

/// Follows the fences of a text, line by line.
#[derive(Default)]
pub struct Fences<'a> {
    open: Option<&'a str>,
}

impl<'a> Fences<'a> {
    pub fn read(&mut self, line: &'a str) {
        let closes =
            |run| fence(line).is_some_and(|end| end.starts_with(run) && end == line.trim());
        self.open = match self.open {
            None => fence(line),
            Some(run) => (!closes(run)).then_some(run),
        };
    }

    /// Whether the lines so far end inside a fence.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }
}
