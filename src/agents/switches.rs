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
    /// A list in any file has one of these.
    Lists(Vec<String>),
    /// The list in the first file that has one lacks one of these. An empty list is taken for none.
    Lacks(Vec<String>),
    /// The first file with a rule for one of these tools does not allow it.
    Refuses(Vec<String>),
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
    pub fn lists_prefixed_tool(server: &str, joint: &str) -> Self {
        let tools = MEMORY_TOOLS.map(|tool| format!("{server}{joint}{tool}"));
        Self::Lists(tools.into_iter().chain([server.to_owned()]).collect())
    }

    /// For a list in the server's own entry.
    pub fn lists_bare_tool() -> Self {
        Self::Lists(keys(&MEMORY_TOOLS))
    }

    pub fn lacks_bare_tool() -> Self {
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
        let has_say = |value: &Value| match &self.when {
            When::Refuses(tools) => tools.iter().any(|tool| rule_for(tool, value).is_some()),
            _ => true,
        };
        let found = found.filter(|(_, value)| has_say(value));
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
                let patterns = listed(value).filter(|it| !it.is_empty())?;
                let lacking = names.iter().find(|name| !patterns.iter().any(|it| covers(it, name)));
                Some(format!("lacks `{}`", lacking?))
            }
            When::Refuses(tools) => {
                let mut rules = tools.iter().filter_map(|tool| rule_for(tool, value));
                Some(format!("has a rule for `{}`", rules.find(|it| !it.is_allowing)?.pattern))
            }
        }
    }
}

/// An object in a list stands for its texts, as `{"serverName": "memmount"}` does.
fn listed(value: &Value) -> Option<Vec<&str>> {
    fn texts(item: &Value) -> Vec<&str> {
        match item {
            Value::Array(items) => items.iter().flat_map(texts).collect(),
            Value::Object(fields) => fields.values().flat_map(texts).collect(),
            other => Vec::from_iter(other.as_str()),
        }
    }
    value.is_array().then(|| texts(value))
}

pub struct Rule<'a> {
    pub pattern: &'a str,
    pub is_allowing: bool,
}

/// The most specific rule for `tool`, in a map from patterns or a list of `{action, effect}`.
pub fn rule_for<'a>(tool: &str, rules: &'a Value) -> Option<Rule<'a>> {
    let in_map =
        rules.as_object().into_iter().flatten().map(|(pattern, it)| (pattern.as_str(), it));
    let in_list = rules.as_array().into_iter().flatten();
    let in_list = in_list.filter_map(|rule| Some((rule["action"].as_str()?, &rule["effect"])));
    let matching =
        in_map.chain(in_list).filter(|(pattern, _)| fast_glob::glob_match(pattern, tool));
    let (pattern, effect) = matching.max_by_key(|(pattern, _)| pattern.len())?;
    Some(Rule { pattern, is_allowing: *effect == true || *effect == "allow" })
}
