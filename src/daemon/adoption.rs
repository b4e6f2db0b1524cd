//! For someone who comes with another tool's memories.

use std::fs;
use std::path::Path;

use anyhow::ensure;

use super::config::{Backend, Config};
use crate::store::Store;
use crate::text;

const SDK: &str = "memory/memories";
/// Where the VS Code extension, shipit_agent and Anthropic's SDK keep theirs.
const FOLDERS: [&str; 3] = [".vscode/memory", ".shipit_workspace/memories", SDK];

fn entries(dir: &Path) -> usize {
    fs::read_dir(dir).map_or(0, Iterator::count)
}

/// The SDK is given `memory`, but its `/memories` is the folder in there.
pub fn check_first(config: &Config) -> anyhow::Result<()> {
    let Some(dir) = config.plain_files().filter(|dir| dir.ends_with("memory")) else {
        return Ok(());
    };
    let inner = dir.join("memories");
    ensure!(
        entries(dir) != 1 || entries(&inner) == 0,
        "{} only holds the folder of Anthropic's SDK\nName that one: `memmount mount {}`.",
        dir.display(),
        inner.display()
    );
    Ok(())
}

/// What was adopted by a first start, or could be by an empty store.
pub fn notice(config: &Config, store: &Store, is_new: bool) -> Option<String> {
    let files = store.tree().totals().files;
    if files > 0 {
        let dir = config.plain_files().filter(|_| is_new)?.display();
        return Some(format!("Adopted {} in {dir}.", text::count(files, "memory")));
    }
    let is_other = |dir: &&str| config.mountpoint != Path::new(dir) && entries(dir.as_ref()) > 0;
    let dir = FOLDERS.into_iter().find(is_other)?;
    Some(match config.backend {
        Backend::Disk => format!(
            "There are memories in {dir}. To use them where they are, run `memmount unmount`, \
             then `memmount mount {dir}`."
        ),
        _ => format!("There are memories in {dir}. `memmount import {dir}` brings them in."),
    })
}
