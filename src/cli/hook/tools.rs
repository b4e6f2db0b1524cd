//! The memories for a tool call. This runs for nearly every call, so it starts only a
//! daemon that has stopped by itself, and says nothing if anything fails.

use std::path::{Path, PathBuf};

use super::{Input, MAX_COMMANDS, MAX_FILES};
use crate::agents::{Moment, Touched};
use crate::cli::Context;
use crate::cli::choice::{Choice, Reason, current_folder};
use crate::daemon::Flags;
use crate::os::places::{absolute, resolved};
use crate::protocol::{Control, Delivery, ToolCall};
use crate::workspace::{CONTROL_SOCKET, Lookup, Workspace, personal};

/// Where an agent works.
struct Workplace {
    /// The project's store, or else the personal one.
    workspace: Workspace,
    /// The project's folder in the agent's own worktree.
    project: PathBuf,
}

impl Workplace {
    fn find(choice: &Choice) -> Option<Self> {
        let context = Context::new(choice).ok()?.or_repository_store();
        let (here, exists) = (current_folder().ok()?, context.workspace.exists());
        let project = match context.reason {
            Reason::Named => here,
            _ => Lookup::starting_at(&here).chosen().local.clone(),
        };
        Some(Self {
            workspace: if exists { context.workspace } else { personal::existing()? },
            project,
        })
    }

    fn connect(&self) -> Option<Control> {
        self.workspace.check_private().ok()?;
        let start = || {
            let context = Context { workspace: self.workspace.clone(), reason: Reason::Named };
            Some(context.start_in_any_version(&Flags::default()).ok()?.0)
        };
        let running = Control::connect(&self.workspace.path(CONTROL_SOCKET)).ok();
        running.or_else(|| self.workspace.has_idle_mark().then(start)?)
    }

    /// The agent may know the project by a symlink.
    fn relative(&self, file: &Path) -> Option<String> {
        let inside =
            |file: PathBuf| Some(file.strip_prefix(&self.project).ok()?.to_str()?.to_owned());
        inside(absolute(file).ok()?).or_else(|| inside(resolved(file).ok()?))
    }
}

pub fn deliver(choice: &Choice, input: &Input, touched: Touched) -> Option<Delivery> {
    let (event, Touched { mut commands, mut files, .. }) = (input.hook_event_name, touched);
    commands.truncate(if event.moment() == Moment::BeforeTool { MAX_COMMANDS } else { 0 });
    files.truncate(if event.takes_context() { MAX_FILES } else { 0 });
    if commands.is_empty() && files.is_empty() {
        return None;
    }
    let (place, conversation) = (Workplace::find(choice)?, input.conversation()?);
    let files = files.iter().filter_map(|file| place.relative(file)).collect();
    place.connect()?.deliver(conversation, ToolCall { commands, files }).ok()?
}

/// Has the conversation get each memory again.
pub fn restart(choice: &Choice, input: &Input) -> Option<()> {
    let conversation = input.conversation()?;
    Workplace::find(choice)?.connect()?.forget(conversation).ok()
}
