//! `memmount review`

mod rows;
mod steps;
mod verdict;

use std::io::{self, IsTerminal};

use super::moment::moment;
use super::{Context, output};
use crate::protocol::{Control, Pending, ReviewFilter, Verdict};
use crate::store::{Body, MemPath, Time};
use rows::{Row, RowWithTexts};
use verdict::Selection;

/// See what agents have changed, and accept or reject it
///
/// Pinned memories and rules come first, then deletes and edits, then new notes. On a terminal it
/// asks about each. Otherwise it prints their diffs.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  memmount review\n  memmount review --actor codex --since 2h\n  memmount review accept --all"
)]
pub struct Review {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only what this agent has changed
    #[arg(long, value_name = "NAME", global = true)]
    actor: Option<String>,
    /// Only what has changed from this time on: 2h, yesterday, 2026-03-01 or "2026-03-01 14:00"
    #[arg(long, value_name = "TIME", value_parser = moment, global = true)]
    since: Option<Time>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Accept the changes, as `review` last showed them
    #[command(
        after_help = "Example:\n  memmount review accept prefs.md\n  memmount review accept --actor codex"
    )]
    Accept {
        #[command(flatten)]
        selection: Selection,
        /// Also pin the memories
        #[arg(long)]
        pin: bool,
    },
    /// Take back the changes, as `review` last showed them
    #[command(
        after_help = "Example:\n  memmount review reject prefs.md\n  memmount review reject --since 2h"
    )]
    Reject(Selection),
    /// Show the changes to one memory
    #[command(after_help = "Example:\n  memmount review show prefs.md")]
    Show {
        /// A memory that waits
        path: String,
    },
}

impl Review {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (filter, json) = (ReviewFilter { actor: self.actor, since: self.since }, self.json);
        match self.action {
            Some(Action::Accept { selection, pin }) => {
                let verdict = if pin { Verdict::AcceptAndPin } else { Verdict::Accept };
                selection.judge(context, verdict, &filter, json)
            }
            Some(Action::Reject(selection)) => {
                selection.judge(context, Verdict::Reject, &filter, json)
            }
            Some(Action::Show { path }) => {
                show_one(&mut context.control()?, context.path(&path)?, json)
            }
            None => list(context, &filter, json),
        }
    }
}

fn all_pending(control: &mut Control) -> anyhow::Result<Vec<Pending>> {
    let (all, problem) = control.pending_with_personal()?;
    problem.into_iter().for_each(output::say);
    Ok(all)
}

/// For a filter that lists nothing of `others`.
fn say_none_match(others: &[Pending]) {
    let actors = std::collections::BTreeSet::from_iter(others.iter().flat_map(|it| &it.actors));
    match others.len() {
        0 => output::say("Nothing waits for review."),
        count => output::say(format_args!(
            "Nothing that waits matches. Without the filter there are {count}, by {}.",
            crate::text::some(actors)
        )),
    }
}

fn list(context: &Context, filter: &ReviewFilter, json: bool) -> anyhow::Result<()> {
    let control = &mut context.control()?;
    let (listed, others): (Vec<_>, Vec<_>) =
        all_pending(control)?.into_iter().partition(|it| filter.lists(it));
    if json {
        return output::json(&Vec::from_iter(listed.iter().map(|it| Row::of(it, filter))));
    } else if listed.is_empty() {
        say_none_match(&others);
    } else if io::stdin().is_terminal() && io::stdout().is_terminal() {
        return steps::ask_about_each(context, &listed);
    }
    listed.iter().try_for_each(|pending| show(control, pending))?;
    control.note_shown(listed.iter().map(Pending::version).collect(), true)
}

fn show(control: &mut Control, pending: &Pending) -> anyhow::Result<()> {
    output::line(pending.summary())?;
    output::diff(&control.review_diff(pending)?)
}

fn nothing_waits_at(path: &MemPath) -> anyhow::Error {
    anyhow::anyhow!("nothing waits for review at {path}\n`memmount review` lists what does.")
}

fn show_one(control: &mut Control, path: MemPath, json: bool) -> anyhow::Result<()> {
    let all = control.pending(path.clone())?;
    let pending = all.iter().find(|it| it.path == path).ok_or_else(|| nothing_waits_at(&path))?;
    if json {
        let mut text = |body: Option<Body>| {
            let bytes = body.and_then(Body::content).map(|it| control.read(&path, it, usize::MAX));
            anyhow::Ok(bytes.transpose()?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
        };
        let (accepted, current) = (text(pending.sides.accepted)?, text(pending.sides.current)?);
        output::json(&RowWithTexts {
            row: Row::of(pending, &ReviewFilter::default()),
            accepted,
            current,
        })?;
    } else {
        show(control, pending)?;
    }
    control.note_shown(vec![pending.version()], false)
}
