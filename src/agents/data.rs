//! The values that go into an agent's settings, and the shapes that several agents share.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ToolKind;
use super::site::Site;

/// A value to write. Unlike a [`Value`], it keeps its fields in order.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Data {
    True,
    Text(String),
    List(Vec<Data>),
    Map(Vec<(String, Data)>),
    Number(u32),
}

impl Data {
    pub fn map<const N: usize>(fields: [(&str, Self); N]) -> Self {
        Self::Map(fields.map(|(key, value)| (key.to_owned(), value)).into())
    }

    /// This value inside one map for each of `keys`.
    pub fn nested(self, keys: &[String]) -> Self {
        keys.iter().rev().fold(self, |inner, key| Self::map([(key, inner)]))
    }

    pub fn words(words: &[&str]) -> Self {
        Self::List(words.iter().map(|word| (*word).into()).collect())
    }

    /// A server's entry in the form that most agents share.
    pub fn stdio_server(site: &Site, args: &[&str]) -> Self {
        let command = site.program.as_str().into();
        Self::map([("type", "stdio".into()), ("command", command), ("args", Self::words(args))])
    }

    /// The same without its type.
    pub fn untyped_server(site: &Site) -> Self {
        Self::map([("command", site.program.as_str().into()), ("args", Self::words(&["mcp"]))])
    }

    pub fn hook_handler(site: &Site) -> Self {
        Self::map([("type", "command".into()), ("command", Self::Text(site.command("hook")))])
    }

    /// A group of hooks. It has no matcher, so it runs after a compaction too.
    pub fn hook_group(site: &Site) -> Self {
        Self::map([("hooks", Self::List(vec![Self::hook_handler(site)]))])
    }

    /// A group of hooks for these tools alone, so that no other call pays for it.
    pub fn tool_hook_group(site: &Site, tools: &[(&str, ToolKind)]) -> Self {
        Self::matched_hook_group(site, &matcher(tools))
    }

    /// The same for an agent that refuses the call if the hook fails, as it does without memmount.
    pub fn unfailing_tool_hook_group(site: &Site, tools: &[(&str, ToolKind)]) -> Self {
        let command = Self::Text(site.command("hook || true"));
        let handler = Self::map([("type", "command".into()), ("command", command)]);
        Self::map([("matcher", Self::Text(matcher(tools))), ("hooks", Self::List(vec![handler]))])
    }

    pub fn matched_hook_group(site: &Site, matcher: &str) -> Self {
        let hooks = Self::List(vec![Self::hook_handler(site)]);
        Self::map([("matcher", matcher.into()), ("hooks", hooks)])
    }

    pub fn value(&self) -> Value {
        match self {
            Self::True => true.into(),
            Self::Number(number) => (*number).into(),
            Self::Text(text) => text.as_str().into(),
            Self::List(items) => items.iter().map(Self::value).collect(),
            Self::Map(fields) => fields.iter().map(|(key, it)| (key, it.value())).collect(),
        }
    }
}

fn matcher(tools: &[(&str, ToolKind)]) -> String {
    Vec::from_iter(tools.iter().map(|it| it.0)).join("|")
}

impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}
