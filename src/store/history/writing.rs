//! Who wrote a text, and when. An undo or a rename writes none.

use super::History;
use crate::store::{
    COPY, Content, Entry, FIX, IMPORT, MemPath, Record, Result, Step, Time, Via, step_at,
};

/// How far back a memory's writers are looked for.
const MAX_WRITINGS: usize = 50;

#[derive(Clone)]
pub struct Writing {
    pub content: Content,
    pub actor: String,
    pub host: Option<String>,
    pub worktree: Option<String>,
    pub time: Time,
    /// It came neither through the memory tool nor as a copy of files. An agent's shell counts too.
    pub is_by_hand: bool,
}

impl Writing {
    /// None unless `step` gives a memory a new text.
    pub fn of(record: &Record, step: &Step) -> Option<Self> {
        let text = |entry: Option<Entry>| entry.filter(Entry::is_memory)?.file();
        let source = step.from.as_ref().and_then(|from| step_at(&record.steps, from.relative()));
        let (content, author) = (text(step.after)?, &record.author);
        // A file that is renamed over a memory is that one's next text.
        let is_new = text(step.before).or_else(|| text(source?.before)) != Some(content);
        (is_new && !record.brings_back() && record.command != FIX).then_some(Self {
            content,
            actor: author.actor.clone(),
            host: record.host.clone(),
            worktree: author.worktree.clone(),
            time: step.after?.mtime.min(record.time),
            is_by_hand: author.via != Via::Tool && !matches!(&*record.command, IMPORT | COPY),
        })
    }
}

impl History<'_> {
    /// How the memory at `path` came to have `content`, newest first. For a text that nobody wrote
    /// as it is, such as one with an edit undone, these are all of its writings.
    pub fn writings(&self, path: &MemPath, content: Content) -> Result<Vec<Writing>> {
        let (mut writings, mut start, mut is_certain) = (Vec::new(), None, false);
        self.trace(path, |record, steps| {
            let found = steps.iter().find_map(|step| Some((Writing::of(record, step)?, step)));
            let Some((writing, step)) = found else { return Ok(true) };
            if writing.content == content && !is_certain {
                // A sync does not say that it brings another machine's undo, but an earlier writing does.
                (start, is_certain) = (Some(writings.len()), record.author.via != Via::Remote);
            }
            writings.push(writing);
            let is_complete = start.is_some() && step.before.is_none();
            Ok(!is_complete && writings.len() < MAX_WRITINGS)
        })?;
        Ok(writings.split_off(start.unwrap_or(0)))
    }
}
