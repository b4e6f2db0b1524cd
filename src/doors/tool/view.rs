//! The `view` command.

use std::fmt::Write;

use memmount::Reply;

use super::request::{Target, ViewRange};
use super::text::{push_numbered, with_text};
use super::{Refusal, answer};
use crate::store::{Body, Entry, Error, Item, MemPath, Store, Tree, View};
use crate::text::newlines;
use crate::workspace::personal::unavailable;

/// Models are told that views stop here.
const MAX_CHARS: usize = 16_000;
/// So many bytes are sure to be more than that many characters.
const ENOUGH_BYTES: usize = 4 * MAX_CHARS;

/// The personal memories, if they are shown, or why they cannot be.
type Personal = Option<anyhow::Result<Vec<Item>>>;

pub fn view(
    store: &Store,
    target: &Target<'_>,
    range: ViewRange,
    personal: Personal,
) -> Result<Reply, Refusal> {
    let tree = store.tree();
    let entry = tree.get(&target.path).ok_or_else(|| Refusal::no_such_path(target))?;
    match entry.body {
        Body::Folder => Ok(answer(listing(&tree, target, personal), None)),
        Body::Link(_) => Err(Error::Symlink(target.path.clone()).into()),
        Body::File(content) => {
            let read = |content| store.contents.read(content);
            let text = with_text(target, content, read, |text| file(target, text, range?))?;
            store.accesses.touch(&target.path);
            store.accesses.set_used(&target.path, crate::store::Time::now());
            Ok(answer(text, Some(content)))
        }
    }
}

fn file(target: &Target<'_>, text: &str, range: Option<(i64, i64)>) -> Result<String, Refusal> {
    let mut out = format!("Here's the content of {target} with line numbers:");
    let lines = newlines(text) + 1;
    let Some((first, last)) = range else {
        push_numbered(&mut out, text, 0..lines, ENOUGH_BYTES);
        let start = String::from_iter(out.chars().take(MAX_CHARS));
        let was_cut = cut(&mut out);
        if was_cut && !out.contains('\n') {
            let length = text.split('\n').next().map_or(0, |line| line.chars().count());
            let rest = if lines > 1 {
                format!(", and [2, {}] for the next lines", lines.min(201))
            } else {
                String::new()
            };
            out = format!(
                "{start}\n[Stopped inside line 1 of {lines}, which has {length} characters. \
                 Use view_range [1, 1] for all of it{rest}.]"
            );
        } else if was_cut {
            let next = newlines(&out) + 1;
            _ = write!(
                out,
                "\n[Stopped before line {next} of {lines}. \
                 Use view_range, such as [{next}, {}], for the rest.]",
                lines.min(next + 199)
            );
        }
        return Ok(out);
    };
    let end = if last == -1 { lines } else { lines.min(last.max(0) as usize) };
    let selected = first.max(1) as usize - 1..end;
    if selected.is_empty() {
        return Err(Refusal::bad_request(format!(
            "Error: Invalid `view_range` parameter: [{first}, {last}]. \
             It should be within the range of lines of the file: [1, {lines}]"
        )));
    }
    push_numbered(&mut out, text, selected, usize::MAX);
    Ok(out)
}

/// Ends `out` at the last line that fits, and says whether that left anything out.
fn cut(out: &mut String) -> bool {
    let Some((limit, _)) = out.char_indices().nth(MAX_CHARS) else { return false };
    let end = out.as_bytes()[..=limit].iter().rposition(|byte| *byte == b'\n');
    out.truncate(end.unwrap_or(limit));
    true
}

pub fn listing(tree: &Tree, target: &Target<'_>, personal: Personal) -> String {
    let mut out = format!(
        "Here're the files and directories up to 2 levels deep in {target}, \
         excluding hidden items and node_modules:\n4K\t{target}"
    );
    let spelling = target.spelling.trim_end_matches('/');
    match &personal {
        Some(Ok(items)) => {
            let entries =
                items.iter().map(|item| (item.path.clone(), Entry::new(item.body, item.modified)));
            list(&mut out, &Tree::new(tree.head(), entries), &target.path, spelling, 2);
        }
        Some(Err(error)) => _ = write!(out, "\n[{}]", unavailable(error)),
        None => {}
    }
    list(&mut out, tree, &target.path, spelling, 2);
    if cut(&mut out) {
        out.push_str(
            "\n[The listing stops here. View one of its folders, or search, for the rest.]",
        );
    }
    out
}

fn list(out: &mut String, tree: &Tree, folder: &MemPath, spelling: &str, levels: u8) {
    let shown = |(name, _): &(&str, &Entry)| !name.starts_with('.') && *name != "node_modules";
    for (name, entry) in tree.names(folder).filter(shown) {
        if out.len() > ENOUGH_BYTES {
            break;
        } else if entry.is_folder() {
            _ = write!(out, "\n4K\t{spelling}/{name}/");
            if levels > 1 {
                list(out, tree, &folder.child(name), &format!("{spelling}/{name}"), levels - 1);
            }
        } else {
            _ = write!(out, "\n{}\t{spelling}/{name}", crate::text::size(entry.size()));
        }
    }
}

pub fn pins(tree: &Tree, personal: Personal) -> Reply {
    let personal = personal.and_then(Result::ok).unwrap_or_default();
    let personal = personal.iter().filter(|item| item.pinned).map(|item| &item.path);
    let paths = Vec::from_iter(personal.chain(tree.pinned()).map(MemPath::to_string));
    let text = if paths.is_empty() { "No memory is pinned.".into() } else { paths.join("\n") };
    let mut reply = answer(text, None);
    reply.pins = Some(paths);
    reply
}
