//! One file while it is being changed, with the receipts that it takes to change it back.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::json::{self, JsonExtension};
use super::layout::Layout;
use super::receipts::Before;
use super::{lines, toml};
use crate::agents::data::Data;
use crate::agents::need::lookup;
use crate::os::places;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Json,
    Toml,
    Text,
}

pub struct SettingsFile {
    /// With its symlinks followed.
    pub path: PathBuf,
    /// What is on the disk. `None` if there is no such file.
    pub old: Option<Vec<u8>>,
    pub before: Vec<Before>,
    pub exists: bool,
    /// Without its [`Layout`].
    pub text: String,
    layout: Layout,
    format: Format,
}

impl SettingsFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => {
                ensure!(found?.is_file(), "it is not a file");
                Some(fs::read(path)?)
            }
        };
        let (layout, text) =
            Layout::strip(old.as_deref().unwrap_or_default()).context("it is not UTF-8 text")?;
        let format = match path.extension().and_then(|it| it.to_str()) {
            Some("json" | "jsonc") => Format::Json,
            Some("toml") => Format::Toml,
            _ => Format::Text,
        };
        let (path, exists) = (places::followed(path)?, old.is_some());
        Ok(Self { path, old, before: Vec::new(), exists, text, layout, format })
    }

    /// What is to be on the disk. `None` if the file is to go.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        self.exists.then(|| self.layout.restore(&self.text))
    }

    pub fn value(&self) -> anyhow::Result<Value> {
        let value = match self.format {
            Format::Json => json::value(&self.text)?.unwrap_or(json!({})),
            Format::Toml => toml::value(&self.text)?,
            Format::Text => json!({}),
        };
        ensure!(value.is_object(), "it is not an object");
        Ok(value)
    }

    pub fn uses(&self, extension: JsonExtension) -> bool {
        self.format == Format::Json
            && self.value().is_ok()
            && match extension {
                JsonExtension::Comment => json::has_comment(&self.text),
                JsonExtension::TrailingComma => json::has_trailing_comma(&self.text),
                JsonExtension::ByteOrderMark => self.layout.has_byte_order_mark,
            }
    }

    /// Removes and returns the receipt about the value at `at`.
    fn take_receipt(&mut self, at: &[String]) -> Option<Before> {
        let index = self.before.iter().position(|it| it.keys() == Some(at))?;
        Some(self.before.remove(index))
    }

    /// Call before adding. It notes a file that is there but empty, which `disconnect` must leave.
    fn create(&mut self, is_empty: bool) {
        if is_empty {
            self.before.retain(|it| *it != Before::Empty);
            if self.exists {
                self.before.push(Before::Empty);
            }
        }
        self.exists = true;
    }

    fn delete_if_empty(&mut self) {
        self.exists = self.before.contains(&Before::Empty) || !self.text.trim().is_empty();
    }

    /// Call before adding to the JSON object or list at `at`, for the same reason.
    fn note_if_empty(&mut self, root: &Value, at: &[String]) {
        if is_empty_container(root, at) {
            self.take_receipt(at);
            self.before.push(Before::EmptyContainer(at.to_vec(), String::new()));
        }
    }

    pub fn add_line(&mut self, line: &str) {
        self.create(self.text.trim().is_empty());
        lines::append_block(&mut self.text, &format!("{line}\n"));
    }

    pub fn remove_line(&mut self, line: &str) {
        if let Some(span) = lines::find(&self.text, line) {
            lines::remove_block(&mut self.text, span);
            self.delete_if_empty();
        }
    }

    /// Sets a value that is not there yet, with the objects that lead to it.
    pub fn insert(&mut self, at: &[String], data: &Data) -> anyhow::Result<()> {
        let root = self.value()?;
        let depth = (0..at.len()).rfind(|depth| lookup(&root, &at[..*depth]).is_some());
        let depth = depth.unwrap_or(0);
        let (parent, key, data) = (&at[..depth], &at[depth], data.clone().nested(&at[depth + 1..]));
        let kind = if self.format == Format::Toml { "a table" } else { "an object" };
        let is_object = lookup(&root, parent).is_some_and(Value::is_object);
        ensure!(is_object, "its `{}` is not {kind}", parent.join("."));
        if self.format == Format::Toml {
            self.create(self.text.trim().is_empty());
            return toml::insert(&mut self.text, parent, key, &data);
        }
        // Receipts about the new value are stale: someone else removed what they describe.
        self.before.retain(|it| !it.keys().is_some_and(|keys| keys.starts_with(&at[..=depth])));
        match json::value(&self.text)? {
            Some(_) => self.note_if_empty(&root, parent),
            None => self.create(true),
        }
        json::insert(&mut self.text, parent, key, &data)
    }

    /// Adds to a list. A missing list is made, and a single string in JSON becomes one.
    pub fn push(&mut self, at: &[String], data: &Data) -> anyhow::Result<()> {
        let root = self.value()?;
        match (lookup(&root, at), self.format) {
            (None, _) => return self.insert(at, &Data::List(vec![data.clone()])),
            (Some(Value::Array(_)), Format::Toml) => return toml::push(&mut self.text, at, data),
            (Some(Value::Array(_)), _) => self.note_if_empty(&root, at),
            (Some(Value::String(_)), Format::Json) if matches!(data, Data::Text(_)) => {
                let list = format!("[{}]", json::source(&self.text, at)?);
                json::set_source(&mut self.text, at, &list)?;
                self.take_receipt(at);
                self.before.push(Before::Single(at.to_vec()));
            }
            _ => bail!("its `{}` is not a list", at.join(".")),
        }
        json::push(&mut self.text, at, data)
    }

    /// Puts a string in place of a JSON value.
    pub fn replace(&mut self, at: &[String], text: &str) -> anyhow::Result<()> {
        let old = match self.take_receipt(at) {
            Some(Before::Value(_, old)) => old,
            _ => json::source(&self.text, at)?,
        };
        self.before.push(Before::Value(at.to_vec(), old));
        json::set_source(&mut self.text, at, &Value::from(text).to_string())
    }

    /// Removes a value, and what was made only to hold it. A value that it replaced comes back.
    pub fn remove(&mut self, at: &[String]) -> anyhow::Result<()> {
        if self.format == Format::Toml {
            toml::remove(&mut self.text, at)?;
        } else if let Some(Before::Value(_, old)) = self.take_receipt(at) {
            json::set_source(&mut self.text, at, &old)?;
        } else if let Some((_, parent)) = at.split_last() {
            json::remove(&mut self.text, at)?;
            self.restore_container(parent)?;
        // If the user has added a comment, the braces stay, since JSON needs a value.
        } else if self.before.contains(&Before::Empty) || !json::has_comment(&self.text) {
            json::remove(&mut self.text, &[])?;
        }
        self.delete_if_empty();
        Ok(())
    }

    /// Call after a member has left the JSON object or list at `at`.
    fn restore_container(&mut self, at: &[String]) -> anyhow::Result<()> {
        let source = json::source(&self.text, at)?;
        let inner = source[1..source.len() - 1].trim();
        let was_there = |it: &Before| matches!(it, Before::EmptyContainer(keys, _) if keys == at);
        if inner.is_empty() && !self.before.iter().any(was_there) {
            self.remove(at)?;
        } else if self.before.contains(&Before::Single(at.to_vec()))
            && serde_json::from_str::<String>(inner).is_ok()
        {
            json::set_source(&mut self.text, at, inner)?;
        }
        Ok(())
    }
}

fn is_empty_container(root: &Value, at: &[String]) -> bool {
    lookup(root, at).is_some_and(|value| *value == json!({}) || *value == json!([]))
}
