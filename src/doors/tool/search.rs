//! The commands `search` and `similar`.

use std::fmt::Write;

use memmount::Reply;

use super::request::Target;
use super::{Refusal, Tool, answer};
use crate::protocol::{Answer, Match, Query};
use crate::store::{self, View};
use crate::text::count;

impl Tool {
    /// With `outward`, the reply has the names that a project gives to the personal memories.
    pub(super) fn search(
        &self,
        words: &str,
        within: &Target<'_>,
        limit: usize,
        outward: bool,
        worktree: Option<&str>,
    ) -> Result<Reply, Refusal> {
        if self.store.tree().get(&within.path).is_none() {
            return Err(Refusal::no_such_path(within));
        }
        let found = self.recall.search(&query(words, within, limit), worktree);
        let (mut matches, remark) = found
            .map_err(|error| error.downcast::<store::Error>().map_or_else(failed, Refusal::from))?;
        if outward {
            matches.turn_outward();
        }
        Ok(reply(within, &matches, remark))
    }

    pub(super) fn similar(&self, target: &Target<'_>, outward: bool) -> Result<Reply, Refusal> {
        self.store.tree().get(&target.path).ok_or_else(|| Refusal::no_such_path(target))?;
        let mut found = self.recall.search.repeated_by(&target.path)?;
        if outward {
            found.turn_outward();
        }
        let text = match &found {
            Some(other) => format!(
                "This nearly repeats {}. If they say the same, keep one, and delete the other.",
                other.path
            ),
            None => "It repeats no other memory.".to_owned(),
        };
        let mut reply = answer(text, None);
        reply.hits = Some(found.iter().map(Match::hit).collect());
        Ok(reply)
    }
}

fn query(words: &str, within: &Target<'_>, limit: usize) -> Query {
    Query { words: words.to_owned(), folder: within.path.clone(), limit, unfinished: false }
}

fn failed(error: anyhow::Error) -> Refusal {
    Refusal::new("storage failed", format!("Error: {error:#}"))
}

fn reply(within: &Target<'_>, matches: &[Match], remark: Option<String>) -> Reply {
    let mut text = match matches.len() {
        0 => format!("No memory in {within} has any of those words. Try others, or view {within}."),
        files => format!("Found {}, best first, with line numbers:", count(files, "file")),
    };
    for found in matches {
        let mut lines = found.lines.clone();
        lines.sort();
        _ = write!(text, "\n\n{}", found.path);
        if let Some(label) = &found.label {
            _ = write!(text, "\n({})", label.text);
        }
        lines.iter().for_each(|(number, line)| _ = write!(text, "\n{number:6}\t{line}"));
    }
    if let Some(remark) = remark {
        _ = write!(text, "\n\n{remark}");
    }
    let mut reply = answer(text, None);
    reply.hits = Some(matches.iter().map(Match::hit).collect());
    reply
}
