//! Which change wrote each line of a memory.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::History;
use crate::store::contents::{Contents, LineChange, RollingText};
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

/// Goes back through the versions of one memory. A number names a line of `blamed`.
struct Walk<'a> {
    contents: &'a Contents,
    blamed: Vec<BlamedLine>,
    /// The version that it has reached.
    text: RollingText,
    /// For each line of `text`, the lines without an author that it stands for.
    open: Vec<Vec<usize>>,
    open_count: usize,
    /// Lines that were only brought back. Their author is found if an earlier version has them.
    absent: HashMap<Vec<u8>, Vec<usize>>,
}

impl<'a> Walk<'a> {
    fn starting_at(contents: &'a Contents, content: Content) -> Result<Self> {
        let mut text = RollingText::default();
        text.go_to(contents, Some(content))?;
        let line = |(line, text): (usize, &[u8])| BlamedLine {
            line,
            text: String::from_utf8_lossy(text).into_owned(),
            ..BlamedLine::default()
        };
        let blamed = Vec::from_iter((1..).zip(plain_lines(text.bytes(), 0)).map(line));
        let (open, open_count) = ((0..blamed.len()).map(|it| vec![it]).collect(), blamed.len());
        Ok(Self { contents, blamed, text, open, open_count, absent: HashMap::new() })
    }

    /// Goes back to `earlier`. The lines that it lacks are the work of `change`.
    fn go_back(&mut self, earlier: Option<Content>, change: &Record) -> Result<()> {
        let LineChange { first_line, left, reached } = match self.text.go_to(self.contents, earlier)
        {
            Err(Error::Redacted) => self.text.go_to(self.contents, None),
            lines => lines,
        }?;
        let [left, reached] = [&left, &reached].map(|text| plain_lines(text, first_line));
        let replaced = first_line..first_line + left.len();
        let open = Vec::from_iter(self.open.splice(replaced, vec![Vec::new(); reached.len()]));
        let mut has_new_absent = false;
        for (numbers, place) in open.into_iter().zip(kept_lines(&reached, &left)) {
            match place {
                Some(place) => self.open[first_line + place] = numbers,
                None => numbers.into_iter().for_each(|it| has_new_absent |= self.blame(it, change)),
            }
        }
        if has_new_absent {
            let whole = self.text.bytes().to_vec();
            self.reopen_absent(0, &plain_lines(&whole, 0));
        } else {
            // They were looked for in the later version, and so can only be in what differs.
            self.reopen_absent(first_line, &reached);
        }
        Ok(())
    }

    /// Goes on with the absent lines that are among these of `text`.
    fn reopen_absent(&mut self, first_line: usize, lines: &[&[u8]]) {
        for (place, line) in lines.iter().enumerate().rev() {
            if let Some(numbers) = self.absent.remove(*line) {
                self.open_count += numbers.len();
                self.open[first_line + place].extend(numbers);
            }
        }
    }

    /// Says whether `change` has only brought the line back, which makes it absent.
    fn blame(&mut self, number: usize, change: &Record) -> bool {
        let line = &mut self.blamed[number];
        (line.change, line.time) = (Some(change.change), Some(change.time.into()));
        (line.actor, line.host) = (Some(change.author.actor.clone()), change.host.clone());
        self.open_count -= 1;
        let is_absent = change.brings_back() && has_words(line.text.as_bytes());
        if is_absent {
            self.absent.entry(line.text.clone().into()).or_default().push(number);
        }
        is_absent
    }
}

/// The lines of a text from `first_line` on. An editor that changes how they end has not written them.
fn plain_lines(text: &[u8], first_line: usize) -> Vec<&[u8]> {
    let lines = lines(if first_line == 0 { strip_mark(text) } else { text }).into_iter();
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
        let (mut walk, mut name) = (Walk::starting_at(self.contents, content)?, path.clone());
        // `maker` is the change that created the file, and `renamed` the name that the same actor then
        // gave it. If an earlier file had that name, this was a save, and the walk goes on there.
        let (mut maker, mut renamed): (Option<Record>, Option<(MemPath, String)>) = (None, None);
        let content = |entry: Option<Entry>| entry?.content();
        self.trace(path, |change, _| {
            let step = step_at(&change.steps, name.relative()).filter(|_| change.change <= head);
            let Some(Step { from, before, after, .. }) = step else { return Ok(true) };
            if let Some(maker) = maker.take_if(|_| after.or(*before).is_some()) {
                walk.go_back(content(after.or(*before)), &maker)?;
            }
            let source = from.as_ref().and_then(|from| step_at(&change.steps, from.relative()));
            let actor = &change.author.actor;
            let saved_as = renamed.take().filter(|(_, by)| by == actor);
            renamed = from.as_ref().map(|_| (name.clone(), actor.clone()));
            name = from.clone().unwrap_or_else(|| name.clone());
            match content(source.map_or(*before, |source| source.before)) {
                Some(earlier) => walk.go_back(Some(earlier), change)?,
                None => {
                    (maker, name) = (Some(change.clone()), saved_as.map_or(name.clone(), |it| it.0))
                }
            }
            Ok(walk.open_count > 0 || !walk.absent.is_empty())
        })?;
        if let Some(maker) = maker {
            walk.go_back(None, &maker)?;
        }
        Ok(walk.blamed)
    }
}
