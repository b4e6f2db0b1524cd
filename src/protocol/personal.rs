//! The personal store as a client sees it from a project: requests below `@user` go to its daemon,
//! and the paths in its replies come back below `@user`.

use std::io::Read;

use super::transfer::read_content;
use super::{Attachment, Command, Outcome, Request};
use crate::protocol::{Applicable, Finding, Listed, Match, Pending};
use crate::store::{BlamedLine, Change, Diff, Event, Item, Mark, MemPath, Redaction};
use crate::workspace::personal::{inward, outward, outward_text};

impl Command {
    fn paths(&mut self) -> Vec<&mut MemPath> {
        match self {
            Self::Pin { path, .. }
            | Self::Restore { path, .. }
            | Self::Delete(path)
            | Self::Save { path, .. }
            | Self::Append { path, .. }
            | Self::UndoIn(path, _) => vec![path],
            Self::Rename(from, to) => vec![from, to],
            Self::Judge(_, versions) => versions.iter_mut().map(|(path, _)| path).collect(),
            Self::Import { files, .. } | Self::ImportOwnNotes { files, .. } => {
                files.iter_mut().map(|(path, _)| path).collect()
            }
            Self::MoveIn { files, pins, .. } => {
                files.iter_mut().map(|(path, _)| path).chain(pins).collect()
            }
            Self::MoveOut { copied, .. } => copied.iter_mut().map(|(path, _)| path).collect(),
            Self::Fix(fixes) => fixes.iter_mut().map(|(path, _)| path).collect(),
            Self::Undo(_) => Vec::new(),
        }
    }
}

impl Request {
    pub fn paths(&mut self) -> Vec<&mut MemPath> {
        match self {
            Self::History { path, .. }
            | Self::Show { path, .. }
            | Self::Read { path, .. }
            | Self::List(path)
            | Self::Diff { path, .. }
            | Self::DiffSince { path, .. }
            | Self::Blame(path)
            | Self::Pending(path)
            | Self::ReviewDiff(path, _)
            | Self::Redact(path) => vec![path],
            Self::Shown { versions, .. } => versions.iter_mut().map(|(path, _)| path).collect(),
            Self::Delivered { paths, .. } => paths.iter_mut().collect(),
            Self::Log { filter, .. } => Vec::from_iter(&mut filter.path),
            Self::Search(query) => vec![&mut query.folder],
            Self::Change(command) => command.paths(),
            _ => Vec::new(),
        }
    }

    pub fn has_personal_path(&mut self) -> bool {
        self.paths().iter().any(|path| path.is_personal())
    }

    pub fn has_project_path(&mut self) -> bool {
        self.paths().iter().any(|path| !path.is_personal())
    }

    pub fn turn_inward(&mut self) {
        for path in self.paths() {
            *path = inward(path).unwrap_or_else(|| path.clone());
        }
    }
}

/// A reply that may hold paths of the personal store.
pub trait Answer: serde::de::DeserializeOwned {
    fn turn_outward(&mut self) {}

    /// Reads what follows the reply's line.
    fn read_rest(&mut self, _stream: &mut impl Read) -> anyhow::Result<()> {
        Ok(())
    }
}

impl Answer for Attachment {
    fn read_rest(&mut self, stream: &mut impl Read) -> anyhow::Result<()> {
        read_content(stream).map(|bytes| self.bytes = bytes)
    }
}

impl Answer for MemPath {
    fn turn_outward(&mut self) {
        *self = outward(self).unwrap_or_else(|_| self.clone());
    }
}

impl Answer for String {
    fn turn_outward(&mut self) {
        *self = outward_text(self);
    }
}

impl<T: Answer> Answer for Vec<T> {
    fn turn_outward(&mut self) {
        self.iter_mut().for_each(T::turn_outward);
    }
}

impl<T: Answer> Answer for Option<T> {
    fn turn_outward(&mut self) {
        self.iter_mut().for_each(T::turn_outward);
    }
}

impl Answer for () {}

impl Answer for BlamedLine {}

impl<T: Answer> Answer for (T, Option<String>) {
    fn turn_outward(&mut self) {
        self.0.turn_outward();
    }
}

macro_rules! answers {
    ($($answer:ty { $($field:ident),* })*) => {
        $(impl Answer for $answer {
            fn turn_outward(&mut self) {
                $(self.$field.turn_outward();)*
            }
        })*
    };
}

answers! {
    Event { path, from }
    Finding { path, detail }
    Item { path }
    Pending { path }
    Match { path }
    Outcome { summary, moved_to }
    Redaction { still_held }
    Change { path, from }
    Listed { path }
    Applicable { path }
}

impl Answer for Diff {
    fn turn_outward(&mut self) {
        self.version.turn_outward();
        let headers = self.lines.iter_mut().filter(|(mark, _)| *mark == Mark::Header);
        headers.for_each(|(_, line)| line.turn_outward());
    }
}
