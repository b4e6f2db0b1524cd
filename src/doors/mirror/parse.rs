//! Reading a mirror file: the user's text, and the section in it. Pure.

use std::collections::BTreeMap;
use std::ops::Range;

use super::advice::{self, Fault, JOINED};
use super::escape::decode;
use super::line::{
    EMPTY, Form, HINT, IGNORE_END, IGNORE_START, Line, OPEN, Omission, STAMP_START, starts_block,
};
use super::quoted::Quoting;
use crate::store::MemPath;
use crate::text::{BYTE_ORDER_MARK, fenced_blocks};

const CONFLICT: &str = "a git conflict marker; resolve the conflict";
const FENCED_CONFLICT: &str = "a git conflict marker; resolve the conflict, or if you only quote \
    it, write &lt; for the first < of such a line, &gt; for the first >, and &#124; for the first |";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub text: String,
    pub line: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    /// Its bytes in the file, with the Prettier comments and without the last line ending.
    pub span: Range<usize>,
    pub blocks: BTreeMap<MemPath, Block>,
    pub omitted: BTreeMap<MemPath, Omission>,
    /// How many more memories there are, which are not even listed.
    pub unlisted: usize,
    pub stamp: Option<String>,
    /// The bytes of a git conflict that holds only stamps.
    pub stamp_conflict: Option<Range<usize>>,
    pub older_form: bool,
}

impl Section {
    pub fn text(&self, path: &MemPath) -> Option<&str> {
        self.blocks.get(path).map(|block| &*block.text)
    }

    /// Whether it began as something that a daemon wrote.
    pub fn is_stamped(&self) -> bool {
        self.stamp.is_some() || self.stamp_conflict.is_some()
    }

    /// Whether the memory may exist though it has no block.
    pub fn hides(&self, path: &MemPath) -> bool {
        !self.blocks.contains_key(path) && (self.unlisted > 0 || self.omitted.contains_key(path))
    }
}

struct Lines<'a> {
    /// Each line with its ending, and its offset.
    all: Vec<(usize, &'a str)>,
    /// How many have been taken, which is the number of the last one.
    taken: usize,
    /// Whether a code fence in a memory quotes conflict markers.
    fences_quote: bool,
}

/// What an opening tag starts.
enum TagKind {
    /// A section that memmount wrote.
    Stamped,
    /// One that another tool or a person wrote.
    Unstamped,
    /// The user's own text, in a tag that happens to have that name.
    Text,
}

impl<'a> Lines<'a> {
    /// For the opening tag that was just taken.
    fn tag_kind(&self, form: Form) -> TagKind {
        let (tag, rest) = (self.all[self.taken - 1].1, &self.all[self.taken..]);
        let filled = rest.iter().map(|(_, raw)| *raw).filter(|raw| !raw.trim().is_empty());
        let is_listed = |raw: &str| match Line::read(raw, form) {
            Line::Block(path) | Line::Omitted(path, _) => MemPath::strip_root(&path).is_some(),
            _ => raw.trim() == EMPTY,
        };
        let mut inside = filled.clone().map(|raw| Line::read(raw, form));
        match inside.find(|line| matches!(line, Line::Stamp(_) | Line::Close | Line::Open(_))) {
            Some(Line::Stamp(_)) => TagKind::Stamped,
            _ if tag.contains(HINT) || filled.take(1).any(is_listed) => TagKind::Unstamped,
            _ => TagKind::Text,
        }
    }

    /// Whether the end of a section is still to come.
    fn has_close(&self, form: Form) -> bool {
        self.all[self.taken..].iter().any(|(_, raw)| Line::read(raw, form) == Line::Close)
    }

    fn next(&mut self) -> Option<&'a str> {
        let (_, line) = self.all.get(self.taken)?;
        self.taken += 1;
        Some(line)
    }

    fn fault(&self, problem: impl Into<String>) -> Fault {
        Fault { line: self.taken, problem: problem.into() }
    }

    fn start(&self, number: usize) -> usize {
        self.all[number - 1].0
    }

    /// Where the last line taken ends, before its line ending.
    fn end(&self) -> usize {
        let (start, line) = self.all[self.taken - 1];
        start + without_ending(line).len()
    }
}

/// Such as a no-break space or a colour code, which come with pasted text.
fn is_invisible(c: &char) -> bool {
    (c.is_whitespace() || c.is_control()) && !c.is_ascii_whitespace()
}

fn without_ending(line: &str) -> &str {
    line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line))
}

pub fn parse(text: &str) -> Result<Option<Section>, Fault> {
    read(text, false)
}

/// Takes the conflict markers in a memory's code fence for text. But git leaves its own there too.
pub fn parse_with_quoted_markers(text: &str) -> Result<Option<Section>, Fault> {
    read(text, true)
}

