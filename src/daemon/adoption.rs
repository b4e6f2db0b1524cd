//! When a folder that has files becomes the memories, such as another tool's.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};

use super::Flags;
use crate::git;
use crate::store::Store;
use crate::text;
use crate::workspace::{Backend, CONFIG, Config, DATABASE, NEW_DATABASE, Workspace};

const SDK: &str = "memory/memories";
/// Where the VS Code extension, shipit_agent and Anthropic's SDK keep theirs.
const FOLDERS: [&str; 3] = [".vscode/memory", ".shipit_workspace/memories", SDK];

fn entries(dir: &Path) -> usize {
    fs::read_dir(dir).map_or(0, Iterator::count)
}

pub fn has_files(dir: &Path) -> bool {
    fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some())
}

/// Every start begins here. Unless someone chose the folder, it refuses one that has files, which
/// may be the project's source, and then makes nothing.
pub fn create_workspace(workspace: &Workspace, flags: &Flags) -> anyhow::Result<()> {
    if !workspace.exists() && workspace.dir().exists() && !workspace.is_personal() {
        match git::check_usable(workspace.dir()) {
            // That is usual in a container, so the start only warns of it.
            Err(git::Error::Untrusted(_)) => {}
            usable => usable.context("no store was made")?,
        }
    }
    let is_asked = flags.is_typed || flags.mountpoint.is_some() || flags.store.is_some();
    if is_asked || is_chosen(workspace)? {
        return workspace.create();
    }
    let config = flags.apply(&Config::load(workspace)?)?;
    if let Some(dir) = config.plain_files().map(|dir| workspace.path(dir)) {
        let root = text::shell_word(&workspace.located()?.root);
        // The files may be those of a daemon that has just started.
        ensure!(
            !has_files(&dir) || is_chosen(workspace)?,
            "{} has files already, which may not be memories, so no store was made\n\
             To adopt them as memories, the user can run `memmount -C {root} mount`.\n\
             To choose another folder, they can run `memmount -C {root} mount agent-memories`.",
            dir.display()
        );
    }
    workspace.create()
}

/// Whether an earlier start or a setting has chosen the folder.
fn is_chosen(workspace: &Workspace) -> anyhow::Result<bool> {
    let exists = |file| workspace.path(file).exists();
    if exists(CONFIG) && (exists(DATABASE) || exists(NEW_DATABASE)) {
        return Ok(true);
    }
    let config = Config::load(workspace)?;
    Ok(config.plain_files() != Config::default().plain_files() || workspace.is_personal())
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
pub fn notice(
    workspace: &Workspace,
    config: &Config,
    store: &Store,
    is_new: bool,
) -> Option<String> {
    let files = store.tree().totals().files;
    if files > 0 {
        let dir = config.plain_files().filter(|_| is_new)?.display();
        return Some(format!("Adopted {} in {dir}.", text::count(files, "memory")));
    }
    let is_other =
        |dir: &&str| config.mountpoint != Path::new(dir) && has_files(&workspace.path(dir));
    let dir = FOLDERS.into_iter().find(is_other)?;
    Some(match config.backend {
        Backend::Disk => format!(
            "There are memories in {dir}. To use them where they are, run `memmount unmount`, \
             then `memmount mount {dir}`."
        ),
        _ => format!("There are memories in {dir}. `memmount import {dir}` brings them in."),
    })
}
