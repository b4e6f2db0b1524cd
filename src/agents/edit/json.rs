//! Editing JSON with comments, through the syntax tree of `jsonc-parser`.

use std::fmt;

use anyhow::Context;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use jsonc_parser::{ParseOptions, parse_to_ast};
use serde_json::Value;

use crate::agents::data::Data;

/// What some agents allow in JSON, and others do not.
#[derive(Clone, Copy)]
pub enum JsonExtension {
    Comment,
    TrailingComma,
    ByteOrderMark,
}

impl fmt::Display for JsonExtension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Comment => "a comment",
            Self::TrailingComma => "a trailing comma",
            Self::ByteOrderMark => "a byte order mark",
        })
    }
}

/// No agent accepts the syntax that is turned off here.
fn options() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

fn value_with(text: &str, options: &ParseOptions) -> anyhow::Result<Option<Value>> {
    Ok(parse_to_ast(text, &Default::default(), options)?.value.map(Into::into))
}

/// `None` if there is only white space and comments.
pub fn value(text: &str) -> anyhow::Result<Option<Value>> {
    value_with(text, &options())
}

pub fn has_comment(text: &str) -> bool {
    value_with(text, &ParseOptions { allow_comments: false, ..options() }).is_err()
}

pub fn has_trailing_comma(text: &str) -> bool {
    value_with(text, &ParseOptions { allow_trailing_commas: false, ..options() }).is_err()
}

fn child(node: &CstNode, key: &str) -> Option<CstNode> {
    if let Some(list) = node.as_array() {
        return list.elements().into_iter().nth(key.parse().ok()?);
    }
    // Agents take the last of two members with one key. The library's `get` takes the first.
    let mut members = node.as_object()?.properties().into_iter();
    members.rfind(|it| it.decoded_name().as_deref() == Some(key))?.value()
}

/// Runs `change` on the value at `at`. A text without any value first gets an empty object.
fn edit<T>(
    text: &mut String,
    at: &[String],
    change: impl FnOnce(CstNode) -> Option<T>,
) -> anyhow::Result<T> {
    let root = CstRootNode::parse(text, &options())?;
    root.object_value_or_create();
    let node = root.value().and_then(|top| at.iter().try_fold(top, |it, key| child(&it, key)));
    let result = node.and_then(change).with_context(|| format!("it has no `{}`", at.join(".")))?;
    *text = root.to_string();
    Ok(result)
}

fn input(data: &Data) -> CstInputValue {
    match data {
        Data::True => true.into(),
        Data::Number(number) => CstInputValue::Number(number.to_string()),
        Data::Text(text) => text.as_str().into(),
        Data::List(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Data::Map(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}

/// The value at `at`, as it is written.
pub fn source(text: &str, at: &[String]) -> anyhow::Result<String> {
    edit(&mut text.to_owned(), at, |node| Some(node.to_string()))
}

/// Puts `source` in place of the value of the member at `at`.
pub fn set_source(text: &mut String, at: &[String], source: &str) -> anyhow::Result<()> {
    edit(text, at, |node| {
        let member = node.parent()?.as_object_prop()?;
        // The library takes raw text only for a literal.
        member.set_value("".into());
        member.value()?.as_string_lit()?.set_raw_value(source.to_owned());
        Some(())
    })
}

/// Adds a last member to the object at `at`.
pub fn insert(text: &mut String, at: &[String], key: &str, data: &Data) -> anyhow::Result<()> {
    edit(text, at, |node| Some(node.as_object()?.append(key, input(data)))).map(drop)
}

/// Adds to the list at `at`.
pub fn push(text: &mut String, at: &[String], data: &Data) -> anyhow::Result<()> {
    edit(text, at, |node| Some(node.as_array()?.append(input(data)))).map(drop)
}

/// Removes the value at `at`, with its key and its comma. Comments beside it stay.
pub fn remove(text: &mut String, at: &[String]) -> anyhow::Result<()> {
    let with_key = |node: CstNode| match node.parent() {
        Some(parent) if parent.is_object_prop() => parent.into(),
        _ => node,
    };
    for step in [detach_comments, CstNode::remove] {
        edit(text, at, |node| {
            step(with_key(node));
            Some(())
        })?;
    }
    Ok(())
}

/// The library removes the comments that share a line with `member`, or come before its comma.
/// This moves them to other lines, which it sees once the text is parsed again.
fn detach_comments(member: CstNode) {
    let newline = format!("\n{}", member.indent_text().unwrap_or_default());
    if let Some(comment) = member.leading_comments_same_line().next() {
        comment.set_raw_value(format!("{comment}{newline}"));
    }
    let comma = member.trailing_comma();
    let end = comma.as_ref().map_or(0, |comma| comma.child_index());
    let goes_too = |it: &CstNode| it.child_index() <= end || (it.is_trivia() && !it.is_newline());
    if let Some(comment) =
        member.next_siblings().take_while(goes_too).find_map(|it| it.as_comment())
    {
        let separator = if comma.is_some() { "," } else { "" };
        comment.set_raw_value(format!("{separator}{newline}{comment}"));
        if let Some(comma) = comma {
            comma.remove();
        }
    }
}
