//! Which change wrote each line of a memory.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::History;
use crate::store::merge::{kept_lines, lines};
use crate::store::{
    ChangeNo, Content, Entry, Error, MemPath, Record, Result, Step, has_words, step_at,
};
use crate::text::strip_mark;

/// Also an item of `blame --json`. A line from before the oldest kept change has no author.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct BlamedLine {
    pub line: usize,
    pub text: String,
    pub change: Option<ChangeNo>,
    pub actor: Option<String>,
    pub time: Option<jiff::Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

/// Goes back through the versions of one memory.
struct Walk {
    blamed: Vec<BlamedLine>,
    /// The version that it has reached.
    text: Vec<u8>,
    /// Each line without an author: its place in `blamed`, and in `text`.
    open: Vec<(usize, usize)>,
    /// Lines that were only brought back. Their author is found if an earlier version has them.
    absent: Vec<usize>,
}

impl Walk {
    /// Goes back to `earlier`. The lines that it lacks are the work of `change`.
    fn go_back(&mut self, earlier: Vec<u8>, change: &Record) {
        let lines = plain_lines(&earlier);
        let places = kept_lines(&lines, &plain_lines(&self.text));
        self.open.retain_mut(|(index, place)| {
            if let Some(earlier) = places[*place] {
                *place = earlier;
                return true;
            }
            let line = &mut self.blamed[*index];
            (line.change, line.time) = (Some(change.change), Some(change.time.into()));
            (line.actor, line.host) = (Some(change.author.actor.clone()), change.host.clone());
            if change.brings_back() && has_words(line.text.as_bytes()) {
                self.absent.push(*index);
            }
            false
        });
        if !self.absent.is_empty() {
            let places: HashMap<&[u8], usize> = lines.into_iter().zip(0..).collect();
            self.absent.retain(|index| {
                let Some(place) = places.get(self.blamed[*index].text.as_bytes()) else {
                    return true;
                };
                self.open.push((*index, *place));
                false
            });
        }
        self.text = earlier;
    }
}

/// An editor that changes how lines end has not written them.
fn plain_lines(text: &[u8]) -> Vec<&[u8]> {
    let lines = lines(strip_mark(text)).into_iter();
    lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect()
}

impl History<'_> {
    /// `content` is what `path` holds as of `head`.
    pub fn blame(
        &self,
        path: &MemPath,
        content: Content,
        head: ChangeNo,
    ) -> Result<Vec<BlamedLine>> {
        let text = self.contents.read_uncached(content)?;
        let line = |(line, text): (usize, &[u8])| BlamedLine {
            line,
            text: String::from_utf8_lossy(text).into_owned(),
            ..BlamedLine::default()
        };
        let blamed = Vec::from_iter((1..).zip(plain_lines(&text)).map(line));
        let open = (0..blamed.len()).map(|index| (index, index)).collect();
        let (mut walk, mut name) = (Walk { blamed, text, open, absent: Vec::new() }, path.clone());
        // `maker` is the change that created the file, and `renamed` the name that the same actor then
        // gave it. If an earlier file had that name, this was a save, and the walk goes on there.
        let (mut maker, mut renamed): (Option<Record>, Option<(MemPath, String)>) = (None, None);
        let read = |entry: Option<Entry>| match self.contents.read_uncached(entry?.content()?) {
            Err(Error::Redacted) => Some(Ok(Vec::new())),
            bytes => Some(bytes),
        };
        self.trace(path, |change, _| {
            let step = step_at(&change.steps, name.relative()).filter(|_| change.change <= head);
            let Some(Step { from, before, after, .. }) = step else { return Ok(true) };
            if let Some(maker) = maker.take_if(|_| after.or(*before).is_some()) {
                walk.go_back(read(after.or(*before)).transpose()?.unwrap_or_default(), &maker);
            }
            let source = from.as_ref().and_then(|from| step_at(&change.steps, from.relative()));
            let actor = &change.author.actor;
            let saved_as = renamed.take().filter(|(_, by)| by == actor);
            renamed = from.as_ref().map(|_| (name.clone(), actor.clone()));
            name = from.clone().unwrap_or_else(|| name.clone());
            match read(source.map_or(*before, |source| source.before)) {
                Some(earlier) => walk.go_back(earlier?, change),
                None => {
                    (maker, name) = (Some(change.clone()), saved_as.map_or(name.clone(), |it| it.0))
                }
            }
            Ok(!walk.open.is_empty() || !walk.absent.is_empty())
        })?;
        if let Some(maker) = maker {
            walk.go_back(Vec::new(), &maker);
        }
        Ok(walk.blamed)
    }
}
