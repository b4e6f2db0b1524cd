//! `memmount review`

mod steps;

use std::io::{self, IsTerminal};

use serde::Serialize;

use super::{Context, output};
use crate::protocol::{Command, Control};
use crate::store::{Body, MemPath, Pending, ReviewStatus};
use crate::workspace::personal;

/// See what agents have changed, and accept or reject it
///
/// On a terminal it asks about each memory. Otherwise it prints their diffs.
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Example:\n  memmount review\n  memmount review accept --all"
)]
pub struct Review {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print a JSON array of what waits
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Accept the changes, as `review` last showed them
    #[command(after_help = "Example:\n  memmount review accept prefs.md")]
    Accept(Selection),
    /// Bring back the accepted text, with a person's later edits
    #[command(after_help = "Example:\n  memmount review reject prefs.md")]
    Reject(Selection),
    /// Show the changes to one memory
    #[command(after_help = "Example:\n  memmount review show prefs.md")]
    Show {
        /// A memory that waits
        path: String,
        /// Print one JSON object, with the accepted text and the current one
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Selection {
    /// Memories or folders
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// All that wait
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    path: String,
    status: ReviewStatus,
    actors: &'a [String],
    since: jiff::Timestamp,
}

impl<'a> Json<'a> {
    fn of(pending: &'a Pending) -> Self {
        let (path, status) = (pending.path.to_string(), pending.status());
        Self { path, status, actors: &pending.actors, since: pending.since }
    }
}

impl Review {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let control = &mut context.control()?;
        match self.action {
            Some(Action::Accept(selection)) => {
                return selection.run(context, control, Command::Accept);
            }
            Some(Action::Reject(selection)) => {
                return selection.run(context, control, Command::Reject);
            }
            Some(Action::Show { path, json }) => {
                return show_one(control, context.path(&path)?, json);
            }
            None => {}
        }
        let (all, problem) = control.pending_with_personal()?;
        if let Some(problem) = problem {
            output::say(problem);
        }
        if self.json {
            return output::json(&Vec::from_iter(all.iter().map(Json::of)));
        } else if all.is_empty() {
            output::say("Nothing waits for review.");
        } else if io::stdin().is_terminal() && io::stdout().is_terminal() {
            return steps::ask_about_each(context, &all);
        }
        all.iter().try_for_each(|pending| show(control, pending))?;
        control.note_shown(&all, true)
    }
}

impl Selection {
    /// Each store gets a change of its own.
    fn run(
        self,
        context: &Context,
        control: &mut Control,
        command: fn(Vec<MemPath>) -> Command,
    ) -> anyhow::Result<()> {
        let mut paths =
            self.paths.iter().map(|it| context.path(it)).collect::<anyhow::Result<Vec<_>>>()?;
        if self.all {
            let (all, problem) = control.pending_with_personal()?;
            if let Some(problem) = problem {
                output::say(problem);
            }
            let top = |it: &Pending| {
                if it.path.is_personal() { personal::top() } else { MemPath::root() }
            };
            paths = all.iter().map(top).collect();
            paths.dedup();
        }
        if paths.is_empty() {
            output::say("Nothing waits for review.");
        }
        control.run_in_each_store(command, paths).try_for_each(|outcome| output::line(outcome?))
    }
}

fn show(control: &mut Control, pending: &Pending) -> anyhow::Result<()> {
    output::line(pending.summary())?;
    output::diff(&control.review_diff(pending)?)
}

fn show_one(control: &mut Control, path: MemPath, json: bool) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Texts<'a> {
        #[serde(flatten)]
        about: Json<'a>,
        accepted: Option<String>,
        current: Option<String>,
    }
    let all = control.pending(path.clone())?;
    let Some(pending) = all.iter().find(|it| it.path == path) else {
        anyhow::bail!("nothing waits for review at {path}\n`memmount review` lists what does.");
    };
    if json {
        let mut text = |body: Option<Body>| {
            let bytes = body.and_then(Body::content).map(|it| control.read(&path, it, usize::MAX));
            anyhow::Ok(bytes.transpose()?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
        };
        let (accepted, current) = (text(pending.sides.accepted)?, text(pending.sides.current)?);
        output::json(&Texts { about: Json::of(pending), accepted, current })?;
    } else {
        show(control, pending)?;
    }
    control.note_shown(std::slice::from_ref(pending), false)
}
