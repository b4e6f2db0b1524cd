//! Reads a request, as leniently as what models really send requires.

use std::fmt;

use serde_json::{Map, Value};

use super::Refusal;
use super::fields::{self, MAX_OTHER};
use super::strays::{self, Stray};
use crate::protocol::DEFAULT_LIMIT;
use crate::recall::brief::{DEFAULT_BUDGET, MIN_BUDGET};
use crate::store::{MemPath, View};
use crate::workspace::personal::ONLY_PERSONAL;

const COMMANDS: &str =
    "view, create, str_replace, insert, delete, rename, search, similar, pins, brief, tidy";

/// A path, and the caller's spelling of it, which replies echo.
pub struct Target<'a> {
    pub path: MemPath,
    pub spelling: &'a str,
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.spelling)
    }
}

/// Checked only once the path turns out to be a file: a folder ignores it.
pub type ViewRange = Result<Option<(i64, i64)>, Refusal>;

pub enum Command<'a> {
    View { target: Target<'a>, range: ViewRange },
    Edit(Edit<'a>),
    Search { words: &'a str, within: Target<'a>, limit: usize },
    Similar { target: Target<'a> },
    Pins,
    Tidy,
    Brief { budget: usize },
}

impl<'a> Command<'a> {
    /// Turns the paths as typed into those of the files that read the same.
    pub fn find_stored(&mut self, tree: &impl View) {
        let mut first = None;
        for target in self.targets() {
            let stored = tree.as_stored(&target.path);
            // A rename may change just the spelling.
            if first.replace(stored.clone()) != Some(stored.clone()) {
                target.path = stored;
            }
        }
    }

    pub fn targets(&mut self) -> impl Iterator<Item = &mut Target<'a>> {
        let (first, second) = match self {
            Self::Edit(Edit { target, kind: EditKind::Rename { to } }) => (Some(target), Some(to)),
            Self::Edit(Edit { target, .. })
            | Self::View { target, .. }
            | Self::Similar { target }
            | Self::Search { within: target, .. } => (Some(target), None),
            Self::Pins | Self::Tidy | Self::Brief { .. } => (None, None),
        };
        first.into_iter().chain(second)
    }
}

pub struct Edit<'a> {
    pub target: Target<'a>,
    pub kind: EditKind<'a>,
}

