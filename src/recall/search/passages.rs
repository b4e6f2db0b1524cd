//! A passage is what is ranked, embedded and quoted: a few whole lines, or a piece of a long one.

use super::words::is_boundary;
use crate::store::{Content, Entry, MemPath, Record, Result, Store, Tree, View};
use crate::text::{BYTE_ORDER_MARK, decode};

const MAX_CHARS: usize = 400;
/// Of a larger file, only the path is searched.
const MAX_TEXT: u64 = 16 << 20;
/// A cut inside a run of letters repeats this many, so that no unspaced word is lost.
const OVERLAP: usize = 8;

/// Lines with their numbers, from 1.
pub type Passage<'a> = Vec<(usize, &'a str)>;

/// The content of a memory that is a regular file.
pub fn searchable(entry: Option<Entry>) -> Option<Content> {
    entry.filter(|entry| !entry.scratch)?.file()
}

pub fn all_searchable(tree: &Tree) -> Vec<(MemPath, Content)> {
    let all = tree.walk(&MemPath::root()).into_iter();
    all.filter_map(|(path, entry)| Some((path, searchable(Some(entry))?))).collect()
}

/// The paths at which `record` changes what there is to search.
pub fn changed_by(record: &Record) -> impl Iterator<Item = &MemPath> {
    let steps = record.steps.iter().filter(|it| searchable(it.before) != searchable(it.after));
    steps.map(|step| &step.path)
}

/// Empty for what is too large, is not text, or is gone.
pub fn text_of(store: &Store, content: Content) -> Result<String> {
    if content.size > MAX_TEXT {
        return Ok(String::new());
    }
    match store.contents.read_uncached(content) {
        Err(error) if error.is_lost_content() => Ok(String::new()),
        bytes => Ok(decode(&bytes?).unwrap_or_default().to_owned()),
    }
}

/// The start of `line` that fits a passage, and the rest.
fn cut(line: &str) -> (&str, &str) {
    let start =
        (line.len() > MAX_CHARS).then(|| Vec::from_iter(line.char_indices().take(MAX_CHARS + 1)));
    let Some(chars) = start.filter(|chars| chars.len() > MAX_CHARS) else { return (line, "") };
    let pairs = || chars.windows(2).skip(MAX_CHARS / 2).rev();
    let space = pairs().find(|pair| pair[1].1 == ' ');
    match space.or_else(|| pairs().find(|pair| is_boundary(pair[0].1, pair[1].1))) {
        Some(pair) => (&line[..pair[1].0], line[pair[1].0..].trim_start()),
        None => (&line[..chars[MAX_CHARS].0], &line[chars[MAX_CHARS - OVERLAP].0..]),
    }
}

pub fn passages(text: &str) -> impl Iterator<Item = Passage<'_>> {
    let lines = (1..).zip(text.trim_start_matches(BYTE_ORDER_MARK).lines());
    let pieces = lines.filter(|(_, line)| !line.trim().is_empty()).flat_map(|(number, line)| {
        let next = |(_, rest): &(&str, _)| Some(*rest).filter(|it: &&str| !it.is_empty()).map(cut);
        std::iter::successors(Some(cut(line)), next).map(move |(piece, _)| (number, piece))
    });
    let mut pieces = pieces.peekable();
    std::iter::from_fn(move || {
        let first = pieces.next()?;
        let (mut passage, mut size) = (vec![first], first.1.chars().count());
        while let Some(next) = pieces.next_if(|(number, piece)| {
            size += 1 + piece.chars().count();
            size <= MAX_CHARS && *number != first.0
        }) {
            passage.push(next);
        }
        Some(passage)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_packed_the_same_however_they_end() {
        let text = format!("a\n\n{}\nb\n{}\n", "x".repeat(396), "y".repeat(399));
        let numbers = |text: &str| {
            Vec::from_iter(passages(text).map(|it| Vec::from_iter(it.iter().map(|line| line.0))))
        };
        assert_eq!(numbers(&text), [vec![1, 3, 4], vec![5]]);
        let saved = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        assert!(passages(&saved).eq(passages(&text)));
    }

    #[test]
    fn a_long_line_is_cut_but_no_word_is() {
        for (filler, word) in
            [("word ", "needle"), ("a,", "needle"), ("茶", "needle"), ("茶", "咖啡")]
        {
            for count in 60..420 {
                let line = format!("{}{word}{}", filler.repeat(count), " more".repeat(100));
                let pieces = Vec::from_iter(passages(&line).flatten());
                assert!(
                    pieces
                        .iter()
                        .all(|(number, it)| *number == 1 && it.chars().count() <= MAX_CHARS)
                );
                assert!(pieces.iter().any(|(_, piece)| piece.contains(word)), "{count} {filler}");
            }
        }
    }
}
