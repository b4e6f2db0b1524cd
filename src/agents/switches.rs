//! Settings of the user's that keep an agent from running our hooks, or from using our tools.
//! `connect` only names them, since somebody has set them on purpose.

use std::path::PathBuf;

use serde_json::Value;

use super::edit::setting;
use super::need::{Keys, keys};
use super::site::NAME;
use super::{MEMORY_TOOLS, Purpose, Site};

pub struct Switch {
    /// The hook, the server, or the approval.
    pub stops: Purpose,
    /// In which it counts, the one with the highest precedence first.
    files: Vec<PathBuf>,
    at: Keys,
    when: When,
}

/// When a setting is in the way. A list holds names, which may have wildcards.
pub enum When {
    /// The first file that has the setting has this value.
    Is(Value),
    /// A list in any file has one of these. So does a map that sets it to `false`.
    Lists(Vec<String>),
    /// The list in the first file that has one lacks one of these.
    Lacks(Vec<String>),
}

impl When {
    pub const TRUE: Self = Self::Is(Value::Bool(true));
    pub const FALSE: Self = Self::Is(Value::Bool(false));

    pub fn lists_server() -> Self {
        Self::Lists(vec![NAME.into()])
    }

    pub fn lacks_server() -> Self {
        Self::Lacks(vec![NAME.into()])
    }

    /// `server` is the agent's name for all our tools, and `joint` leads from that to one.
    pub fn lists_tool(server: &str, joint: &str) -> Self {
        let tools = MEMORY_TOOLS.map(|tool| format!("{server}{joint}{tool}"));
        Self::Lists(tools.into_iter().chain([server.to_owned()]).collect())
    }

    /// For a list in the server's own entry.
    pub fn lists_own_tool() -> Self {
        Self::Lists(keys(&MEMORY_TOOLS))
    }

    pub fn lacks_own_tool() -> Self {
        Self::Lacks(keys(&MEMORY_TOOLS))
    }
}

impl Purpose {
    pub fn stopped_by(self, files: &[PathBuf], at: &[&str], when: When) -> Switch {
        Switch { stops: self, files: files.to_vec(), at: keys(at), when }
    }
}

impl Switch {
    /// A sentence for each file in which it is in the way.
    pub fn warnings(&self, title: &str, site: &Site) -> Vec<String> {
        let at = Vec::from_iter(self.at.iter().map(String::as_str));
        let found = self.files.iter().filter_map(|file| Some((file, setting(file, &at)?)));
        let counted = if matches!(self.when, When::Lists(_)) { usize::MAX } else { 1 };
        let effect = match self.stops {
            Purpose::Hook => "gets no brief and no notes from the hook",
            Purpose::Approval => "asks before it calls a memory tool",
            _ => "does not get all memory tools",
        };
        let sentence = |(file, value): (&PathBuf, Value)| {
            let (key, file, fault) = (at.join("."), site.show(file), self.fault(&value)?);
            Some(format!("{title} {effect}, because `{key}` in {file} {fault}. Change that."))
        };
        found.take(counted).filter_map(sentence).collect()
    }

    fn fault(&self, value: &Value) -> Option<String> {
        let covers = |pattern: &str, name: &String| fast_glob::glob_match(pattern, name);
        match &self.when {
            When::Is(off) => (value == off).then(|| format!("is {off}")),
            When::Lists(names) => {
                let found =
                    listed(value)?.into_iter().find(|it| names.iter().any(|name| covers(it, name)));
                Some(format!("has `{}`", found?))
            }
            When::Lacks(names) => {
                let patterns = listed(value)?;
                let lacking = names.iter().find(|name| !patterns.iter().any(|it| covers(it, name)));
                Some(format!("lacks `{}`", lacking?))
            }
        }
    }
}

/// An object in a list stands for its texts, as `{"serverName": "memmount"}` does.
fn listed(value: &Value) -> Option<Vec<&str>> {
    fn texts(item: &Value) -> Vec<&str> {
        let fields = item.as_object().into_iter().flat_map(|it| it.values());
        fields.chain([item]).filter_map(Value::as_str).collect()
    }
    match value {
        Value::Array(items) => Some(items.iter().flat_map(texts).collect()),
        Value::Object(map) => {
            Some(map.iter().filter(|(_, it)| **it == false).map(|(key, _)| &**key).collect())
        }
        _ => None,
    }
}