pub enum EditKind<'a> {
    Create { text: &'a str },
    Replace { old: &'a str, new: &'a str },
    Insert { line: i64, text: &'a str },
    Delete,
    Rename { to: Target<'a> },
}

pub struct Fields {
    known: Map<String, Value>,
    unknown: Vec<Stray>,
}

fn integer(value: &Value) -> Option<i64> {
    match value {
        Value::String(text) => text.trim().parse().ok(),
        _ => value.as_i64().or(value.as_f64().filter(|n| n.fract() == 0.0).map(|n| n as i64)),
    }
}

impl Fields {
    pub fn parse(line: &[u8]) -> Result<Self, Refusal> {
        fields::read(line).map(|(known, unknown)| Self { known, unknown })
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.known.get(name).filter(|value| !value.is_null())
    }

    /// Some clients fill in every field, with an empty string for those that they do not mean.
    fn filled(&self, name: &str) -> Option<&Value> {
        self.get(name).filter(|value| *value != "")
    }

    pub fn guard(&self) -> Result<Option<&str>, Refusal> {
        Ok(self.optional_text("if_sha256")?.filter(|hash| !hash.is_empty()))
    }

    pub fn wants_advice(&self) -> bool {
        self.get("advise").and_then(Value::as_bool) == Some(true)
    }

    pub fn is_only_personal(&self) -> bool {
        self.get(ONLY_PERSONAL).and_then(Value::as_bool) == Some(true)
    }

    pub fn all(&self) -> Map<String, Value> {
        self.known.clone()
    }

    pub fn id(&self) -> Option<Value> {
        self.get("id").cloned()
    }

    pub fn agent(&self) -> Option<&str> {
        self.get("agent")?.as_str().filter(|name| !name.is_empty())
    }

    pub fn name(&self) -> &str {
        self.get("command").and_then(Value::as_str).unwrap_or_default()
    }

    /// The path that was asked for, valid or not.
    pub fn subject(&self) -> &str {
        self.get(self.either("path", "old_path")).and_then(Value::as_str).unwrap_or("/memories")
    }

    fn wrong(&self, name: &str, expected: &str) -> Refusal {
        let fault = if self.get(name).is_some() { "Invalid" } else { "Missing" };
        let mut message = format!("Error: {fault} `{name}` parameter. It should be {expected}");
        if self.get(name).is_none() && !self.unknown.is_empty() {
            let names = self.unknown.iter().take(5).map(|stray| format!("`{}`", stray.name));
            message += &format!(". Unknown parameters: {}", Vec::from_iter(names).join(", "));
        }
        Refusal::bad_request(message)
    }

    /// What was sent and the command does not take, as far as that can make an edit harmful.
    fn strays(&self) -> Vec<Stray> {
        let stray = |name: &&str| {
            let is_blank = fields::is_blank(&self.get(name)?.to_string());
            Some(Stray { name: (*name).to_owned(), is_blank, is_foreign: true })
        };
        strays::foreign_to(self.name())
            .iter()
            .filter_map(stray)
            .chain(self.unknown.iter().cloned())
            .collect()
    }

    fn optional_text(&self, name: &str) -> Result<Option<&str>, Refusal> {
        let text = self.get(name).map(|value| value.as_str());
        text.map(|text| text.ok_or_else(|| self.wrong(name, "a string"))).transpose()
    }

    fn text(&self, name: &str) -> Result<&str, Refusal> {
        self.optional_text(name)?.ok_or_else(|| self.wrong(name, "a string"))
    }

    /// `name`, unless `alias` says more.
    fn either<'a>(&self, name: &'a str, alias: &'a str) -> &'a str {
        let weight = |name| (self.filled(name).is_some(), self.get(name).is_some());
        if weight(alias) > weight(name) { alias } else { name }
    }

    fn integer(&self, name: &str) -> Result<i64, Refusal> {
        self.get(name).and_then(integer).ok_or_else(|| self.wrong(name, "an integer"))
    }

    fn target(&self, name: &str) -> Result<Target<'_>, Refusal> {
        let spelling = self.text(name)?;
        Ok(Target { path: MemPath::from_agent(spelling)?, spelling })
    }

    fn view_range(&self) -> ViewRange {
        let wrong = || self.wrong("view_range", "a pair of line numbers, such as [1, 10]");
        let numbers: Option<Vec<Value>> = match self.filled("view_range") {
            None => None,
            Some(Value::String(text)) if text.len() <= MAX_OTHER => {
                serde_json::from_str(text).map_err(|_| wrong())?
            }
            Some(value) => Some(value.as_array().ok_or_else(wrong)?.clone()),
        };
        match numbers.as_deref() {
            None | Some([]) => Ok(None),
            Some([first, last]) => integer(first).zip(integer(last)).map(Some).ok_or_else(wrong),
            Some(_) => Err(wrong()),
        }
    }

    fn search(&self) -> Result<Command<'_>, Refusal> {
        let root = Target { path: MemPath::root(), spelling: "/memories" };
        let within = self.filled("path").map_or(Ok(root), |_| self.target("path"))?;
        let positive = |value| usize::try_from(integer(value)?).ok().filter(|limit| *limit > 0);
        let limit = self.filled("limit").map_or(Some(DEFAULT_LIMIT), positive);
        let limit = limit.ok_or_else(|| self.wrong("limit", "a positive integer"))?;
        Ok(Command::Search { words: self.text("query")?, within, limit })
    }

    fn brief(&self) -> Result<Command<'_>, Refusal> {
        let enough = |value| usize::try_from(integer(value)?).ok().filter(|it| *it >= MIN_BUDGET);
        let budget = self.filled("budget").map_or(Some(DEFAULT_BUDGET), enough);
        let wrong = || self.wrong("budget", &format!("at least {MIN_BUDGET} bytes"));
        Ok(Command::Brief { budget: budget.ok_or_else(wrong)? })
    }

    pub fn command(&self) -> Result<Command<'_>, Refusal> {
        let (path, kind) = match self.name() {
            "view" => {
                return Ok(Command::View {
                    target: self.target("path")?,
                    range: self.view_range(),
                });
            }
            "search" => return self.search(),
            "similar" => return Ok(Command::Similar { target: self.target("path")? }),
            "pins" => return Ok(Command::Pins),
            "tidy" => return Ok(Command::Tidy),
            "brief" => return self.brief(),
            "create" => ("path", EditKind::Create { text: self.text("file_text")? }),
            "str_replace" => {
                let new = self.optional_text("new_str")?.unwrap_or_default();
                ("path", EditKind::Replace { old: self.text("old_str")?, new })
            }
            "insert" => {
                let text = self.text(self.either("insert_text", "new_str"))?;
                ("path", EditKind::Insert { line: self.integer("insert_line")?, text })
            }
            "delete" => ("path", EditKind::Delete),
            "rename" => {
                (self.either("old_path", "path"), EditKind::Rename { to: self.target("new_path")? })
            }
            "" => return Err(self.wrong("command", &format!("one of: {COMMANDS}"))),
            other => {
                return Err(Refusal::bad_request(format!(
                    "Error: Unknown command `{other:.100}`. It should be one of: {COMMANDS}"
                )));
            }
        };
        let target = self.target(path)?;
        strays::check(self.name(), &self.strays(), |name| match self.get(name) {
            None => strays::Sent::Missing,
            Some(value) if value == "" => strays::Sent::Empty,
            Some(_) => strays::Sent::Filled,
        })?;
        Ok(Command::Edit(Edit { target, kind }))
    }
}
