//! What a call of an agent's own tool runs, reads and edits.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::AgentName;
use crate::text::shell::{self, Command, Words};

/// Where the agents' tools take one file, and where a shell takes its folder.
const FILE_FIELDS: [&str; 5] = ["file_path", "filePath", "absolute_path", "notebook_path", "path"];
const FOLDER_FIELDS: [&str; 2] = ["workdir", "dir_path"];
const SCRIPT_FIELDS: [&str; 2] = ["command", "cmd"];
const PATCH_FIELDS: [&str; 4] = ["command", "patchText", "patch", "input"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
/// These take a file's name without reading or editing the file.
const NAMING_PROGRAMS: [&str; 9] =
    ["echo", "printf", "ls", "stat", "test", "[", "[[", "dirname", "basename"];
/// These also take a file that does not exist yet.
const CREATING_PROGRAMS: [&str; 4] = ["tee", "touch", "cp", "mv"];

/// What one of an agent's own tools does.
#[derive(Clone, Copy)]
pub enum ToolKind {
    /// It reads or edits one file.
    File,
    Patch,
    Shell,
}

#[derive(Default)]
pub struct Touched {
    pub commands: Vec<Words>,
    pub files: Vec<PathBuf>,
}

impl Touched {
    /// Nothing for any other tool, such as one of an MCP server.
    pub fn by(tool: &str, input: &Value, cwd: &Path) -> Self {
        let field = |names: &[&str]| names.iter().find_map(|name| input.get(name)?.as_str());
        let mut known = AgentName::all().flat_map(|name| name.agent().tools());
        let mut touched = Self::default();
        match known.find(|(name, _)| *name == tool).map(|(_, kind)| kind) {
            Some(ToolKind::File) => {
                touched.files.extend(field(&FILE_FIELDS).map(|it| cwd.join(it)))
            }
            Some(ToolKind::Patch) => {
                touched.add_patch(field(&PATCH_FIELDS).unwrap_or_default(), cwd)
            }
            Some(ToolKind::Shell) => {
                let folder = cwd.join(field(&FOLDER_FIELDS).unwrap_or_default());
                touched.add_script(field(&SCRIPT_FIELDS).unwrap_or_default(), folder);
            }
            None => {}
        }
        touched
    }

    fn add_patch(&mut self, patch: &str, folder: &Path) {
        let file = |line| PATCH_HEADERS.iter().find_map(|header| str::strip_prefix(line, header));
        self.files.extend(patch.lines().filter_map(file).map(|it| folder.join(it.trim())));
    }

    fn add_script(&mut self, script: &str, mut folder: PathBuf) {
        for command in shell::commands(script) {
            self.files.extend(command.redirections.iter().map(|file| folder.join(file)));
            match command.program() {
                "cd" | "pushd" => folder.extend(command.arguments().last()),
                "apply_patch" => self.add_patch(script, &folder),
                program if NAMING_PROGRAMS.contains(&program) => {}
                _ => self.add_arguments(&command, &folder),
            }
            self.commands.push(command.words);
        }
    }

    fn add_arguments(&mut self, command: &Command, folder: &Path) {
        let may_create = CREATING_PROGRAMS.contains(&command.program());
        let is_file = |path: &PathBuf| path.metadata().map_or(may_create, |found| found.is_file());
        for argument in command.arguments() {
            let name = match argument.split_once('=') {
                Some((option, value)) if option.starts_with('-') => value,
                _ if argument.starts_with('-') => continue,
                _ => argument,
            };
            self.files.extend(expanded(&folder.join(name)).into_iter().filter(is_file));
        }
    }
}

/// The paths that a shell makes of wildcards in a file's name.
fn expanded(path: &Path) -> Vec<PathBuf> {
    let pattern = path.file_name().and_then(|name| name.to_str());
    let Some(pattern) = pattern.filter(|name| name.contains(['*', '?'])) else {
        return vec![path.to_owned()];
    };
    let entries = fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name());
    let names = names.filter(|name| fast_glob::glob_match(pattern, name.as_encoded_bytes()));
    names.map(|name| path.with_file_name(name)).collect()
}
