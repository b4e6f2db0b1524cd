//! One-line steps that must succeed. A `name` is relative to the memories, like `notes/a.md`.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Reply, Value, Workspace, create, json, view};

/// An entry of `history --json`.
#[derive(Debug, Deserialize, PartialEq)]
pub struct Version {
    pub change: u64,
    pub time: Value,
    pub actor: String,
    pub via: String,
    pub action: String,
}

impl Workspace {
    /// One request on a connection of its own.
    #[track_caller]
    pub fn tool(&self, request: Value) -> Reply {
        self.client().call(request)
    }

    /// Writes a file through the tool.
    #[track_caller]
    pub fn create(&self, name: &str, text: &str) {
        self.tool(create(&format!("/memories/{name}"), text)).ok();
    }

    /// A file's whole text as the tool sees it, without the line numbers.
    #[track_caller]
    pub fn view(&self, name: &str) -> String {
        let mut request = view(&format!("/memories/{name}"));
        request["view_range"] = json!([1, -1]);
        let content = self.tool(request).ok();
        let lines = content.split('\n').skip(1);
        let lines: Vec<_> = lines.map(|line| line.split_once('\t').unwrap().1).collect();
        lines.join("\n")
    }

    /// Whether the tool sees a file or folder of this name.
    #[track_caller]
    pub fn has(&self, name: &str) -> bool {
        let reply = self.tool(view(&format!("/memories/{name}")));
        let found = !reply.is_error;
        if !found {
            reply.refused("does not exist");
        }
        found
    }

    /// The place in the mount or, while nothing is mounted, in the plain folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join("memories").join(name)
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The sorted names in a folder; `""` is the top.
    #[track_caller]
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Newest first.
    #[track_caller]
    pub fn history(&self, name: &str) -> Vec<Version> {
        serde_json::from_str(&self.run(&["history", name, "--json"]).ok()).unwrap()
    }

    /// The history as `"edit via mount"` and the like, newest first.
    #[track_caller]
    pub fn actions(&self, name: &str) -> Vec<String> {
        let describe = |version: &Version| format!("{} via {}", version.action, version.via);
        self.history(name).iter().map(describe).collect()
    }

    #[track_caller]
    pub fn show(&self, name: &str, change: u64) -> String {
        self.run(&["show", name, "--at", &change.to_string()]).ok()
    }

    /// Every text that the file has had, newest first.
    #[track_caller]
    pub fn texts(&self, name: &str) -> Vec<String> {
        let history = self.history(name);
        let with_text = history.iter().filter(|version| version.action != "delete");
        with_text.map(|v| self.show(name, v.change)).collect()
    }
}

impl Workspace {
    /// The number of the newest change.
    #[track_caller]
    pub fn head(&self) -> String {
        self.history("/memories")[0].change.to_string()
    }

    /// The lines of `log --json`, oldest first.
    #[track_caller]
    pub fn log(&self, filter: &[&str]) -> Vec<Value> {
        let lines = self.run(&[&["log", "--json"], filter].concat()).ok();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// What a command prints with `--json`, which must be an array.
    #[track_caller]
    pub fn rows(&self, args: &[&str]) -> Vec<Value> {
        serde_json::from_str(&self.run(&[args, &["--json"]].concat()).ok()).unwrap()
    }

    /// What waits for review, by path, as `"new a.md"` and the like.
    #[track_caller]
    pub fn waiting(&self) -> Vec<String> {
        let line = |it: &Value| format!("{} {}", it["status"], it["path"]).replace('"', "");
        let mut rows = self.rows(&["review"]);
        rows.sort_by_key(|it| it["path"].to_string());
        rows.iter().map(|it| line(it).replace("/memories/", "")).collect()
    }

    /// Mounts again with one more setting.
    pub fn restart_with(&self, line: &str) {
        self.unmount();
        self.configure(line);
        self.resume();
    }

    /// Adds a line to the top of `config.toml`, for the next start.
    pub fn configure(&self, line: &str) {
        let path = self.root.join(".memmount/config.toml");
        fs::write(&path, format!("{line}\n{}", fs::read_to_string(&path).unwrap())).unwrap();
    }

    /// What a terminal gets from a command, with `typed` as its input.
    pub fn on_terminal(&self, command: &str, typed: &str) -> String {
        fs::write(self.root.join("../on-terminal"), command).unwrap();
        let script = "TERM=xterm script -qc 'bash ../on-terminal' /dev/null";
        self.try_sh(&format!("printf '{typed}' | {script}")).stdout.replace("\r\n", "\n")
    }

    /// Each command with all that it printed, without what differs from run to run.
    pub fn transcript(&self, commands: &[&str]) -> String {
        let run = |command: &&str| {
            let output = self.try_sh(&format!("{{ memmount {command}; }} 2>&1"));
            let exit = output.code.filter(|code| *code != 0).map(|code| format!("[exit {code}]\n"));
            format!("$ memmount {command}\n{}{}", output.stdout, exit.unwrap_or_default())
        };
        let text: String = commands.iter().map(run).collect();
        let time = regex::Regex::new(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d").unwrap();
        let label = regex::Regex::new(r"written by \S+ [\w ]+ ago").unwrap();
        let text = label.replace_all(&text, "written by ACTOR AGE");
        time.replace_all(&text, "YYYY-MM-DD hh:mm:ss").replace(self.root.to_str().unwrap(), "ROOT")
    }
}
