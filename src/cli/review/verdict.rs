//! `memmount review accept` and `reject`

use std::collections::{BTreeMap, HashSet};

use super::{all_pending, nothing_waits_at, rows, say_none_match};
use crate::cli::Context;
use crate::cli::output::{self, Exit, WRONG_USAGE};
use crate::protocol::{Control, Pending, ReviewFilter, Verdict};
use crate::store::{MemPath, Sides};
use crate::text;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Selection {
    /// Memories or folders
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// All that wait
    #[arg(long)]
    all: bool,
    /// Exactly the rows of `review --json` that are on stdin, as an array
    #[arg(long, conflicts_with_all = ["actor", "since"])]
    stdin: bool,
}

impl Selection {
    pub fn judge(
        self,
        context: &Context,
        verdict: Verdict,
        filter: &ReviewFilter,
        json: bool,
    ) -> anyhow::Result<()> {
        let has_filter = filter.actor.is_some() || filter.since.is_some();
        if self.paths.is_empty() && !(self.all || self.stdin || has_filter) {
            output::say("memmount: name the memories, or pass --all, --actor or --since");
            return Err(Exit(WRONG_USAGE).into());
        }
        let control = &mut context.control()?;
        let versions = match self.stdin {
            true => rows::versions_on_stdin(context)?,
            false => self.versions_shown(context, control, filter)?,
        };
        let outcomes = control.judge(verdict, versions);
        if json {
            return output::json(&outcomes.collect::<anyhow::Result<Vec<_>>>()?);
        }
        for outcome in outcomes {
            let outcome = outcome?;
            let advice = outcome.change.is_none().then_some("`memmount review` shows what waits.");
            output::summary(outcome)?;
            advice.into_iter().for_each(output::say);
        }
        Ok(())
    }

    /// The versions that the verdict is on. It says what it leaves out, and why.
    fn versions_shown(
        &self,
        context: &Context,
        control: &mut Control,
        filter: &ReviewFilter,
    ) -> anyhow::Result<Vec<(MemPath, Sides)>> {
        let all = all_pending(control)?;
        let has_list = all.iter().any(|it| it.was_listed);
        let paths =
            self.paths.iter().map(|it| context.path(it)).collect::<anyhow::Result<HashSet<_>>>()?;
        let found = if paths.is_empty() { all } else { pending_at(control, &paths)? };
        // Whoever names a memory knows of it, though the list did not have it.
        let is_known = |it: &Pending| !has_list || it.shown.is_some() || paths.contains(&it.path);
        let (known, unseen): (Vec<_>, Vec<_>) =
            taken_by(filter, found).into_iter().partition(is_known);
        if !unseen.is_empty() {
            output::say(format_args!(
                "These still wait, since `memmount review` has not shown them: {}.",
                text::some(unseen.iter().map(|it| &it.path))
            ));
            // Or the same command again would take them, once all of the list is decided.
            let nothing = unseen.into_iter().map(|it| (it.path, it.sides.without_changes()));
            control.note_shown(nothing.collect(), true)?;
        }
        Ok(known.into_iter().map(|it| (it.path, it.shown.unwrap_or(it.sides))).collect())
    }
}

/// A path at which nothing waits is a mistake, unless it is the root.
fn pending_at(control: &mut Control, paths: &HashSet<MemPath>) -> anyhow::Result<Vec<Pending>> {
    let mut found = BTreeMap::new();
    for path in paths {
        let pending = control.pending(path.clone())?;
        anyhow::ensure!(path.is_root() || !pending.is_empty(), nothing_waits_at(path));
        found.extend(pending.into_iter().map(|it| (it.path.clone(), it)));
    }
    Ok(found.into_values().collect())
}

fn taken_by(filter: &ReviewFilter, found: Vec<Pending>) -> Vec<Pending> {
    let (listed, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| filter.lists(it));
    if listed.is_empty() {
        say_none_match(&others);
    }
    let (taken, mixed): (Vec<_>, Vec<_>) = listed.into_iter().partition(|it| filter.takes(it));
    if !mixed.is_empty() {
        output::say(format_args!(
            "These still wait, since they also have changes that the filter leaves out: {}. Name them \
             without it, or take back one agent's lines with `memmount undo --actor NAME --since TIME`.",
            text::some(mixed.iter().map(|it| &it.path))
        ));
    }
    taken
}
