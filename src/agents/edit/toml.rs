//! Editing TOML, through `toml_edit`. That ties a comment to the line below it, though it often
//! belongs to the lines above. So new tables go to the end, and removal goes by whole lines.

use std::ops::Range;

use anyhow::{Context, ensure};
use toml_edit::{Document, DocumentMut, Item, Table, Value};

use super::lines;
use crate::agents::data::Data;

pub fn value(text: &str) -> anyhow::Result<serde_json::Value> {
    Ok(toml_edit::de::from_str(text)?)
}

fn find<'a>(root: &'a Item, at: &[String]) -> anyhow::Result<&'a Item> {
    let found = at.iter().try_fold(root, |item, key| item.get(key));
    found.with_context(|| format!("it has no `{}`", at.join(".")))
}

/// Runs `change` on the item at `at`.
fn edit<T>(
    text: &mut String,
    at: &[String],
    change: impl FnOnce(&mut Item) -> Option<T>,
) -> anyhow::Result<T> {
    let mut document: DocumentMut = text.parse()?;
    let item = at.iter().try_fold(document.as_item_mut(), |item, key| item.get_mut(key));
    let result = item.and_then(change).with_context(|| format!("it has no `{}`", at.join(".")))?;
    *text = document.to_string();
    Ok(result)
}

fn inline(data: &Data) -> Value {
    match data {
        Data::True => true.into(),
        Data::Number(number) => i64::from(*number).into(),
        Data::Text(text) => text.into(),
        Data::List(items) => items.iter().map(inline).collect(),
        Data::Map(fields) => fields.iter().map(|(key, it)| (key, inline(it))).collect(),
    }
}

/// A map becomes a table, which gets a header only if it has values of its own.
fn item(data: &Data) -> Item {
    let Data::Map(fields) = data else { return inline(data).into() };
    let mut table = Table::from_iter(fields.iter().map(|(key, it)| (key, item(it))));
    table.set_implicit(true);
    table.into()
}

/// Gives the table at `at` a new key.
pub fn insert(text: &mut String, at: &[String], key: &str, data: &Data) -> anyhow::Result<()> {
    if let Item::Table(table) = find(Document::parse(text.clone())?.as_item(), at)? {
        if let Data::Map(_) = data {
            let mut block = DocumentMut::new();
            *block.as_item_mut() = item(&Data::map([(key, data.clone())]).nested(at));
            lines::append_block(text, &block.to_string());
            return Ok(());
        }
        ensure!(table.is_dotted() || !table.is_implicit(), "its `{}` has no command", at.join("."));
    }
    edit(text, at, |it| Some(it.as_table_like_mut()?.insert(key, inline(data).into()))).map(drop)
}

/// Adds to the list at `at`.
pub fn push(text: &mut String, at: &[String], data: &Data) -> anyhow::Result<()> {
    edit(text, at, |item| item.as_array_mut().map(|list| list.push(inline(data))))
}

/// Removes the key at `at`, with all below it. Lines of comment stay.
pub fn remove(text: &mut String, at: &[String]) -> anyhow::Result<()> {
    let (key, parent) = at.split_last().context("there is no key to remove")?;
    let document = Document::parse(text.clone())?;
    if !find(document.as_item(), parent)?.is_table() {
        return edit(text, parent, |item| item.as_table_like_mut()?.remove(key)).map(drop);
    }
    let mut spans = spans(find(document.as_item(), at)?);
    spans.sort_by_key(|span| span.start);
    for span in spans.into_iter().rev() {
        lines::remove_block(text, span);
    }
    Ok(())
}

/// Where the headers and the values of `item` are.
fn spans(item: &Item) -> Vec<Range<usize>> {
    let of_table = |table: &Table| {
        let header = table.span().filter(|_| !table.is_implicit() && !table.is_dotted());
        Vec::from_iter(header.into_iter().chain(table.iter().flat_map(|(_, it)| spans(it))))
    };
    match item {
        Item::Table(table) => of_table(table),
        Item::ArrayOfTables(tables) => tables.iter().flat_map(of_table).collect(),
        value => Vec::from_iter(value.span()),
    }
}
