//! One brief for one start, however many of our hooks the agent runs for it. The first hook notes
//! the start in a file, since there may be no daemon, and the others find it there.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::time::{Duration, SystemTime};

use super::Input;
use crate::agents::{self, HookEvent};
use crate::cli::choice::Choice;
use crate::os::places;
use crate::process;

/// Without its time, a start looks like the conversation's next one of that kind. This is longer
/// than one of our hooks takes, and shorter than a model takes to fill its context again.
const UNTIMED_SPAN: Duration = Duration::from_secs(3);
/// Slow hooks of the user's may run between two of ours.
const TIMED_SPAN: Duration = Duration::from_secs(600);

/// False if another hook has claimed this very start. In doubt none has, since a brief too many does
/// less harm than none.
pub fn claim_start(choice: &Choice, input: &Input) -> bool {
    let is_told_apart = input.session_id.is_some()
        && (input.hook_event_name == HookEvent::SessionStart || input.agent_id.is_some());
    let span = if input.timestamp.is_some() { TIMED_SPAN } else { UNTIMED_SPAN };
    let may_repeat =
        is_told_apart && std::env::current_dir().is_ok_and(|here| agents::has_several_hooks(&here));
    !may_repeat || claim(fingerprint(choice, input), span).unwrap_or(true)
}

fn fingerprint(choice: &Choice, input: &Input) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&input.session_id, &input.agent_id, &input.source, &input.timestamp).hash(&mut hasher);
    // A hook that the user has pointed at another store has another brief.
    (choice, &input.cwd).hash(&mut hasher);
    // A script may resume one conversation many times in a row, each time in a new process.
    process::nearest_agent_id().hash(&mut hasher);
    hasher.finish()
}

/// Notes `start` for `span`. False if it is noted already. Each line of the file has a start and its end.
fn claim(start: u64, span: Duration) -> anyhow::Result<bool> {
    let Some(folder) = places::user_state() else { return Ok(true) };
    fs::create_dir_all(&folder)?;
    let mut options = File::options();
    let file =
        options.read(true).write(true).create(true).mode(0o600).open(folder.join("starts"))?;
    file.lock()?;
    let now = SystemTime::UNIX_EPOCH.elapsed()?;
    let parse = |line: &str| {
        let (start, end) = line.split_once(' ')?;
        Some((start.parse::<u64>().ok()?, end.parse::<u128>().ok()?))
    };
    let mut noted = Vec::from_iter(io::read_to_string(&file)?.lines().filter_map(parse));
    noted.retain(|(_, end)| *end > now.as_millis());
    if noted.iter().any(|(other, _)| *other == start) {
        return Ok(false);
    }
    noted.push((start, (now + span).as_millis()));
    let text = String::from_iter(noted.iter().map(|(start, end)| format!("{start} {end}\n")));
    file.write_all_at(text.as_bytes(), 0)?;
    file.set_len(text.len() as u64)?;
    Ok(true)
}
