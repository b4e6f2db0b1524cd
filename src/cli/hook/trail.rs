//! Adding to a conversation's trail, and giving it back after a compaction.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Input, MAX_FILES};
use crate::agents::{self, Moment, Touched};
use crate::cli::Context;
use crate::cli::choice::{Choice, current_folder};
use crate::cli::handoff::{self, switch};
use crate::daemon::Flags;
use crate::protocol::{Control, Deed, Trail, TrailQuery, TrailStep};
use crate::store::MemPath;
use crate::text;
use crate::workspace::{Lookup, personal};

/// The daemon answers from RAM. One that hangs must not hold up the agent, and keeps the step later.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(100);
/// Far more than is kept, so that the daemon sees each credential in that part whole.
const MAX_SENT: usize = 24 << 10;
/// Of the brief's 8,000.
const REMINDER_BYTES: usize = 3000;

/// Without the commands and edits that name the personal store, which must not reach a project's.
fn deeds(input: &Input, touched: &Touched) -> Vec<Deed> {
    let said = |text: Option<&str>| {
        text.filter(|it| !it.trim().is_empty()).map(|it| text::abridged(it, MAX_SENT).into_owned())
    };
    let event = input.hook_event_name;
    let prompt = input.prompt.as_deref().filter(|_| event.moment() == Moment::Prompt);
    let memory = agents::written_memory(&input.tool_name, &input.tool_input)
        .and_then(|path| MemPath::from_agent(path).ok())
        .filter(|path| !path.is_personal() && event.moment() == Moment::AfterTool);
    let mut deeds = Vec::from_iter(said(prompt.map(|it| event.own_words(it))).map(Deed::Prompt));
    deeds.extend(said(input.last_assistant_message.as_deref()).map(Deed::Answer));
    deeds.extend(
        said(touched.script.as_deref().filter(|it| !personal::is_named_in(it))).map(Deed::Command),
    );
    deeds.extend(memory.map(|path| Deed::Memory(path.to_string())));
    let edited = touched
        .edited
        .iter()
        .take(MAX_FILES)
        .filter(|it| !personal::is_named_in(&it.to_string_lossy()));
    deeds.extend(edited.map(|file| Deed::Edit(shown(file))));
    deeds
}

/// From the project's folder in this worktree, if it is in that.
fn shown(file: &Path) -> String {
    let here = current_folder().unwrap_or_default();
    let (file, project) = (here.join(file), Lookup::starting_at(&here).chosen().local.clone());
    file.strip_prefix(project).unwrap_or(&file).components().as_path().display().to_string()
}

/// A prompt starts the daemon, as the start of a conversation does. No other step waits for that.
fn connect(context: &Context, moment: Moment) -> Option<Control> {
    context.workspace.check_private().ok()?;
    let may_start = || {
        moment == Moment::Prompt || (moment != Moment::Answer && context.workspace.has_idle_mark())
    };
    let start = || Some(context.start_in_any_version(&Flags::default()).ok()?.0);
    let control = Control::of_running(&context.workspace).or_else(|| may_start().then(start)?);
    control?.with_timeout(ANSWER_TIMEOUT).ok()
}

/// Where the conversation began, if that is outside the project of `here`. Claude Code's `cwd` follows a `cd`,
/// and an encrypted project's trail must not go on in another store.
fn start_outside_project(here: &Path) -> Option<PathBuf> {
    let start = PathBuf::from(env::var_os("CLAUDE_PROJECT_DIR").filter(|it| it != here)?);
    let store_of_repository = |folder: &Path| {
        let place = Lookup::starting_at(folder).chosen().clone();
        place.is_of_own_repository.then_some(place.workspace.root)
    };
    store_of_repository(here)
        .is_none_or(|it| Some(it) != store_of_repository(&start))
        .then_some(start)
}

/// Runs `work` in the conversation's own project, if handoff is on there.
fn in_own_project<T>(choice: &Choice, work: impl FnOnce(Context) -> Option<T>) -> Option<T> {
    let here = current_folder().ok()?;
    if let Some(start) = start_outside_project(&here).filter(|_| choice.workspace.is_none()) {
        env::set_current_dir(start).ok()?;
    }
    let done = Context::new(choice).ok().filter(switch::is_on).and_then(|it| work(it.for_agent()));
    env::set_current_dir(here).ok().and(done)
}

/// Returns the conversation's own trail, if a compaction without a new start has come before this.
pub fn add_and_remind(choice: &Choice, input: &Input, touched: &Touched) -> Option<String> {
    let (event, id) = (input.hook_event_name, Trail::id_of(input.session_id.as_deref()?));
    in_own_project(choice, |context| {
        let (deeds, mut control) = (deeds(input, touched), connect(&context, event.moment())?);
        if !deeds.is_empty() {
            let step = TrailStep { id: id.clone(), worker: handoff::worker(&context), deeds };
            control.add_to_trail(step).ok()?;
        }
        let compactions =
            input.compactions().filter(|count| *count > 0 && event.takes_context())?;
        let own = control.trails(TrailQuery::AfterCompaction(id, compactions)).ok()?.pop()?;
        Some(own.reminder(REMINDER_BYTES))
    })
}

/// What the brief of a session gains.
pub fn for_brief(context: &Context, input: &Input) -> Option<String> {
    let mut control = switch::is_on(context).then(|| Control::of_running(&context.workspace))??;
    let session = input.session_id.as_deref();
    let compacted = session.filter(|_| input.source.as_deref() == Some("compact"));
    let own =
        compacted.and_then(|it| control.trails(TrailQuery::Named(Trail::id_of(it))).ok()?.pop());
    let mention = handoff::mention(context, &mut control, session).unwrap_or_default();
    Some(mention + &own.map(|it| it.reminder(REMINDER_BYTES)).unwrap_or_default())
}
