//! The memories for a tool call. This runs for nearly every call, so it runs no git, starts no
//! daemon, and says nothing if anything fails.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Input;
use crate::agents::{Moment, Touched};
use crate::cli::choice::{Choice, current_folder};
use crate::git::Worktree;
use crate::os::places::{absolute, resolved};
use crate::protocol::{Control, Delivery, ToolCall};
use crate::workspace::{CONTROL_SOCKET, Workspace, personal};

/// Of a call with more, only the first count, so that the hook stays fast.
const MAX_FILES: usize = 50;
const MAX_COMMANDS: usize = 200;

/// Where an agent works.
struct Place {
    /// The project's store, or else the personal one.
    workspace: Workspace,
    /// The project's folder in the agent's own worktree.
    project: PathBuf,
}

impl Place {
    fn find(choice: &Choice) -> Option<Self> {
        if choice.is_explicit() {
            let (workspace, _) = choice.resolve().ok()?;
            return Some(Self { project: current_folder().ok()?, workspace });
        }
        let here = current_folder().ok()?;
        let worktree = Worktree::read_around(&here);
        let in_main = || Workspace::at_or_above(&worktree.as_ref()?.in_main(&here)?);
        let Some(workspace) = Workspace::at_or_above(&here).or_else(in_main) else {
            let project = worktree.map_or(here, |worktree| worktree.top);
            return Some(Self { workspace: personal::existing()?, project });
        };
        let in_own_worktree = |Worktree { top, main }: Worktree| {
            let is_ours = workspace.root.starts_with(&top);
            Some(top.join(workspace.root.strip_prefix(main).ok().filter(|_| !is_ours)?))
        };
        let project = worktree.and_then(in_own_worktree).unwrap_or_else(|| workspace.root.clone());
        Some(Self { workspace, project })
    }

    fn connect(&self) -> Option<Control> {
        self.workspace.check_private().ok()?;
        Control::connect(&self.workspace.path(CONTROL_SOCKET)).ok()
    }

    /// The agent may know the project by a symlink.
    fn relative(&self, file: &Path) -> Option<String> {
        let inside =
            |file: PathBuf| Some(file.strip_prefix(&self.project).ok()?.to_str()?.to_owned());
        inside(absolute(file).ok()?).or_else(|| inside(resolved(file).ok()?))
    }
}

pub fn reply(choice: &Choice, input: &Input) -> Option<Value> {
    let event = input.hook_event_name;
    let cwd = input.cwd.clone().unwrap_or_default();
    let Touched { mut commands, mut files } =
        Touched::by(&input.tool_name, &input.tool_input, &cwd);
    commands.truncate(if event.moment() == Moment::BeforeTool { MAX_COMMANDS } else { 0 });
    files.truncate(if event.takes_context() { MAX_FILES } else { 0 });
    if commands.is_empty() && files.is_empty() {
        return None;
    }
    let (place, conversation) = (Place::find(choice)?, input.conversation()?);
    let files = files.iter().filter_map(|file| place.relative(file)).collect();
    Some(match place.connect()?.deliver(conversation, ToolCall { commands, files }).ok()?? {
        Delivery::Decline(reason) => event.decline(&reason),
        Delivery::Context(text) => event.context(&text),
    })
}

/// Has the conversation get each memory again.
pub fn restart(choice: &Choice, input: &Input) -> Option<()> {
    let conversation = input.conversation()?;
    Place::find(choice)?.connect()?.forget(conversation).ok()
}
