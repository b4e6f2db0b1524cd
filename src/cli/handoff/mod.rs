//! `memmount handoff`, and what the brief and the MCP server take from the trails.

pub mod switch;

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::Context as _;
use jiff::Timestamp;
use serde::Serialize;

use super::choice::{Reason, current_folder};
use super::{Context, output};
use crate::git::Worktree;
use crate::protocol::{Control, Trail, TrailQuery, Worker};
use crate::{process, text};

const OFF: &str = "Handoff is off, and `memmount connect --handoff` turns it on.";

/// Print where the last conversation here has stopped, for another agent to carry on
///
/// That is its trail: the user's prompts, the files that it edited, its latest commands and its last
/// answer. Conversations leave one only after `memmount connect --handoff`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount handoff\n  memmount handoff --list")]
pub struct Handoff {
    /// One of those in --list [default: the newest of this worktree]
    #[arg(conflicts_with_all = ["list", "clear"])]
    id: Option<String>,
    /// List the trails of all worktrees, newest first
    #[arg(long)]
    list: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Erase all trails of this store
    #[arg(long, conflicts_with_all = ["list", "json"])]
    clear: bool,
    /// Do not ask before --clear
    #[arg(short, long, requires = "clear")]
    yes: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    id: &'a str,
    agent: Option<&'a str>,
    worktree: String,
    branch: Option<&'a str>,
    started: Timestamp,
    updated: Timestamp,
    first_prompt: Option<&'a str>,
    later_prompts: &'a [String],
    files: &'a [String],
    commands: &'a [String],
    memories: &'a [String],
    answer: Option<&'a str>,
}

impl<'a> Json<'a> {
    fn of(trail: &'a Trail, root: &Path) -> Self {
        let Worker { agent, worktree, branch, .. } = &trail.worker;
        Self {
            id: &trail.id,
            agent: agent.as_deref(),
            worktree: worktree.clone().unwrap_or_else(|| root.display().to_string()),
            branch: branch.as_deref(),
            started: trail.started.into(),
            updated: trail.updated.into(),
            first_prompt: trail.first_prompt.as_deref(),
            later_prompts: &trail.later_prompts,
            files: &trail.files,
            commands: &trail.commands,
            memories: &trail.memories,
            answer: trail.answer.as_deref(),
        }
    }
}

impl Handoff {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let context = &context.clone().for_agent();
        let root = &context.workspace.root;
        if self.clear {
            let question = "Erase the trails of all conversations here? This cannot be undone.";
            output::confirm(self.yes || !io::stdin().is_terminal(), question)?;
            let count =
                if context.workspace.exists() { context.control()?.clear_trails()? } else { 0 };
            return output::line(format_args!("Erased {}.", text::count(count, "trail")));
        } else if !self.list {
            let trail = find(context, self.id)?;
            return match self.json {
                true => output::json(&Json::of(&trail, root)),
                false => output::bytes(trail.page().as_bytes()),
            };
        }
        let trails = ask(context, TrailQuery::All)?;
        let rows = trails.iter().map(|trail| Json::of(trail, root));
        if self.json {
            return output::json(&Vec::from_iter(rows));
        } else if trails.is_empty() {
            output::say(if switch::is_on(context) { "There are no trails." } else { OFF });
        }
        output::table(rows.map(|it| {
            let prompt = text::abridged(it.first_prompt.unwrap_or_default(), 60).replace('\n', " ");
            let [agent, branch] = [it.agent, it.branch].map(|it| it.unwrap_or_default().to_owned());
            [it.id.to_owned(), text::time(it.updated), agent, it.worktree, branch, prompt]
        }))
    }
}

fn ask(context: &Context, query: TrailQuery) -> anyhow::Result<Vec<Trail>> {
    if context.workspace.exists() { context.control()?.trails(query) } else { Ok(Vec::new()) }
}

/// This process's place. Outside any project, each folder counts as a worktree.
fn worktree(context: &Context, around: Option<&Worktree>) -> Option<String> {
    let folder = match context.reason {
        Reason::NoProject => current_folder().ok(),
        _ => around.filter(|it| it.is_linked()).map(|it| it.top.clone()),
    };
    Some(folder?.to_string_lossy().into_owned())
}

fn git_worktree() -> Option<Worktree> {
    Worktree::around(&current_folder().ok()?)
}

/// The agent that has started this process, and where it works.
pub fn worker(context: &Context) -> Worker {
    let around = git_worktree();
    Worker {
        agent: process::own_agent().map(str::to_owned),
        process: process::nearest_agent_id(),
        worktree: worktree(context, around.as_ref()),
        branch: around.and_then(|it| it.branch()),
    }
}

/// The named trail, or the newest here. An agent that asks has a trail too, and never means that.
pub fn find(context: &Context, id: Option<String>) -> anyhow::Result<Trail> {
    let Worker { worktree, process, .. } = worker(context);
    let (query, lack) = match id {
        Some(id) => (TrailQuery::Named(id.clone()), format!("there is no trail {id}")),
        None => (
            TrailQuery::Newest { worktree, own_id: None, own_process: process },
            "no other conversation has left a trail in this worktree".into(),
        ),
    };
    let advice = if switch::is_on(context) { "`memmount handoff --list` lists all." } else { OFF };
    ask(context, query)?.pop().with_context(|| format!("{lack}\n{advice}"))
}

/// The brief's line on the newest conversation here, other than the one in `session`.
pub fn mention(context: &Context, control: &mut Control, session: Option<&str>) -> Option<String> {
    let (worktree, own_id) =
        (worktree(context, git_worktree().as_ref()), session.map(Trail::id_of));
    control
        .trails(TrailQuery::Newest { worktree, own_id, own_process: None })
        .ok()?
        .pop()?
        .mention()
}
