//! `memmount review accept` and `reject`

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
            false => covered(self.find(context, control)?, filter),
        };
        let outcomes = control.judge(verdict, versions);
        if json {
            return output::json(&outcomes.collect::<anyhow::Result<Vec<_>>>()?);
        }
        outcomes.into_iter().try_for_each(|outcome| output::summary(outcome?))
    }

    /// A path at which nothing waits is a mistake, unless it is the root.
    fn find(&self, context: &Context, control: &mut Control) -> anyhow::Result<Vec<Pending>> {
        if self.paths.is_empty() {
            return all_pending(control);
        }
        let mut found = Vec::new();
        for path in &self.paths {
            let path = context.path(path)?;
            let mut pending = control.pending(path.clone())?;
            anyhow::ensure!(path.is_root() || !pending.is_empty(), nothing_waits_at(&path));
            // Whoever names a memory knows of it, though it has come since the list.
            for named in pending.iter_mut().filter(|it| it.path == path) {
                named.covered.get_or_insert(named.sides);
            }
            found.extend(pending);
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        found.dedup_by(|a, b| a.path == b.path);
        Ok(found)
    }
}

/// The versions that the verdict is on. It says what it leaves out, and why.
fn covered(found: Vec<Pending>, filter: &ReviewFilter) -> Vec<(MemPath, Sides)> {
    let (listed, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| filter.lists(it));
    if listed.is_empty() {
        say_none_match(&others);
    }
    let (taken, mixed): (Vec<_>, Vec<_>) = listed.into_iter().partition(|it| filter.takes(it));
    if !mixed.is_empty() {
        output::say(format_args!(
            "These still wait, since they also have changes that the filter leaves out: {}. \
             Name them without it, or take back one agent's lines with `memmount undo --actor`.",
            text::some(mixed.iter().map(|it| &it.path))
        ));
    }
    let unseen = text::some(taken.iter().filter(|it| it.covered.is_none()).map(|it| &it.path));
    if !unseen.is_empty() {
        output::say(format_args!(
            "These still wait, since they came after `memmount review` showed the list: {unseen}."
        ));
    }
    taken.into_iter().filter_map(|it| Some((it.path, it.covered?))).collect()
}
