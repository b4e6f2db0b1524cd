//! The types with which each agent's module describes the settings that it needs.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::HookEvent;
use super::data::Data;
use super::site::{NAME, Site};

/// Marks a file that `connect` wrote whole, and that `disconnect` may delete.
pub const MARK: &str = "Written by `memmount connect`, and removed by `memmount disconnect`.";

/// The keys that lead to a value. In a list, the key is the index.
pub type Keys = Vec<String>;

pub fn keys(words: &[&str]) -> Keys {
    words.iter().map(|word| (*word).to_owned()).collect()
}

pub fn lookup<'a>(root: &'a Value, at: &[String]) -> Option<&'a Value> {
    at.iter().try_fold(root, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        value => value.get(key),
    })
}

/// What must be in a file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Need {
    /// The entry under our name. It is ours, whatever the user has made of it.
    Entry(Keys, Data),
    /// A value, unless the user has chosen another.
    Default(Keys, Data),
    /// A string in place of whatever is there.
    Override(Keys, String),
    /// A string in a list.
    Item(Keys, String),
    /// A handler or a group in a list of hooks, unless one there runs our hook.
    Hook(Keys, Data),
    /// A last line in a text file.
    Line(String),
    /// A file that holds [`MARK`]. One without this text's first line is of an older version.
    File(String),
    /// An object in a list.
    Member(Keys, Data),
    /// The second value in place of the first, which an older version wrote.
    Renewal(Keys, Data, Data),
}

impl Need {
    pub fn entry(servers: &str, entry: Data) -> Self {
        Self::Entry(keys(&[servers, NAME]), entry)
    }

    pub fn hook(event: impl fmt::Display, hook: Data) -> Self {
        Self::Hook(keys(&["hooks", &event.to_string()]), hook)
    }

    pub fn keys(&self) -> &[String] {
        match self {
            Self::Entry(at, _) | Self::Default(at, _) | Self::Hook(at, _) => at,
            Self::Member(at, _) | Self::Renewal(at, ..) => at,
            Self::Override(at, _) | Self::Item(at, _) => at,
            Self::Line(_) | Self::File(_) => &[],
        }
    }
}

/// What a part is for, as messages name it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Server,
    Loading,
    Approval,
    Variables,
    Hook,
    Rule,
    Mirror,
    Native,
    ToolHook,
    /// What a file must have in order to count, such as `"version": 1`.
    Boilerplate,
    Offline,
    Handoff,
}

impl Purpose {
    pub fn part(self, file: &Path, need: Need) -> Part {
        Part { file: file.to_owned(), purpose: self, need }
    }

    /// Whether its parts lack our name, so that only a receipt tells them from the user's own.
    pub fn needs_receipt(self) -> bool {
        matches!(self, Self::Mirror | Self::Native | Self::Boilerplate)
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Server => "the server",
            Self::Loading => "loading at the start",
            Self::Approval => "approval of the memory tools",
            Self::Variables => "the store's variables",
            Self::Hook => "the hook",
            Self::ToolHook => "the tool hook",
            Self::Handoff => "the hooks for handoff",
            Self::Boilerplate => "the required keys",
            Self::Offline => "npm's no-retry setting",
            Self::Rule => "the rule",
            Self::Mirror => "the mirror",
            Self::Native => "the auto-memory folder",
        })
    }
}

/// One thing that one agent needs in one file.
pub struct Part {
    pub file: PathBuf,
    pub purpose: Purpose,
    pub need: Need,
}

/// The hooks that only a trail needs, if the site keeps those: for the user's prompt, for the answer,
/// and after a call of the memory tool, by the agent's name for that.
pub fn handoff_parts(
    site: &Site,
    file: &Path,
    [prompt, answer, after_tool]: [HookEvent; 3],
    memory_tool: &str,
) -> Vec<Part> {
    // As a member, since that event may have our tool hook too.
    let after_write = Data::matched_hook_group(site, memory_tool);
    let after_write = Need::Member(keys(&["hooks", &after_tool.to_string()]), after_write);
    let on = |event| Need::hook(event, Data::hook_group(site));
    let needs = [on(prompt), on(answer), after_write].into_iter().filter(|_| site.handoff);
    needs.map(|need| Purpose::Handoff.part(file, need)).collect()
}
