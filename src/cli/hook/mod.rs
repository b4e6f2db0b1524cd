//! `memmount hook`

mod event;
mod once;
mod start;
mod tools;
mod trail;

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use super::choice::Choice;
use super::output;
use crate::agents::{Dialect, HookEvent, Moment, Touched};
use crate::process;
use crate::protocol::{Conversation, Delivery};

/// Leaves room, within the promised two seconds, for the process to start and end.
const TIMEOUT: Duration = Duration::from_millis(1600);
/// Of a call with more, only the first count, so that the hook stays fast.
const MAX_FILES: usize = 50;
const MAX_COMMANDS: usize = 200;

/// Answer an agent's hook with the brief, or with the memories for a tool call
///
/// It reads the hook's JSON on stdin. It always exits with 0, within two seconds.
/// `memmount connect` installs it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo '{\"hook_event_name\":\"SessionStart\"}' | memmount hook")]
pub struct Hook;

#[derive(Deserialize)]
struct Input {
    hook_event_name: HookEvent,
    cwd: Option<PathBuf>,
    session_id: Option<String>,
    /// Only in a subagent.
    agent_id: Option<String>,
    transcript_path: Option<PathBuf>,
    /// Why a session starts.
    source: Option<String>,
    /// Why a compaction does.
    trigger: Option<String>,
    /// When the event happened, in any form. Only some agents tell.
    timestamp: Option<Value>,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    prompt: Option<String>,
    #[serde(alias = "prompt_response")]
    last_assistant_message: Option<String>,
}

impl Input {
    fn compactions(&self) -> Option<usize> {
        self.hook_event_name.compactions(self.transcript_path.as_ref()?)
    }

    fn conversation(&self) -> Option<Conversation> {
        Some(Conversation {
            session: self.session_id.clone()?,
            subagent: self.agent_id.clone(),
            compactions: self.compactions().unwrap_or(0),
        })
    }
}

impl Hook {
    /// Nothing here may fail or hold up the agent.
    pub fn run(self, choice: Choice) -> anyhow::Result<()> {
        let deadline = Instant::now() + TIMEOUT;
        let (replies, replied) = mpsc::channel();
        thread::spawn(move || answer(&choice, &replies));
        let next = || replied.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        if let Some(reply) = std::iter::from_fn(next).last() {
            _ = output::json(&reply);
        }
        Ok(())
    }
}

/// The last reply that it sends in time is the one that counts.
fn answer(choice: &Choice, replies: &Sender<Value>) {
    let Some(mut event) = event::read() else { return };
    let dialect = <dyn Dialect>::of(&event);
    if let Some(dialect) = dialect {
        if let Some(reply) = dialect.own_reply(&event, process::nearest_agent_arguments) {
            _ = replies.send(reply);
            return;
        }
        dialect.to_common(&mut event);
    }
    let Ok(input) = serde_json::from_value(event) else { return };
    respond(choice, &input, |reply| {
        _ = replies.send(match dialect {
            Some(dialect) => dialect.to_own(reply),
            None => reply,
        });
    });
}

fn respond(choice: &Choice, input: &Input, send: impl Fn(Value)) {
    let event = input.hook_event_name;
    if let Some(cwd) = input.cwd.as_ref().filter(|_| choice.workspace.is_none()) {
        _ = std::env::set_current_dir(cwd);
    }
    match event.moment() {
        Moment::Start => {
            if !once::claim_start(choice, input) {
                return;
            }
            send(event.context(&start::unavailable("it did not answer in time")));
            send(event.context(&start::brief(choice, input)));
            // A resumed conversation still has what it was given.
            if input.source.as_deref() != Some("resume") {
                tools::restart(choice, input);
            }
        }
        // Gemini CLI sends this before every turn, and its transcript tells what followed.
        Moment::Compaction
            if input.trigger.as_deref() == Some("auto") && input.compactions().is_some() => {}
        Moment::Compaction => _ = tools::restart(choice, input),
        Moment::BeforeTool | Moment::AfterTool | Moment::Prompt | Moment::Answer => {
            let cwd = input.cwd.clone().unwrap_or_default();
            let touched = Touched::by(&input.tool_name, &input.tool_input, &cwd);
            let reminder = trail::add_and_remind(choice, input, &touched);
            match (tools::deliver(choice, input, touched), reminder) {
                (Some(Delivery::Decline(reason)), _) => send(event.decline(&reason)),
                (Some(Delivery::Context(notes)), reminder) => {
                    send(event.context(&(notes + &reminder.unwrap_or_default())))
                }
                (None, Some(reminder)) => send(event.context(&reminder)),
                (None, None) => {}
            }
        }
    }
}
