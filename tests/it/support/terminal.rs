//! A real terminal, in a tmux server of its own.

use super::{Workspace, wait_until};

pub struct Terminal<'a>(&'a Workspace);

impl<'a> Terminal<'a> {
    /// Runs a bash script on a screen of 80 by 24, which stays after it ends.
    pub fn open(ws: &'a Workspace, script: &str) -> Self {
        std::fs::write(ws.root.join("../in-terminal"), format!("{script}\nexec cat")).unwrap();
        let terminal = Self(ws);
        terminal.tmux(&[
            "-f",
            "/dev/null",
            "new-session",
            "-d",
            "-x80",
            "-y24",
            "bash",
            "../in-terminal",
        ]);
        terminal
    }

    pub fn tmux(&self, args: &[&str]) -> String {
        self.0.execute("tmux", &[&["-u", "-S", "../tmux.sock"], args].concat()).ok()
    }

    /// Each is a key's name in tmux, or text.
    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys", "--"], keys].concat());
    }

    /// The screen, once it shows `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        wait_until(&format!("the screen shows {text:?}"), || self.screen().contains(text));
        self.screen()
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{}",
                self.0.execute("tmux", &["-S", "../tmux.sock", "capture-pane", "-p"]).stdout
            );
        }
        let _ = self.0.execute("tmux", &["-S", "../tmux.sock", "kill-server"]);
    }
}
