//! Splicing members into and out of JSON with comments. Removing a member reverses adding it.

use std::fmt;
use std::ops::Range;

use anyhow::Context;
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ParseResult, parse_to_ast};
use serde_json::Value;

use super::lines;
use crate::agents::data::Data;

/// What some agents allow in JSON, and others do not.
#[derive(Clone, Copy)]
pub enum Liberty {
    Comment,
    TrailingComma,
    ByteOrderMark,
}

impl fmt::Display for Liberty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Comment => "a comment",
            Self::TrailingComma => "a trailing comma",
            Self::ByteOrderMark => "a byte order mark",
        })
    }
}

/// The most that any agent reads.
fn options() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

fn parse_with<'a>(text: &'a str, options: &ParseOptions) -> anyhow::Result<ParseResult<'a>> {
    Ok(parse_to_ast(text, &CollectOptions { tokens: true, ..Default::default() }, options)?)
}

/// `None` if there is only space and comments.
pub fn value(text: &str) -> anyhow::Result<Option<Value>> {
    Ok(parse_with(text, &options())?.value.map(Into::into))
}

pub fn has_comment(text: &str) -> bool {
    parse_with(text, &ParseOptions { allow_comments: false, ..options() }).is_err()
}

pub fn has_trailing_comma(text: &str) -> bool {
    parse_with(text, &ParseOptions { allow_trailing_commas: false, ..options() }).is_err()
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

struct Member {
    key: String,
    span: Range<usize>,
    /// The comma after it.
    comma: Option<usize>,
}

/// Where a value and its members are.
struct Layout {
    span: Range<usize>,
    members: Vec<Member>,
}

fn members<'a, 'b>(node: &'b Node<'a>) -> Vec<(String, Range<usize>, &'b Node<'a>)> {
    match node {
        Node::Object(object) => Vec::from_iter(
            object.properties.iter().map(|it| (it.name.as_str().to_owned(), span(it), &it.value)),
        ),
        Node::Array(array) => Vec::from_iter(
            array.elements.iter().enumerate().map(|(index, it)| (index.to_string(), span(it), it)),
        ),
        _ => Vec::new(),
    }
}

fn layout(text: &str, at: &[String]) -> anyhow::Result<Layout> {
    let ParseResult { value, tokens, .. } = parse_with(text, &options())?;
    // Of two members with one key, the last counts.
    let node = at.iter().fold(value.as_ref(), |node, key| {
        members(node?).into_iter().rfind(|member| member.0 == *key).map(|member| member.2)
    });
    let node = node.with_context(|| format!("it has no `{}`", at.join(".")))?;
    let tokens = tokens.unwrap_or_default();
    let member = |(key, span, _): (String, Range<usize>, _)| {
        let mut after = tokens[tokens.partition_point(|it| it.range.start < span.end)..].iter();
        let next =
            after.find(|it| !matches!(it.token, Token::CommentLine(_) | Token::CommentBlock(_)));
        let comma = next.filter(|it| it.token == Token::Comma).map(|it| it.range.start);
        Member { key, span, comma }
    };
    Ok(Layout { span: span(node), members: members(node).into_iter().map(member).collect() })
}

impl Layout {
    /// The space before the closing bracket.
    fn tail(&self, text: &str) -> Range<usize> {
        text[..self.span.end - 1].trim_end().len()..self.span.end - 1
    }
}

pub fn span_of(text: &str, at: &[String]) -> anyhow::Result<Range<usize>> {
    Ok(layout(text, at)?.span)
}

/// The space before the closing bracket of the object or list at `at`.
pub fn tail(text: &str, at: &[String]) -> anyhow::Result<Range<usize>> {
    Ok(layout(text, at)?.tail(text))
}

/// One level of the file's indentation.
fn unit(text: &str) -> String {
    let first = layout(text, &[]).ok().and_then(|root| Some(root.members.first()?.span.start));
    first.map(|at| lines::indent(text, at)).filter(|it| !it.is_empty()).unwrap_or("  ").to_owned()
}

/// On one line without `indent`, which is the indentation so far and one level of it.
fn render(key: Option<&str>, data: &Data, indent: Option<(&str, &str)>) -> String {
    let label = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
    let (open, close, members) = match data {
        Data::True | Data::Text(_) => return format!("{label}{}", data.value()),
        Data::List(items) => ('[', ']', Vec::from_iter(items.iter().map(|it| (None, it)))),
        Data::Map(fields) => {
            ('{', '}', fields.iter().map(|(key, it)| (Some(&**key), it)).collect())
        }
    };
    let words = members.iter().all(|member| matches!(member, (None, Data::Text(_))));
    let all = |indent| Vec::from_iter(members.iter().map(|(key, it)| render(*key, it, indent)));
    match indent.filter(|_| !words) {
        None => format!("{label}{open}{}{close}", all(None).join(", ")),
        Some((outer, unit)) => {
            let inner = format!("{outer}{unit}");
            let body = all(Some((&inner, unit))).join(&format!(",\n{inner}"));
            format!("{label}{open}\n{inner}{body}\n{outer}{close}")
        }
    }
}

/// Adds a last member to the object at `at`, or without a key to the list.
pub fn append(
    text: &mut String,
    at: &[String],
    key: Option<&str>,
    data: &Data,
) -> anyhow::Result<()> {
    let (container, unit) = (layout(text, at)?, unit(text));
    let (tail, last) = (container.tail(text), container.members.last());
    let outer = lines::indent(text, container.span.start).to_owned();
    let starts_line = |at: usize| text[lines::start(text, at)..at].trim().is_empty();
    let indent = match container.members.iter().rfind(|member| starts_line(member.span.start)) {
        Some(member) => lines::indent(text, member.span.start).to_owned(),
        None => format!("{outer}{unit}"),
    };
    let (spread, inline) = (render(key, data, Some((&indent, &unit))), render(key, data, None));
    match last {
        _ if text[tail.clone()].contains('\n') => {
            let comma = if last.is_some_and(|last| last.comma.is_some()) { "," } else { "" };
            lines::insert(
                text,
                lines::end(text, tail.start),
                &format!("\n{indent}{spread}{comma}"),
            );
            if let Some(last) = last.filter(|last| last.comma.is_none()) {
                text.insert(last.span.end, ',');
            }
        }
        Some(last) => text.insert_str(last.span.end, &format!(", {inline}")),
        None if key.is_none() && matches!(data, Data::Text(_)) => {
            text.insert_str(tail.end, &inline)
        }
        None => lines::insert(text, tail.end, &format!("\n{indent}{spread}\n{outer}")),
    }
    Ok(())
}

/// Removes the member `key` of the object or list at `at`, with its comma.
pub fn remove(text: &mut String, at: &[String], key: &str) -> anyhow::Result<()> {
    let members = layout(text, at)?.members;
    let Some(index) = members.iter().rposition(|member| member.key == key) else { return Ok(()) };
    let Member { span, comma: own, .. } = &members[index];
    let earlier = members[..index].last().and_then(|member| member.comma);
    let is_space = |range: Range<usize>| text[range].trim().is_empty();
    let (line, end) = (lines::start(text, span.start), own.map_or(span.end, |comma| comma + 1));
    let (start, comma) = if !is_space(line..span.start) {
        let bare = text[..span.start].trim_end_matches(' ').len();
        (if earlier.is_some() { bare } else { span.start }, earlier.or(*own))
    } else if is_space(end..lines::end(text, end)) {
        (lines::without_ending(&text[..line]).len(), own.or(earlier))
    } else {
        (span.start, own.or(earlier))
    };
    let comma = comma.map(|at| {
        // The first of a line's members takes the space after its comma along.
        let leads = start == span.start && at >= span.end && text[at + 1..].starts_with(' ');
        at..at + 1 + usize::from(leads)
    });
    lines::remove(text, comma.into_iter().chain(std::iter::once(start..span.end)).collect());
    Ok(())
}