fn read(text: &str, fences_quote: bool) -> Result<Option<Section>, Fault> {
    let body = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let offsets = body.split_inclusive('\n').scan(text.len() - body.len(), |next, line| {
        Some((std::mem::replace(next, *next + line.len()), line))
    });
    let mut lines = Lines { all: offsets.collect(), taken: 0, fences_quote };
    let (mut found, mut quoting) = (None, Quoting::default());
    let (mut conflict, mut has_stray_stamp, mut saw_users_tag) = (None, false, false);
    // Beside a section that memmount wrote, one without a stamp is the user's example.
    let has_stamp = body.lines().any(|line| line.starts_with(STAMP_START));
    let (mut unstamped, mut joined) = (None, None);
    while let Some(raw) = lines.next() {
        let number = lines.taken;
        if quoting.read(number, raw) {
            continue;
        }
        match Line::read(raw, Form::Current) {
            Line::Open(form) => match lines.tag_kind(form) {
                TagKind::Text => {}
                TagKind::Unstamped if has_stamp => _ = unstamped.get_or_insert((lines.taken, form)),
                _ if found.is_some() => return Err(lines.fault("a second section; keep one")),
                _ => found = Some(section(&mut lines, form)?),
            },
            Line::Marker if raw.starts_with('<') => conflict = Some(lines.fault(CONFLICT)),
            Line::Marker if raw.starts_with('>') => {
                if let Some(fault) = conflict {
                    return Err(fault);
                }
            }
            Line::Stamp(_) => has_stray_stamp = true,
            // What is left of a section whose start is gone, or that was closed too early.
            Line::Close | Line::EndBlock if has_stray_stamp || !saw_users_tag => {
                return Err(advice::stray_tag(&lines.all[..number]));
            }
            Line::Text if raw.contains(OPEN) && !raw.contains(&format!("`{OPEN}")) => {
                joined = joined.or(Some(lines.fault(JOINED)));
            }
            _ => {}
        }
        // Unless this line began the section, which has been read since.
        saw_users_tag |=
            number == lines.taken && ["<memory", "<memories"].iter().any(|it| raw.contains(it));
    }
    if let Some((line, form)) = unstamped.filter(|_| found.is_none()) {
        lines.taken = line;
        found = Some(section(&mut lines, form)?);
    }
    match (found, quoting.unclosed()) {
        // It may hide the section, and would hide a new one.
        (None, Some(line)) => {
            Err(Fault { line, problem: "this code fence never ends; close it".into() })
        }
        (None, _) if text.contains("\r</memories>") => Err(Fault {
            line: 1,
            problem: "its lines end in CR alone; save it with LF or CRLF".into(),
        }),
        (None, None) if let Some(fault) = joined.filter(|_| text.contains(STAMP_START)) => {
            Err(fault)
        }
        (found, _) => Ok(found),
    }
}

/// Reads the rest of a section whose opening tag was just taken.
fn section(lines: &mut Lines<'_>, form: Form) -> Result<Section, Fault> {
    let (opened, (_, inner)) = (lines.taken, form.names());
    let mut section = Section { older_form: form == Form::Older, ..Section::default() };
    loop {
        let Some(raw) = lines.next() else {
            return Err(advice::broken_section(&lines.all, opened - 1, lines.taken, form));
        };
        match Line::read(raw, form) {
            Line::Close => break,
            Line::Block(path) => {
                let path = memory_path(&path).map_err(|problem| lines.fault(problem))?;
                if let Some(first) = section.blocks.get(&path) {
                    return Err(
                        lines.fault(format!("{path} is also on line {}; keep one", first.line))
                    );
                }
                section.blocks.insert(path, block(lines, form)?);
            }
            Line::Omitted(path, why) => {
                section.omitted.extend(memory_path(&path).ok().map(|path| (path, why)));
            }
            Line::Unlisted(count) => section.unlisted = count,
            Line::Stamp(_) if section.stamp.is_some() => {
                return Err(lines.fault("a second stamp; keep one"));
            }
            Line::Stamp(stamp) => section.stamp = Some(stamp.to_owned()),
            Line::Marker => section.stamp_conflict = Some(stamp_conflict(lines)?),
            Line::Open(_) | Line::EndBlock if section.stamp.is_some() && !lines.has_close(form) => {
                return Err(advice::broken_section(&lines.all, opened - 1, lines.taken - 1, form));
            }
            Line::Open(_) => {
                return Err(lines.fault("a section inside the section; remove this line"));
            }
            Line::EndBlock => {
                return Err(lines.fault(format!("</{inner}> closes nothing; remove it")));
            }
            Line::Text if advice::is_filler(raw) => {}
            Line::Text if let Some(odd) = raw.trim_ascii().chars().find(is_invisible) => {
                let odd = odd.escape_unicode();
                return Err(
                    lines.fault(format!("an invisible character, {odd}; type this line anew"))
                );
            }
            Line::Text => {
                return Err(advice::broken_section(&lines.all, opened - 1, lines.taken - 1, form));
            }
        }
    }
    if section.stamp.as_deref() == Some("") || section.stamp_conflict.is_some() {
        section.stamp = None;
    }

    // Formatters put blank lines between the comments and the tags.
    let is_filled = |(_, line): &(usize, &str)| !line.trim().is_empty();
    let above = lines.all[..opened - 1].iter().rposition(is_filled);
    let above = above.filter(|index| lines.all[*index].1.trim() == IGNORE_START);
    let below = lines.all[lines.taken..].iter().position(is_filled).map(|it| it + lines.taken);
    let below = below.filter(|index| lines.all[*index].1.trim() == IGNORE_END);
    // One alone is part of a wider pair, which is the user's.
    let (first, last) = above.zip(below).unwrap_or((opened - 1, lines.taken - 1));
    lines.taken = last + 1;
    section.span = lines.start(first + 1)..lines.end();
    Ok(section)
}

