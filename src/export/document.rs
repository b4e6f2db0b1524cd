//! A folder of memories as one Markdown document.

use super::read;
use crate::protocol::Control;
use crate::store::{Body, Item, MemPath};
use crate::text;

pub fn document(
    control: &mut Control,
    top: &MemPath,
    items: &[Item],
    mut write: impl FnMut(&[u8]) -> anyhow::Result<()>,
    mut step: impl FnMut(),
) -> anyhow::Result<()> {
    write(format!("# Memories in {}\n", code(&top.to_string())).as_bytes())?;
    for item in items {
        if let Some(bytes) = read(control, item)? {
            write(section(item, &bytes).as_bytes())?;
            step();
        }
    }
    Ok(())
}

/// More backticks than `text` has in a row, so that nothing in it can close them.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (ticks, gap) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

fn section(item: &Item, bytes: &[u8]) -> String {
    let body = match (item.body, text::decode(bytes)) {
        (Body::Link(_), _) => format!("A symlink to {}.", code(&String::from_utf8_lossy(bytes))),
        (_, Some(text)) => {
            let (fence, end) = (backticks(text, 3), if text.ends_with('\n') { "" } else { "\n" });
            let language = if item.path.name().ends_with(".md") { "markdown" } else { "" };
            format!("{fence}{language}\n{text}{end}{fence}")
        }
        (_, None) => "This file is not text. Export to a folder to get it.".to_owned(),
    };
    format!("\n## {}\n\n{body}\n", code(&item.path.to_string()))
}
