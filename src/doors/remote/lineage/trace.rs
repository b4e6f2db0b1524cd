//! A text, and its trace: the dot that wrote each of its lines. Pure.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::clock::Dot;
use crate::store::{BlobId, Body, Bytes, Content, fingerprint, has_words, kept_lines, lines};

/// A text with more is one unit, like a binary file.
const MAX_LINES: usize = 500_000;

/// What a file holds, or where a symlink leads.
#[derive(Clone, Debug)]
pub struct Text {
    pub body: Body,
    pub bytes: Bytes,
}

/// Tells a line from others. These never leave the machine.
pub type LineHash = [u8; 4];

pub fn line_hash(line: &[u8]) -> LineHash {
    (fingerprint(0, &line) as u32).to_le_bytes()
}

/// Enough to recognise a text, and too little to prove what it was.
pub fn short_hash(body: Body) -> u32 {
    let id = body.content().map(|content| content.id.0).unwrap_or_default();
    let hash = BlobId::of(&[&b"memmount text"[..], &id].concat()).0;
    u32::from_le_bytes(std::array::from_fn(|index| hash[index]))
}

impl Text {
    pub fn new(bytes: impl Into<Bytes>, is_link: bool) -> Self {
        let bytes = bytes.into();
        let content = Content::of(&bytes);
        Self { body: if is_link { Body::Link(content) } else { Body::File(content) }, bytes }
    }

    pub fn is_link(&self) -> bool {
        matches!(self.body, Body::Link(_))
    }

    /// Without their ends. None if it cannot be merged by lines.
    pub fn lines(&self) -> Option<Vec<&[u8]>> {
        let is_long = || self.bytes.iter().filter(|byte| **byte == b'\n').count() > MAX_LINES;
        let is_unit = self.is_link() || crate::text::is_binary(&self.bytes) || is_long();
        let all = (!is_unit).then(|| lines(&self.bytes))?;
        Some(all.into_iter().map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect())
    }

    pub fn line_hashes(&self) -> Vec<LineHash> {
        self.lines().unwrap_or_default().into_iter().map(line_hash).collect()
    }
}

/// Where a line comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub dot: Dot,
    /// It took the place of another line. Two of those in one place are a conflict.
    pub replaces: bool,
}

impl Mark {
    fn plus(self, lines: u32) -> Self {
        Self { dot: Dot { count: self.dot.count.wrapping_add(lines), ..self.dot }, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Edit {
    pub dot: Dot,
    /// It does not say that the memory is still wanted, and so beats no delete.
    pub is_redaction: bool,
}

impl Edit {
    pub fn new(dot: Dot) -> Self {
        Self { dot, is_redaction: false }
    }
}

/// The order of the fields is part of the format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// The [`short_hash`] of the text, unless it is deleted or never was.
    pub hash: Option<u32>,
    /// The last edit or delete. A merge keeps those of both sides.
    pub edits: Vec<Edit>,
    /// The first mark of each run of lines with successive counts, and its length. A deleted text
    /// keeps them, so that an edit which brings it back brings no line that was gone before.
    runs: Vec<(Mark, u32)>,
}

impl Trace {
    pub fn new(
        text: Option<&Text>,
        marks: impl IntoIterator<Item = Mark>,
        edits: Vec<Edit>,
    ) -> Self {
        let mut runs = Vec::<(Mark, u32)>::new();
        for mark in marks {
            match runs.last_mut() {
                Some((first, length)) if first.plus(*length) == mark => *length += 1,
                _ => runs.push((mark, 1)),
            }
        }
        Self { hash: text.map(|text| short_hash(text.body)), edits, runs }
    }

    pub fn set_marks(&mut self, marks: Vec<Mark>) {
        self.runs = Self::new(None, marks, Vec::new()).runs;
    }

    pub fn marks(&self) -> Vec<Mark> {
        self.runs.iter().flat_map(|(first, length)| (0..*length).map(|it| first.plus(it))).collect()
    }

    /// Whether the text was deleted, and then redacted as a whole.
    pub fn is_erased(&self) -> bool {
        self.hash.is_none() && self.runs.is_empty() && self.edits.iter().any(|it| it.is_redaction)
    }

    /// Whether it is the trace of `body`, which has this many [`Text::lines`].
    pub fn fits(&self, body: Option<Body>, lines: usize) -> bool {
        let length: u64 = self.runs.iter().map(|(_, length)| u64::from(*length)).sum();
        let fits =
            if body.is_some() { length == lines as u64 } else { length <= MAX_LINES as u64 + 1 };
        fits && self.hash == body.map(short_hash)
    }

    /// The trace of the same text, if it were written anew.
    pub fn rewritten(&self, tick: &mut dyn FnMut() -> Dot) -> Self {
        let marks =
            Vec::from_iter(self.marks().iter().map(|_| Mark { dot: tick(), replaces: false }));
        Self { hash: self.hash, ..Self::new(None, marks, vec![Edit::new(tick())]) }
    }

    /// Turns the trace of an edit from `old` into that of a redaction. Its lines stay the same ones
    /// if it can tell which is which, so that another machine's change to them holds.
    pub fn count_as_redaction_of(&mut self, old: &Self) {
        if self.edits == old.edits || self.hash.is_none() {
            return;
        } else if self.marks().len() == old.marks().len() {
            self.runs.clone_from(&old.runs);
        }
        self.edits.iter_mut().for_each(|edit| edit.is_redaction = true);
        self.edits.extend(old.edits.iter().filter(|edit| !edit.is_redaction));
    }

    /// The trace after an edit from the text with the line hashes `old` to `new`.
    pub fn edited(
        &self,
        old: &[LineHash],
        new: Option<&Text>,
        tick: &mut dyn FnMut() -> Dot,
    ) -> Self {
        let Some(text) = new else { return Self::new(None, self.marks(), vec![Edit::new(tick())]) };
        let (marks, lines) = (self.marks(), text.lines().unwrap_or_default());
        let (old, line_hashes) =
            (&old[..old.len().min(marks.len())], lines.iter().map(|it| line_hash(it)));
        let line_hashes = Vec::from_iter(line_hashes);
        let [before, after] =
            [old, &line_hashes].map(|it| Vec::from_iter(it.iter().map(|it| &it[..])));
        let kept = kept_lines(&before, &after);

        // A line that is only moved keeps its mark, so that another machine's removal of it holds.
        let mut is_removed = vec![true; old.len()];
        kept.iter().flatten().for_each(|index| is_removed[*index] = false);
        let mut removed = HashMap::<LineHash, VecDeque<Mark>>::new();
        for index in (0..old.len()).filter(|index| is_removed[*index]) {
            removed.entry(old[index]).or_default().push_back(marks[index]);
        }

        let (mut next_old, mut new_marks) = (0, Vec::new());
        for (index, kept) in kept.into_iter().enumerate() {
            let mut moved = || removed.get_mut(&line_hashes[index])?.pop_front();
            let replaces = is_removed.get(next_old) == Some(&true);
            let known =
                kept.map(|it| marks[it]).or_else(|| has_words(lines[index]).then(&mut moved)?);
            new_marks.push(known.unwrap_or_else(|| Mark { dot: tick(), replaces }));
            next_old = kept.map_or(next_old + usize::from(replaces), |it| it + 1);
        }
        Self::new(new, new_marks, vec![Edit::new(tick())])
    }
}
