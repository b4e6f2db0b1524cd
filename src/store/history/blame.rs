//! Which change wrote each line of a memory.

use serde::{Deserialize, Serialize};

use super::History;
use crate::store::merge::{kept_lines, lines};
use crate::store::{ChangeNo, Content, Error, MemPath, Record, Result, Step, step_at};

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

struct Search {
    blamed: Vec<BlamedLine>,
    /// The version that the search has gone back to.
    text: Vec<u8>,
    /// Each line without an author: its place in `blamed`, and in `text`.
    open: Vec<(usize, usize)>,
}

impl Search {
    /// Goes back to `earlier`. The lines that it lacks are the work of `change`.
    fn go_back(&mut self, earlier: Vec<u8>, change: &Record) {
        let places = kept_lines(&plain_lines(&earlier), &plain_lines(&self.text));
        self.open.retain_mut(|(index, place)| {
            let kept = places[*place].inspect(|earlier| *place = *earlier);
            if kept.is_none() {
                let line = &mut self.blamed[*index];
                (line.change, line.time) = (Some(change.change), Some(change.time.into()));
                (line.actor, line.host) = (Some(change.author.actor.clone()), change.host.clone());
            }
            kept.is_some()
        });
        self.text = earlier;
    }
}

/// An editor that changes how lines end has not written them.
fn plain_lines(text: &[u8]) -> Vec<&[u8]> {
    let lines = lines(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)).into_iter();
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
        let (mut search, mut name) = (Search { blamed, text, open }, path.clone());
        // The change that made the file. If it only put back a deleted one, the search goes on there.
        let mut maker: Option<Record> = None;
        self.trace(path, |change, _| {
            let step = step_at(&change.steps, name.relative()).filter(|_| change.change <= head);
            let Some(Step { from, before, .. }) = step else { return Ok(true) };
            let source = from.as_ref().and_then(|from| step_at(&change.steps, from.relative()));
            let before = source.map_or(*before, |source| source.before).and_then(|it| it.content());
            name = from.clone().unwrap_or_else(|| name.clone());
            let Some(before) = before else {
                maker.get_or_insert_with(|| change.clone());
                return Ok(true);
            };
            let earlier = match self.contents.read_uncached(before) {
                Err(Error::Redacted) => Vec::new(),
                bytes => bytes?,
            };
            search.go_back(earlier, maker.take().as_ref().unwrap_or(change));
            Ok(!search.open.is_empty())
        })?;
        maker.inspect(|maker| search.go_back(Vec::new(), maker));
        Ok(search.blamed)
    }
}
