//! `memmount ls`

use jiff::Timestamp;
use serde::Serialize;

use super::{Context, output};
use crate::store::{Body, Item, MemPath};
use crate::text;

/// List the memories with size and last access, pinned first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount ls\n  memmount ls projects --json")]
pub struct Ls {
    /// A folder or a memory
    #[arg(default_value = "/memories")]
    path: String,
    /// Print a JSON array, without the folders
    #[arg(long)]
    json: bool,
    /// List the folders in the JSON too
    #[arg(long, requires = "json")]
    folders: bool,
}

#[derive(Serialize)]
struct Json {
    path: String,
    size: u64,
    modified: Timestamp,
    accessed: Timestamp,
    pinned: bool,
    author: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    folder: bool,
}

impl Ls {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let top = context.path(&self.path)?;
        let (mut items, problem) = match context.empty_store()?.filter(|_| top.is_root()) {
            Some(empty) => empty.list(),
            None => context.control_for(&top)?.list_with_personal(top.clone())?,
        };
        if let Some(problem) = problem {
            output::say(problem);
        }
        items.sort_by_key(|item| !item.pinned);
        if self.json {
            let listed = items.iter().filter(|item| self.folders || item.body != Body::Folder);
            return output::json(&Vec::from_iter(listed.map(|item| Json {
                path: item.path.to_string(),
                size: item.body.size(),
                modified: item.modified.into(),
                accessed: item.accessed.into(),
                pinned: item.pinned,
                author: item.author.clone(),
                folder: item.body == Body::Folder,
            })));
        }
        output::table(items.iter().map(|item| row(item, &top)))
    }
}

fn row(item: &Item, top: &MemPath) -> [String; 4] {
    let depth = item.path.ancestors().take_while(|path| path != top).count();
    let name = match item.pinned || depth == 0 {
        true => item.path.to_string(),
        false => format!("{}{}", "  ".repeat(depth), item.path.name()),
    };
    match item.body {
        Body::Folder => [name + "/", String::new(), String::new(), String::new()],
        body => {
            let pin = if item.pinned { "pinned" } else { "" };
            [name, text::size(body.size()), text::time(item.accessed), pin.into()]
        }
    }
}