pub fn memory_path(text: &str) -> Result<MemPath, String> {
    let path = MemPath::from_agent(text).map_err(|error| format!("a bad path: {error}"))?;
    if path.is_root() || path.is_hidden() {
        return Err("a bad path; name a file below /memories that is not hidden".into());
    }
    Ok(path)
}

/// Whether a memory at `path` can have a block.
pub fn is_mirrored(path: &MemPath) -> bool {
    memory_path(&path.to_string()).is_ok()
}

fn block(lines: &mut Lines<'_>, form: Form) -> Result<Block, Fault> {
    let (line, mut content, mut markers) = (lines.taken, Vec::new(), Vec::new());
    let broken = loop {
        let Some(raw) = lines.next() else {
            break Some(advice::unended_block(&lines.all, line - 1, lines.taken, form));
        };
        match Line::read(raw, form) {
            Line::EndBlock => break None,
            // As text, it would make the next memory a part of this one, and delete it.
            Line::Text if starts_block(raw, form) => break Some(lines.fault(JOINED)),
            Line::Text | Line::Unlisted(_) => {}
            Line::Marker => markers.push(lines.taken),
            _ => break Some(advice::unended_block(&lines.all, line - 1, lines.taken - 1, form)),
        }
        content.push(without_ending(raw));
    };
    // A conflict also breaks the tags, so it is the fault to name.
    if let Some(fault) = unquoted_marker(lines, line + 1, &markers).or(broken) {
        return Err(fault);
    }
    let text = match form {
        Form::Current => decode(&content.join("\n")).into_owned(),
        Form::Older => content.join("\n").replace("&lt;/file&gt;", "</file>"),
    };
    Ok(Block { text, line })
}

/// The first of the `markers` that is not quoted, in a memory whose text starts on the line `first`
/// and has just been taken. All are line numbers.
fn unquoted_marker(lines: &Lines<'_>, first: usize, markers: &[usize]) -> Option<Fault> {
    if markers.is_empty() {
        return None;
    }
    // Without the start tag, whose HTML block would hide a fence. The end tag is in an open fence.
    let text = String::from_iter(lines.all[first - 1..lines.taken].iter().map(|(_, raw)| *raw));
    let fences = Vec::from_iter(fenced_blocks(&text));
    markers.iter().find_map(|&line| {
        let offset = lines.start(line) - lines.start(first);
        let fence = fences.get(fences.partition_point(|fence| fence.end <= offset));
        let problem = match fence.filter(|fence| fence.start < offset) {
            Some(_) if !lines.fences_quote => FENCED_CONFLICT,
            Some(fence) if fence.end < text.trim_end().len() => return None,
            _ => CONFLICT,
        };
        Some(Fault { line, problem: problem.into() })
    })
}

/// Reads the rest of a conflict whose first marker was just taken, if it holds only stamps.
fn stamp_conflict(lines: &mut Lines<'_>) -> Result<Range<usize>, Fault> {
    let (start, fault) = (lines.start(lines.taken), lines.fault(CONFLICT));
    while let Some(raw) = lines.next() {
        match Line::read(raw, Form::Current) {
            Line::Marker if raw.starts_with('>') => return Ok(start..lines.end()),
            Line::Marker | Line::Stamp(_) => {}
            _ if matches!(raw.trim(), "" | "=======") => {}
            _ => break,
        }
    }
    Err(fault)
}
