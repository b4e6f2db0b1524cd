//! Child processes: what they printed.

use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};

use super::assert_mentions;

#[derive(Debug)]
#[must_use = "check the exit code"]
pub struct Output {
    pub command: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Captures into files: a pipe that a daemon inherited would never reach its end.
    pub(super) fn of(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let status = command
            .stdin(Stdio::null())
            .stdout(stdout.try_clone().unwrap())
            .stderr(stderr.try_clone().unwrap())
            .status()
            .expect("start a command");
        let words: Vec<_> = command.get_args().map(|a| a.to_string_lossy()).collect();
        Self {
            command: words.join(" "),
            code: status.code(),
            stdout: text_of(stdout),
            stderr: text_of(stderr),
        }
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}\n{}{}", self.command, self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails(&self, code: i32, word: &str) {
        assert_eq!(self.code, Some(code), "{self:#?}");
        assert_mentions(&self.stderr, word);
    }
}

fn text_of(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}
