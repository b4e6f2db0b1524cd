//! The brief, as a conversation starts.

use std::path::Path;
use std::thread;
use std::time::Duration;

use super::{Input, trail};
use crate::agents::{self, HookEvent};
use crate::cli::choice::{Choice, Reason};
use crate::cli::empty_store::EmptyStore;
use crate::cli::handoff::switch;
use crate::cli::{Context, notices};
use crate::daemon::Flags;
use crate::doors::mirror;
use crate::protocol::{BriefOptions, Control, Loaded};
use crate::recall::brief::{self, DEFAULT_BUDGET, OVERVIEW};
use crate::store::{Content, MemPath};
use crate::workspace::{CONFIG, Config, Lookup, Workspace};
use crate::{process, text};

/// A remote that answers this fast gets its news into the brief.
const FETCH_TIMEOUT: Duration = Duration::from_millis(300);
const MAX_CAUSE_CHARS: usize = 300;

pub fn brief(choice: &Choice, input: &Input) -> String {
    let is_session = input.hook_event_name == HookEvent::SessionStart;
    let brief =
        Context::new(choice).and_then(|it| ask(&it.for_agent(), is_session.then_some(input)));
    brief.unwrap_or_else(|error| unavailable(&format!("{error:#}")))
}

pub fn unavailable(cause: &str) -> String {
    let cause = text::one_line(cause.lines().next().unwrap_or_default());
    format!(
        "Your memory (memmount) could not be opened: {cause:.MAX_CAUSE_CHARS$}. Go on without it. If the \
         `memory` tool fails too, tell the user that `memmount doctor` says why."
    )
}

/// A subagent may not get the project's instruction files, so only a session counts on those.
fn ask(context: &Context, session: Option<&Input>) -> anyhow::Result<String> {
    let is_session = session.is_some();
    let from_trails = || session.and_then(|it| trail::for_brief(context, it)).unwrap_or_default();
    if context.reason == Reason::NoProject {
        if is_session {
            _ = Control::of_personal_briefly(&context.workspace)?.fetch(FETCH_TIMEOUT);
        }
        let trails = from_trails();
        let options = BriefOptions::within(DEFAULT_BUDGET - trails.len());
        return Ok(brief::without_project(&options).unwrap_or_default() + &trails);
    }
    let hint = notices::for_brief(&context.workspace, DEFAULT_BUDGET);
    let budget = DEFAULT_BUDGET - hint.len();
    if !context.workspace.path(CONFIG).exists() {
        if is_session && switch::is_on(context) {
            // Now, so that no step of the trail has to wait for it.
            _ = context.start_in_any_version(&Flags::default());
        }
        let empty = EmptyStore::open(&context.workspace)?;
        return Ok(empty.recall().brief(&BriefOptions::within(budget), None) + &hint);
    }
    // An agent that starts further down may miss the project's settings.
    let here = std::env::current_dir()?;
    let place = Lookup::starting_at(&here).chosen().clone();
    let loads_files =
        is_session && place.local == here && place.workspace.root == context.workspace.root;
    let config = Config::load(&context.workspace)?;
    // Before the start, which may write the mirror anew.
    let mirror = loads_files.then(|| loaded_mirror(&here, &config)).flatten();
    let (mut control, status) = context.start_in_any_version(&Flags::default())?;
    let files = status.mountpoint.as_deref().or(config.plain_files()).filter(|_| loads_files);
    let files = files.map(|folder| context.workspace.path(folder));
    let overview = files.and_then(|folder| loaded_overview(&here, &folder, &mut control));
    let loaded = mirror.into_iter().chain(overview).reduce(Loaded::and);
    if let Some(root) = status.personal.filter(|_| is_session) {
        thread::spawn(|| Control::of_personal_briefly(&Workspace { root })?.fetch(Duration::ZERO));
    }
    if status.remote.is_some() && is_session {
        // The brief matters more than the newest changes.
        _ = control.fetch(FETCH_TIMEOUT);
    }
    let trails = from_trails();
    Ok(control.brief(BriefOptions { budget: budget - trails.len(), loaded })? + &hint + &trails)
}

/// What the agent reads by itself in its own worktree's copy of the mirror.
fn loaded_mirror(project: &Path, config: &Config) -> Option<Loaded> {
    let name = config.mirror.as_ref()?;
    let path = project.join(name);
    let bytes = agents::loaded_bytes(process::own_agent(), project, &path);
    let memories = mirror::shown_within(&path, bytes);
    (!memories.is_empty()).then(|| Loaded { file: name.display().to_string(), memories })
}

/// The overview, if the agent keeps its own notes in `folder`, and so reads that by itself.
fn loaded_overview(project: &Path, folder: &Path, control: &mut Control) -> Option<Loaded> {
    let loads = agents::overview_limit(process::own_agent(), project, folder)?;
    let path = MemPath::root().child(OVERVIEW);
    // Not from the folder, where a read would count as an access.
    let content = control.list(path.clone()).ok()?.first()?.body.content()?;
    let bytes = control.read(&path, content, loads.bytes).ok()?;
    let is_whole = Content::of(&bytes) == content
        && bytes.split_inclusive(|it| *it == b'\n').count() <= loads.lines;
    is_whole.then(|| Loaded { file: OVERVIEW.into(), memories: [(path, content)].into() })
}
