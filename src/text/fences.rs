//! Where a Markdown text has code fences.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// The bytes of each fenced block, with its fences. One that is never closed runs to the end.
pub fn fenced_blocks(text: &str) -> impl Iterator<Item = Range<usize>> {
    let has_fence = text.contains("```") || text.contains("~~~");
    let events = has_fence.then(|| Parser::new(text).into_offset_iter()).into_iter().flatten();
    events.filter_map(|(event, span)| {
        matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))).then_some(span)
    })
}

/// Each line without its end, and whether it is part of a fenced block.
pub fn fenced_lines(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let (mut blocks, mut end) = (fenced_blocks(text).peekable(), 0);
    text.split_inclusive('\n').map(move |line| {
        let start = end;
        end += line.len();
        while blocks.next_if(|block| block.end <= start).is_some() {}
        let is_fenced = blocks.peek().is_some_and(|block| block.start < end);
        (line.trim_end_matches(['\n', '\r']), is_fenced)
    })
}
