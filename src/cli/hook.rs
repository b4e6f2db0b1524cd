//! `memmount hook`

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use serde::Deserialize;
use serde_json::json;

use super::choice::{Choice, Reason};
use super::{Context, output};
use crate::agents::{self, SESSION, SUBAGENT};
use crate::daemon::Flags;
use crate::doors::mirror;
use crate::protocol::{BriefOptions, Control, Loaded};
use crate::recall::brief::{DEFAULT_BUDGET, INTRODUCTION};
use crate::workspace::personal::{ADVICE, NO_PROJECT};
use crate::workspace::{CONFIG, Config, Workspace};
use crate::{process, recall, text};

/// Leaves room, within the promised two seconds, for the process to start and end.
const TIMEOUT: Duration = Duration::from_millis(1600);
/// A remote that answers this fast gets its news into the brief.
const FETCH_TIMEOUT: Duration = Duration::from_millis(300);
const UNSTARTED: &str = "\nThis project's memory starts with your first call.\n";
const MAX_CAUSE_CHARS: usize = 300;

/// Answer an agent's hook with the brief
///
/// It reads the hook's JSON on stdin, and answers SessionStart and SubagentStart. It always exits
/// with 0, within two seconds. `memmount connect` installs it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo '{\"hook_event_name\":\"SessionStart\"}' | memmount hook")]
pub struct Hook;

#[derive(Deserialize)]
struct Input {
    hook_event_name: String,
    cwd: Option<PathBuf>,
}

impl Hook {
    /// Nothing here may fail or hold up the agent.
    pub fn run(self, choice: Choice) -> anyhow::Result<()> {
        let deadline = Instant::now() + TIMEOUT;
        let (answers, answered) = mpsc::channel();
        thread::spawn(move || answer(&choice, &answers));
        let next =
            || answered.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        if let Some((event, text)) = std::iter::from_fn(next).last() {
            let reply = json!({"hookEventName": event, "additionalContext": text});
            _ = output::json(&json!({"hookSpecificOutput": reply}));
        }
        Ok(())
    }
}

/// Sends the event's name with an answer for now, and then with a better one.
fn answer(choice: &Choice, answers: &Sender<(String, String)>) {
    // Only one value, since a client may leave stdin open.
    let input = Input::deserialize(&mut serde_json::Deserializer::from_reader(io::stdin()));
    let Ok(Input { hook_event_name: event, cwd }) = input else { return };
    if event != SESSION && event != SUBAGENT {
        return;
    }
    _ = answers.send((event.clone(), unavailable("it did not answer in time")));
    if let Some(cwd) = cwd.filter(|_| choice.workspace.is_none()) {
        _ = std::env::set_current_dir(cwd);
    }
    let brief =
        Context::new(choice).and_then(|context| brief(&context.for_agent(), event == SESSION));
    _ = answers.send((event, brief.unwrap_or_else(|error| unavailable(&format!("{error:#}")))));
}

fn unavailable(cause: &str) -> String {
    let cause = text::one_line(cause.lines().next().unwrap_or_default());
    format!(
        "Your memory (memmount) could not be opened: {cause:.MAX_CAUSE_CHARS$}. Go on without it. If the \
         `memory` tool fails too, tell the user that `memmount doctor` says why."
    )
}

/// A subagent may not get the project's instruction files, so only a session counts on the mirror.
fn brief(context: &Context, is_session: bool) -> anyhow::Result<String> {
    if context.reason == Reason::NoProject {
        if is_session {
            _ = Control::of_personal_briefly(&context.workspace)?.fetch(FETCH_TIMEOUT);
        }
        let options = BriefOptions { budget: DEFAULT_BUDGET, loaded: None };
        return Ok(recall::brief_without_store(NO_PROJECT, &options).unwrap_or_default());
    } else if !context.workspace.path(CONFIG).exists() {
        let options = BriefOptions { budget: DEFAULT_BUDGET - UNSTARTED.len(), loaded: None };
        let personal = recall::brief_without_store(ADVICE, &options);
        return Ok(personal.unwrap_or(INTRODUCTION.into()) + UNSTARTED);
    }
    let loaded = if is_session { loaded(context)? } else { None };
    let (mut control, status) = context.start_in_any_version(&Flags::default())?;
    if let Some(root) = status.personal.filter(|_| is_session) {
        thread::spawn(|| Control::of_personal_briefly(&Workspace { root })?.fetch(Duration::ZERO));
    }
    if status.remote.is_some() && is_session {
        // The brief matters more than the newest changes.
        _ = control.fetch(FETCH_TIMEOUT);
    }
    control.brief(BriefOptions { budget: DEFAULT_BUDGET, loaded })
}

/// What the agent reads in the mirror by itself.
fn loaded(context: &Context) -> anyhow::Result<Option<Loaded>> {
    let Some(name) = Config::load(&context.workspace)?.mirror else { return Ok(None) };
    let path = context.workspace.path(&name);
    let root = &context.workspace.root;
    // An agent that starts further down may miss the project's settings.
    let at_top = std::env::current_dir()? == *root;
    let bytes = if at_top { agents::loaded_bytes(process::own_agent(), root, &path) } else { 0 };
    let memories = mirror::shown_within(&path, bytes);
    Ok(Some(Loaded { file: name.display().to_string(), memories }))
}
