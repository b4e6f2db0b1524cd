//! `memmount log`

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::moment::moment;
use super::{Context, NotRunning, output};
use crate::protocol::{Control, Filter, Lost};
use crate::store::{ChangeNo, Event, Time, Via};
use crate::text;

const LINES_ON_A_TERMINAL: usize = 50;
const HEARTBEAT: Duration = Duration::from_secs(2);

/// List what agents and people did, reads and failures too, oldest first
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  memmount log --follow\n  memmount log prefs.md --actor claude-code --since 2h"
)]
pub struct Log {
    /// Only this memory, or what is in this folder
    path: Option<String>,
    /// Only this agent or program
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only from this time on: 30m, 2h, 7d, yesterday, 2026-03-01 or "2026-03-01 14:00"
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Only up to this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Time>,
    /// List at most this many, the newest [default: 50 on a terminal, else all]
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<usize>,
    /// Keep printing what happens
    #[arg(short, long)]
    follow: bool,
    /// Print a line of JSON for each
    #[arg(long)]
    json: bool,
    /// For the editor: also print `{"answers": false}` when the daemon hangs, and `true` after that
    #[arg(long, hide = true, requires = "follow", requires = "json")]
    heartbeat: bool,
    /// Empty the log. The history stays
    #[arg(long, conflicts_with_all = ["path", "actor", "since", "until", "limit", "follow", "json"])]
    clear: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    time: Timestamp,
    command: &'a str,
    path: &'a str,
    ok: bool,
    actor: &'a str,
    via: Via,
    conflict: bool,
    others: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<ChangeNo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<&'a str>,
}

/// Ends with the daemon.
fn report_hangs(mut control: Control) -> anyhow::Result<()> {
    let (answered, answers) = mpsc::channel();
    thread::spawn(move || {
        while control.ping().is_ok() && answered.send(()).is_ok() {
            thread::sleep(HEARTBEAT);
        }
    });
    loop {
        match answers.recv_timeout(2 * HEARTBEAT) {
            Ok(()) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {
                output::json(&json!({"answers": false}))?;
                answers.recv()?;
                output::json(&json!({"answers": true}))?;
            }
        }
    }
}

impl Log {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let mut control = context.control()?;
        if self.clear {
            return control.clear_log();
        }
        let path = self.path.as_deref().map(|path| context.path(path)).transpose()?;
        let default = std::io::stdout().is_terminal().then_some(LINES_ON_A_TERMINAL);
        let (actor, limit) = (self.actor.clone(), self.limit.or(default));
        let filter = Filter { path, actor, since: self.since, until: self.until, limit };
        self.print(&control.log(filter, self.follow)?)?;
        if !self.follow {
            return Ok(());
        }
        if self.heartbeat {
            let control = context.control()?;
            thread::spawn(|| report_hangs(control));
        }
        loop {
            match control.more_events() {
                Err(error) if error.is::<Lost>() => return Err(NotRunning.into()),
                events => self.print(&events?)?,
            }
        }
    }

    fn print(&self, events: &[Event]) -> anyhow::Result<()> {
        if self.json {
            return output::json_lines(events.iter().map(|event| Json {
                time: event.time.into(),
                command: &event.command,
                path: &event.path,
                ok: event.error.is_none(),
                actor: &event.author.actor,
                via: event.author.via,
                conflict: event.conflict,
                others: event.others,
                change: event.change,
                from: event.from.as_deref(),
                error: event.error.as_deref(),
                host: event.host.as_deref(),
            }));
        }
        // Columns have a least width, so that lines which come later line up too.
        output::table(events.iter().map(|event| {
            let mark = if event.error.is_some() { "FAIL" } else { "ok  " };
            let change = event.change.map(|change| change.to_string()).unwrap_or_default();
            let who = text::who(&event.author.actor, event.host.as_deref());
            let (via, command) = (event.author.via.to_string(), &event.command);
            let who = format!("{who:12}");
            [
                format!("{}  {mark} {change:>5}", text::time(event.time)),
                who,
                format!("{via:6}  {command:11}"),
                event.summary(),
            ]
        }))
    }
}
