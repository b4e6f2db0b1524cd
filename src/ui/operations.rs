//! What the keys ask of the daemon. Those that destroy something ask first.

use std::path::PathBuf;

use anyhow::{Context, bail};

use super::app::{App, Pane};
use super::keys::Action;
use super::mode::{Mode, Operation};
use crate::export::Export;
use crate::os::HAS_MOUNT;
use crate::protocol::{Command, Control};
use crate::store::{Body, Item, MemPath};
use crate::workspace::{Config, Workspace, personal};

const NO_MOUNT: &str = "Editing needs the mount. Run `memmount stop`, then `memmount mount`.";
const NO_FILES: &str =
    "This store has no plain files. Edit it in VS Code, or with `memmount write`.";

impl App {
    fn control(&self) -> anyhow::Result<Control> {
        Control::connect(&self.socket)
            .ok()
            .context("The daemon is not running. `memmount mount` starts it.")
    }

    fn selected(&self) -> anyhow::Result<Item> {
        self.tree.selected().cloned().context("No memory is selected.")
    }

    /// The selected file's own place, so that the editor needs no copy of it.
    pub fn file_to_edit(&self) -> anyhow::Result<PathBuf> {
        let item = self.selected()?;
        anyhow::ensure!(matches!(item.body, Body::File(_)), "Select a file to edit.");
        self.place_of(&item.path)
    }

    /// In the mount, or else among the plain files.
    pub fn place_of(&self, path: &MemPath) -> anyhow::Result<PathBuf> {
        let status = self.control()?.status()?;
        if let Some(mountpoint) = status.mountpoint {
            return Ok(mountpoint.join(path.relative()));
        }
        let (root, path) = match personal::inward(path).zip(status.personal) {
            Some((inside, root)) => (root, inside),
            None => (self.socket.ancestors().nth(2).unwrap_or(".".as_ref()).into(), path.clone()),
        };
        let (workspace, advice) = (Workspace { root }, if HAS_MOUNT { NO_MOUNT } else { NO_FILES });
        let config = Config::load(&workspace)?;
        Ok(workspace.path(config.plain_files().context(advice)?).join(path.relative()))
    }

    pub fn propose(&mut self, action: Action) -> anyhow::Result<()> {
        let ask = |question, command| Mode::Confirm(question, Operation::Command(command));
        self.mode = match action {
            Action::Pin => {
                let Item { path, pinned, body, .. } = self.selected()?;
                anyhow::ensure!(body != Body::Folder, "Select a file to pin.");
                return self.perform(Operation::Command(Command::Pin { path, pinned: !pinned }));
            }
            Action::Save => {
                let path = self.selected()?.path;
                let name = if path.is_root() { "memories" } else { path.name() };
                Mode::SaveAs(path.clone(), format!("{}.md", name.trim_end_matches(".md")))
            }
            Action::Delete if !self.selected()?.path.is_root() => {
                let path = self.selected()?.path;
                ask(format!("Delete {path}?"), Command::Delete(path))
            }
            Action::Delete | Action::ClearAll => {
                ask("Delete all memories?".into(), Command::Delete(MemPath::root()))
            }
            Action::ClearLog => Mode::Confirm(
                "Clear the activity log? The history stays.".into(),
                Operation::ClearLog,
            ),
            Action::Restore => {
                let version =
                    self.versions().get(self.version).filter(|_| self.focus == Pane::History);
                let at =
                    version.context("Tab goes to the history. Select a version there.")?.change;
                let path = self.selected()?.path;
                ask(
                    format!("Restore {path} as of change {at}?"),
                    Command::Restore { path, at: Some(at) },
                )
            }
            Action::Undo => {
                let change = match self.focus {
                    Pane::History => {
                        self.versions().get(self.version).map(|it| (it.change, it.summary()))
                    }
                    Pane::Activity => {
                        let event = self.events.get(self.event);
                        event.and_then(|it| {
                            Some((it.change?, format!("{} {}", it.command, it.summary())))
                        })
                    }
                    Pane::Memories => self
                        .control()?
                        .history(MemPath::root(), 1)?
                        .pop()
                        .map(|it| (it.change, it.summary())),
                };
                let Some((change, summary)) = change else {
                    bail!("There is no change here to undo.")
                };
                // A version's number is that of the store which has the memory.
                let path = if self.focus == Pane::History {
                    self.selected()?.path
                } else {
                    MemPath::root()
                };
                ask(format!("Undo change {change}: {summary}?"), Command::UndoIn(path, change))
            }
            _ => Mode::Browse,
        };
        Ok(())
    }

    pub fn perform(&mut self, operation: Operation) -> anyhow::Result<()> {
        let mut control = self.control()?;
        self.notice = Some(match operation {
            Operation::Command(command) => {
                let outcome = control.run(command)?;
                if outcome.change.is_some() { outcome.summary } else { outcome.to_string() }
            }
            Operation::Judge(verdict, versions) => self.judge(&mut control, verdict, versions)?,
            Operation::ClearLog => {
                control.clear_log()?;
                (self.events, self.event) = (Vec::new(), 0);
                "Cleared the activity log".into()
            }
            Operation::Save { path, to, overwrite } => {
                let export = Export::plan(&mut control, path.clone(), &to)?;
                if !overwrite && !export.taken()?.is_empty() {
                    self.mode = Mode::Confirm(
                        format!("Overwrite {}?", to.display()),
                        Operation::Save { path, to, overwrite: true },
                    );
                    return Ok(());
                }
                export.write(&mut control, || {})?;
                format!("Saved {path} as {}", to.display())
            }
        });
        Ok(())
    }
}
