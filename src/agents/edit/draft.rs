//! One file while it is being changed. It notes what it would take to change it back.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use serde_json::{Value, json};

use super::json::{self, Liberty};
use super::receipts::Before;
use super::{lines, toml};
use crate::agents::data::Data;
use crate::agents::need::lookup;
use crate::os::places;

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
    Text,
}

pub struct Draft {
    /// Where its symlinks lead.
    pub place: PathBuf,
    pub old: Option<String>,
    pub before: Vec<Before>,
    pub exists: bool,
    /// Without a byte order mark.
    pub text: String,
    pub format: Format,
    has_byte_order_mark: bool,
}

impl Draft {
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let old = match fs::metadata(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => {
                ensure!(found?.is_file(), "it is not a file");
                Some(
                    String::from_utf8(fs::read(file)?)
                        .map_err(|_| anyhow!("it is not UTF-8 text"))?,
                )
            }
        };
        let format = match file.extension().and_then(|it| it.to_str()) {
            Some("json" | "jsonc") => Format::Json,
            Some("toml") => Format::Toml,
            _ => Format::Text,
        };
        let whole = old.as_deref().unwrap_or_default();
        let text = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(whole).to_owned();
        let (has_byte_order_mark, exists) = (text.len() < whole.len(), old.is_some());
        let place = places::followed(file)?;
        Ok(Self { place, old, before: Vec::new(), exists, text, has_byte_order_mark, format })
    }

    /// The whole file as it would be.
    pub fn new_text(&self) -> Option<String> {
        let mark = if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" };
        self.exists.then(|| format!("{mark}{}", self.text))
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

    pub fn takes(&self, liberty: Liberty) -> bool {
        self.format == Format::Json
            && self.value().is_ok()
            && match liberty {
                Liberty::Comment => json::has_comment(&self.text),
                Liberty::TrailingComma => json::has_trailing_comma(&self.text),
                Liberty::ByteOrderMark => self.has_byte_order_mark,
            }
    }

    fn note(&mut self, before: Before, holds: bool) {
        self.before.retain(|it| *it != before);
        self.before.extend(holds.then_some(before));
    }

    /// Takes back the note that `pick` finds something in.
    fn recall<T>(&mut self, pick: impl Fn(&Before) -> Option<T>) -> Option<T> {
        let index = self.before.iter().position(|it| pick(it).is_some())?;
        pick(&self.before.remove(index))
    }

    fn was(&mut self, before: &Before) -> bool {
        self.recall(|it| (it == before).then_some(())).is_some()
    }

    /// Call before adding what may become the end of the file.
    fn note_end(&mut self, is_empty: bool) {
        self.note(Before::Empty, self.exists && is_empty);
        self.note(Before::Unfinished, !self.text.is_empty() && !self.text.ends_with('\n'));
        self.exists = true;
    }

    /// Call after removing what may have been the end of the file, which was `old` until then.
    fn restore_end(&mut self, old: &str) {
        if self.was(&Before::Unfinished) && old.lines().last() != self.text.lines().last() {
            self.text.truncate(lines::without_ending(&self.text).len());
        }
        self.exists = self.was(&Before::Empty) || !self.text.trim().is_empty();
    }

    pub fn add_line(&mut self, line: &str) {
        self.note_end(self.text.trim().is_empty());
        let end = self.text.len();
        lines::insert_block(&mut self.text, end, &format!("{line}\n"));
    }

    pub fn find_line(&self, line: &str) -> Option<usize> {
        let mut starts = self.text.rmatch_indices(line).map(|(at, _)| at);
        starts.find(|at| self.text[lines::around(&self.text, &(*at..*at))].trim_end() == line)
    }

    pub fn remove_line(&mut self, at: usize) {
        let old = self.text.clone();
        self.text.replace_range(lines::block(&old, &(at..at)), "");
        self.restore_end(&old);
    }

    /// Sets a value that is not there yet, with the objects that lead to it.
    pub fn put(&mut self, at: &[String], data: &Data) -> anyhow::Result<()> {
        let (root, last) = (self.value()?, at.len() - 1);
        let depth = (0..=last).rfind(|depth| lookup(&root, &at[..*depth]).is_some()).unwrap_or(0);
        let kind = if self.format == Format::Toml { "a table" } else { "an object" };
        let is_object = lookup(&root, &at[..depth]).is_some_and(Value::is_object);
        ensure!(is_object, "its `{}` is not {kind}", at[..depth].join("."));
        if self.format == Format::Toml {
            if matches!(data, Data::Map(_)) {
                self.note_end(self.text.trim().is_empty());
            }
            return toml::put(&mut self.text, &at[..last], &at[last], data);
        }
        // Notes from an earlier connection, which something else has undone.
        self.before.retain(|it| match it {
            Before::Hollow(keys, _) | Before::Single(keys) | Before::Value(keys, _) => {
                !keys.starts_with(&at[..=depth])
            }
            Before::Empty | Before::Unfinished => true,
        });
        if json::value(&self.text)?.is_none() {
            self.note_end(true);
            let (end, unfinished) = (self.text.len(), self.before.contains(&Before::Unfinished));
            lines::insert(&mut self.text, end, if unfinished { "\n{}\n" } else { "{}\n" });
        } else {
            self.note_hollow(&root, &at[..depth])?;
        }
        let wrap = |inner, key: &String| Data::map([(key, inner)]);
        let data = at[depth + 1..].iter().rev().fold(data.clone(), wrap);
        json::append(&mut self.text, &at[..depth], Some(&at[depth]), &data)
    }

    /// Adds to a list, which is made if it is not there, or is a single text so far.
    pub fn push(&mut self, at: &[String], data: &Data) -> anyhow::Result<()> {
        let root = self.value()?;
        match (lookup(&root, at), self.format) {
            (None, _) => return self.put(at, &Data::List(vec![data.clone()])),
            (Some(Value::Array(_)), Format::Toml) => return toml::push(&mut self.text, at, data),
            (Some(Value::Array(_)), _) => self.note_hollow(&root, at)?,
            (Some(Value::String(_)), Format::Json) if matches!(data, Data::Text(_)) => {
                let span = json::span_of(&self.text, at)?;
                self.text.replace_range(span.clone(), &format!("[{}]", &self.text[span]));
                self.note(Before::Single(at.to_vec()), true);
            }
            _ => bail!("its `{}` is not a list", at.join(".")),
        }
        json::append(&mut self.text, at, None, data)
    }

    fn note_hollow(&mut self, root: &Value, at: &[String]) -> anyhow::Result<()> {
        if is_hollow(root, at) {
            self.recall_hollow(at);
            let tail = self.text[json::tail(&self.text, at)?].to_owned();
            self.before.push(Before::Hollow(at.to_vec(), tail));
        }
        Ok(())
    }

    fn recall_hollow(&mut self, at: &[String]) -> Option<String> {
        self.recall(|it| match it {
            Before::Hollow(keys, tail) if keys == at => Some(tail.clone()),
            _ => None,
        })
    }

    /// Puts a text in place of a JSON value.
    pub fn replace(&mut self, at: &[String], text: &str) -> anyhow::Result<()> {
        let span = json::span_of(&self.text, at)?;
        let old = self.recall_value(at).unwrap_or_else(|| self.text[span.clone()].to_owned());
        self.before.push(Before::Value(at.to_vec(), old));
        self.text.replace_range(span, &Value::from(text).to_string());
        Ok(())
    }

    fn recall_value(&mut self, at: &[String]) -> Option<String> {
        self.recall(|it| match it {
            Before::Value(keys, old) if keys == at => Some(old.clone()),
            _ => None,
        })
    }

    /// Removes a value, and what was made only to hold it. One that was replaced comes back.
    pub fn remove(&mut self, at: &[String]) -> anyhow::Result<()> {
        let old = self.text.clone();
        let Some((key, parent)) = at.split_last() else { return self.remove_root() };
        if self.format == Format::Toml {
            toml::remove(&mut self.text, parent, key)?;
            self.restore_end(&old);
            return Ok(());
        } else if let Some(value) = self.recall_value(at) {
            self.text.replace_range(json::span_of(&old, at)?, &value);
            return Ok(());
        }
        json::remove(&mut self.text, parent, key)?;
        let (root, span) = (self.value()?, json::span_of(&self.text, parent)?);
        let inner = self.text[span.start + 1..span.end - 1].to_owned();
        if !is_hollow(&root, parent) {
            if serde_json::from_str::<String>(&inner).is_ok()
                && self.was(&Before::Single(parent.to_vec()))
            {
                self.text.replace_range(span, &inner);
            }
        } else if let Some(tail) = self.recall_hollow(parent) {
            // A comment that is new here needs its line ending.
            if tail.contains('\n') || !inner.contains("//") {
                self.text.replace_range(json::tail(&self.text, parent)?, &tail);
            }
        } else if inner.trim().is_empty() {
            self.remove(parent)?;
        }
        Ok(())
    }

    /// A comment that is left keeps the braces, since JSON needs a value.
    fn remove_root(&mut self) -> anyhow::Result<()> {
        if self.before.contains(&Before::Empty) || !json::has_comment(&self.text) {
            let (old, span) = (self.text.clone(), json::span_of(&self.text, &[])?);
            let ends_line = lines::end(&old, span.end) == span.end;
            let end = if ends_line { lines::next(&old, span.end) } else { span.end };
            self.text.replace_range(span.start..end, "");
            self.restore_end(&old);
        }
        Ok(())
    }
}

fn is_hollow(root: &Value, at: &[String]) -> bool {
    lookup(root, at).is_some_and(|value| *value == json!({}) || *value == json!([]))
}
