//! What a call of an agent's own tool runs, reads and edits.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use fast_glob::glob_match;
use serde_json::Value;

use super::AgentName;
use super::site::NAME;
use crate::text::shell::{self, Command, Words};

/// Where the agents' tools take one file, and where a shell takes its folder.
const FILE_FIELDS: [&str; 5] = ["file_path", "filePath", "absolute_path", "notebook_path", "path"];
const FOLDER_FIELDS: [&str; 3] = ["workdir", "dir_path", "directory"];
const SCRIPT_FIELDS: [&str; 2] = ["command", "cmd"];
const PATCH_FIELDS: [&str; 4] = ["command", "patchText", "patch", "input"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
/// These take a file's name without reading or editing the file.
const NAMING_PROGRAMS: [&str; 9] =
    ["echo", "printf", "ls", "stat", "test", "[", "[[", "dirname", "basename"];
/// These also take a file that does not exist yet.
const CREATING_PROGRAMS: [&str; 4] = ["tee", "touch", "cp", "mv"];
const MAX_EXPANDED: usize = 100;

/// What one of an agent's own tools does.
#[derive(Clone, Copy)]
pub enum ToolKind {
    /// These two take one file.
    Read,
    Edit,
    Patch,
    Shell,
}

#[derive(Default)]
pub struct Touched {
    pub commands: Vec<Words>,
    pub files: Vec<PathBuf>,
    /// Those of the files that it is sure to edit. What a script does to its files is not known.
    pub edited: Vec<PathBuf>,
    pub script: Option<String>,
}

impl Touched {
    /// Nothing for any other tool, such as one of an MCP server.
    pub fn by(tool: &str, input: &Value, cwd: &Path) -> Self {
        let field = |names: &[&str]| names.iter().find_map(|name| input.get(name)?.as_str());
        let mut known = AgentName::all().flat_map(|name| name.agent().tools());
        let mut touched = Self::default();
        match known.find(|(name, _)| *name == tool).map(|(_, kind)| kind) {
            // An agent may give its tool for patches the name of another's tool for one file.
            Some(ToolKind::Edit | ToolKind::Patch) if input.is_string() => {
                touched.add_patch(input.as_str().unwrap_or_default(), cwd)
            }
            Some(ToolKind::Read) => {
                touched.files.extend(field(&FILE_FIELDS).map(|it| cwd.join(it)))
            }
            Some(ToolKind::Edit) => touched.add_edited(field(&FILE_FIELDS).map(|it| cwd.join(it))),
            Some(ToolKind::Patch) => {
                touched.add_patch(field(&PATCH_FIELDS).unwrap_or_default(), cwd)
            }
            Some(ToolKind::Shell) => {
                let folder = cwd.join(field(&FOLDER_FIELDS).unwrap_or_default());
                touched.add_script(field(&SCRIPT_FIELDS).unwrap_or_default(), &folder);
                touched.script = field(&SCRIPT_FIELDS).map(str::to_owned);
            }
            None => {}
        }
        touched
    }

    fn add_patch(&mut self, patch: &str, folder: &Path) {
        let file = |line| PATCH_HEADERS.iter().find_map(|header| str::strip_prefix(line, header));
        self.add_edited(patch.lines().filter_map(file).map(|it| folder.join(it.trim())));
    }

    fn add_edited(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        for file in files {
            self.files.push(file.clone());
            self.edited.push(file);
        }
    }

    fn add_script(&mut self, script: &str, start: &Path) {
        let mut folder = start.to_owned();
        for command in shell::commands(script) {
            self.files.extend(command.redirections.iter().map(|file| folder.join(file)));
            match (command.program(), command.arguments()) {
                ("popd", _) => folder = start.to_owned(),
                ("cd", [back]) if back == "-" => folder = start.to_owned(),
                ("cd" | "pushd", arguments) => folder.extend(arguments.last()),
                ("apply_patch", _) => self.add_patch(script, &folder),
                (program, _) if NAMING_PROGRAMS.contains(&program) => {}
                (_, [option, inner, ..]) if option == "-C" => {
                    self.add_arguments(&command, [&folder.join(inner), &folder]);
                }
                // A `cd` may have been in a subshell.
                _ => self.add_arguments(&command, [&folder, start]),
            }
            self.commands.push(command.words);
        }
    }

    /// A file is looked for in the first of `folders`, and then in the other.
    fn add_arguments(&mut self, command: &Command, folders: [&Path; 2]) {
        let may_create = CREATING_PROGRAMS.contains(&command.program());
        let is_file = |path: &PathBuf| path.metadata().map_or(may_create, |found| found.is_file());
        for argument in command.arguments() {
            let name = match argument.split_once('=') {
                Some((option, value)) if option.starts_with('-') => value,
                _ if argument.starts_with('-') => continue,
                _ => argument,
            };
            let files = |folder| Vec::from_iter(expanded(folder, name).into_iter().filter(is_file));
            self.files.extend(
                folders.into_iter().map(files).find(|it| !it.is_empty()).unwrap_or_default(),
            );
        }
    }
}

/// The memory that a call of our own `memory` tool writes. Each agent joins the server's name and the
/// tool's in its own way.
pub fn written_memory<'a>(tool: &str, input: &'a Value) -> Option<&'a str> {
    let writes_text = !matches!(input["command"].as_str(), Some("view" | "delete"));
    let is_write = tool.contains(NAME) && tool.ends_with("memory") && writes_text;
    let path = || input["new_path"].as_str().filter(|it| !it.is_empty()).or(input["path"].as_str());
    is_write.then(path)?
}

/// The paths that a shell in `folder` makes of the wildcards and braces in `word`.
fn expanded(folder: &Path, word: &str) -> Vec<PathBuf> {
    let matching = |folder: &PathBuf, pattern: &OsStr| {
        let entries = fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
        let is_match =
            |name: &OsStr| glob_match(pattern.as_encoded_bytes(), name.as_encoded_bytes());
        Vec::from_iter(
            entries.map(|it| it.file_name()).filter(|it| is_match(it)).map(|it| folder.join(it)),
        )
    };
    let mut paths = vec![folder.to_owned()];
    for name in Path::new(word) {
        if name.to_string_lossy().contains(['*', '?', '{']) {
            paths = paths.iter().flat_map(|it| matching(it, name)).take(MAX_EXPANDED).collect();
        } else {
            paths.iter_mut().for_each(|path| path.push(name));
        }
    }
    paths
}
