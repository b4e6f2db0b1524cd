//! What the large pane shows: a text or a diff, made safe and cut to a size that draws at once.

use crate::protocol::Control;
use crate::store::{Body, ChangeNo, Diff, Item, Mark, MemPath};
use crate::text::{self, safe_line};

const MAX_BYTES: usize = 256 << 10;
const MAX_LINES: usize = 5000;
const MAX_LINE_CHARS: usize = 2000;

#[derive(Clone, PartialEq, Eq)]
pub enum Subject {
    Text(MemPath),
    Change(MemPath, ChangeNo),
}

pub type Lines = Vec<(Mark, String)>;

fn safe(line: &str) -> String {
    let line = line.strip_suffix('\r').unwrap_or(line);
    let end = line.char_indices().nth(MAX_LINE_CHARS).map_or(line.len(), |(end, _)| end);
    safe_line(&line[..end].replace('\t', "    ")).into_owned()
        + if end < line.len() { "…" } else { "" }
}

fn fit(mut lines: impl Iterator<Item = (Mark, String)>, cut: bool) -> Lines {
    let mut kept =
        Vec::from_iter(lines.by_ref().take(MAX_LINES).map(|(mark, line)| (mark, safe(&line))));
    if cut || lines.next().is_some() {
        kept.push((Mark::Note, "… and more, which is too long to show here".into()));
    }
    kept
}

pub fn note(text: &str) -> Lines {
    fit(text.lines().map(|line| (Mark::Note, line.to_owned())), false)
}

pub fn text(control: &mut Control, item: &Item) -> anyhow::Result<Lines> {
    let Some(content) = item.body.content() else {
        return Ok(note("A folder. Tab goes to its history, which has its deleted files too."));
    };
    let bytes = control.read(&item.path, content, MAX_BYTES)?;
    let whole = text::decode(match str::from_utf8(&bytes) {
        // The cut may have split a character.
        Err(error) if error.error_len().is_none() => &bytes[..error.valid_up_to()],
        _ => &bytes,
    });
    Ok(match (item.body, whole) {
        (Body::Link(_), _) => note(&format!("A symlink to {}", String::from_utf8_lossy(&bytes))),
        (_, Some(text)) => fit(
            text.lines().map(|line| (Mark::Context, line.to_owned())),
            content.size > bytes.len() as u64,
        ),
        _ => note(&format!("A binary file of {}", text::size(content.size))),
    })
}

pub fn diff(control: &mut Control, path: MemPath, change: ChangeNo) -> anyhow::Result<Lines> {
    control.diff(path, Some(change)).map(of_diff)
}

pub fn of_diff(diff: Diff) -> Lines {
    fit(diff.lines.into_iter(), false)
}
