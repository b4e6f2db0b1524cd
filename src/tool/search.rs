//! The `search` command.

use std::fmt::Write;

use memmount::Reply;

use super::request::Target;
use super::{Refusal, Tool, answer};
use crate::search::{Match, Query};
use crate::store::View;
use crate::text::count;

impl Tool {
    pub(super) fn search(
        &self,
        words: &str,
        within: &Target<'_>,
        limit: usize,
    ) -> Result<Reply, Refusal> {
        if self.store.tree().get(&within.path).is_none() {
            return Err(Refusal::no_such_path(within));
        }
        let query = Query {
            words: words.to_owned(),
            folder: within.path.clone(),
            limit,
            unfinished: false,
        };
        let matches = self.search.find(&query)?;
        let mut text = match matches.len() {
            0 => format!(
                "No memory in {within} has any of those words. Try others, or view {within}."
            ),
            files => format!("Found {}, best first, with line numbers:", count(files, "file")),
        };
        for found in &matches {
            let mut lines = found.lines.clone();
            lines.sort();
            _ = write!(text, "\n\n{}", found.path);
            lines.iter().for_each(|(number, line)| _ = write!(text, "\n{number:6}\t{line}"));
        }
        let mut reply = answer(text, None);
        reply.hits = Some(matches.iter().map(Match::hit).collect());
        Ok(reply)
    }
}
