//! Splicing lines into and out of TOML. Only a value that changes is written anew.

use std::ops::Range;

use anyhow::Context;
use toml_edit::{Document, Item, Table, TableLike, Value};

use super::lines;
use crate::agents::data::Data;
use crate::agents::need::Keys;

pub fn value(text: &str) -> anyhow::Result<serde_json::Value> {
    Ok(toml_edit::de::from_str(text)?)
}

/// A table's header, or a `key = value`.
struct Statement {
    keys: Keys,
    /// How many of the keys come from the header.
    depth: usize,
    /// Of the header, or of the value.
    span: Range<usize>,
}

impl Statement {
    fn is_header(&self) -> bool {
        self.depth == self.keys.len()
    }
}

/// In the order of the file.
fn statements(text: &str) -> anyhow::Result<Vec<Statement>> {
    fn visit(table: &Table, keys: &[String], depth: usize, found: &mut Vec<Statement>) {
        let depth = if table.is_dotted() { depth } else { keys.len() };
        if !table.is_implicit() && !table.is_dotted() && !keys.is_empty() {
            found.extend(table.span().map(|span| Statement { keys: keys.to_vec(), depth, span }));
        }
        for (key, item) in table {
            let keys = [keys, &[key.to_owned()]].concat();
            match item {
                Item::Table(table) => visit(table, &keys, depth, found),
                Item::ArrayOfTables(all) => {
                    all.iter().for_each(|it| visit(it, &keys, depth, found))
                }
                item => found.extend(item.span().map(|span| Statement { keys, depth, span })),
            }
        }
    }
    let mut found = Vec::new();
    visit(Document::parse(text)?.as_table(), &[], 0, &mut found);
    found.sort_by_key(|statement| statement.span.start);
    Ok(found)
}

fn render(data: &Data) -> Value {
    match data {
        Data::True => true.into(),
        Data::Text(text) => text.into(),
        Data::List(items) => items.iter().map(render).collect(),
        Data::Map(fields) => fields.iter().map(|(key, it)| (key, render(it))).collect(),
    }
}

/// Changes what is at `at`, if that is in the value of one `key = value`. Returns whether it is.
fn edit_value(
    text: &mut String,
    at: &[String],
    edit: impl FnOnce(&mut Item),
) -> anyhow::Result<bool> {
    let holds = |it: &Statement| !it.is_header() && at.starts_with(&it.keys);
    let Some(holder) = statements(text)?.into_iter().find(holds) else { return Ok(false) };
    let mut whole = Item::Value(text[holder.span.clone()].parse()?);
    let inner = at[holder.keys.len()..].iter().try_fold(&mut whole, |item, key| item.get_mut(key));
    edit(inner.with_context(|| format!("it has no `{}`", at.join(".")))?);
    text.replace_range(holder.span.clone(), "");
    lines::insert(text, holder.span.start, &whole.to_string().replace("\r\n", "\n"));
    Ok(true)
}

fn in_table(item: &mut Item, edit: impl FnOnce(&mut dyn TableLike)) {
    item.as_table_like_mut().map(edit);
}

/// Gives the table at `at` a new key. A table that does not exist yet comes with its first child.
pub fn put(text: &mut String, at: &[String], key: &str, data: &Data) -> anyhow::Result<()> {
    let new = Item::Value(render(data));
    if edit_value(text, at, |item| in_table(item, |table| _ = table.insert(key, new)))? {
        return Ok(());
    }
    let (all, keys) = (statements(text)?, [at, &[key.to_owned()]].concat());
    let mut siblings = all.iter().filter(|it| it.keys.starts_with(at));
    let line = |key: &str, data| format!("{key} = {}", render(data));
    if let Data::Map(fields) = data {
        // A comment may end another tool's block, or belong to the table above it.
        let after = siblings.next_back().filter(|it| it.depth > 0);
        let after = after.map(|it| lines::next(text, it.span.end)).filter(|after| {
            let mut rest = text[*after..].lines().map(str::trim).filter(|line| !line.is_empty());
            rest.next().is_some_and(|line| line.starts_with('['))
                && !rest.any(|line| line.starts_with('#'))
        });
        let body = String::from_iter(fields.iter().map(|(key, it)| line(key, it) + "\n"));
        let place = after.unwrap_or(text.len());
        lines::insert_block(text, place, &format!("[{}]\n{body}", keys.join(".")));
    } else {
        let last = siblings.rfind(|it| it.depth <= at.len());
        let last = last.with_context(|| format!("its `{}` has no command", at.join(".")))?;
        let new = format!("\n{}", line(&keys[last.depth..].join("."), data));
        lines::insert(text, lines::end(text, last.span.end), &new);
    }
    Ok(())
}

/// Adds to the list at `at`.
pub fn push(text: &mut String, at: &[String], data: &Data) -> anyhow::Result<()> {
    let push = |item: &mut Item| _ = item.as_array_mut().map(|list| list.push(render(data)));
    anyhow::ensure!(edit_value(text, at, push)?, "its `{}` is not a list", at.join("."));
    Ok(())
}

/// Removes `key` from the table at `at`, with all below it. Lines of comment stay.
pub fn remove(text: &mut String, at: &[String], key: &str) -> anyhow::Result<()> {
    if edit_value(text, at, |item| in_table(item, |table| _ = table.remove(key)))? {
        return Ok(());
    }
    let keys = [at, &[key.to_owned()]].concat();
    let ours = statements(text)?.into_iter().filter(|it| it.keys.starts_with(&keys));
    let lines = ours.map(|it| match it.is_header() {
        true => lines::block(text, &it.span),
        false => lines::around(text, &it.span),
    });
    let lines = lines.collect();
    lines::remove(text, lines);
    Ok(())
}
