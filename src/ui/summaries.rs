//! The summaries beside the names. Only those near the cursor are read, since a store may be large.

use std::collections::HashMap;

use super::Message;
use super::app::App;
use crate::protocol::Control;
use crate::recall::summary;
use crate::store::{Body, Content, MemPath};

/// More rows than a screen has, on each side of the cursor.
const REACH: usize = 100;
const MAX_KEPT: usize = 20_000;
/// The daemon reads a whole text to give its start.
const MAX_TEXT: u64 = 1 << 20;
/// As much as front matter may have.
const READ_BYTES: usize = 16 << 10;

pub type Summaries = HashMap<Content, String>;

fn read(control: &mut Control, path: &MemPath, content: Content) -> Option<String> {
    let bytes = control.read(path, content, READ_BYTES).ok()?;
    summary(crate::text::decode(bytes.utf8_chunks().next()?.valid().as_bytes())?)
}

impl App {
    pub fn load_summaries(&self) {
        let near =
            self.tree.rows.iter().skip(self.tree.cursor.saturating_sub(REACH)).take(2 * REACH);
        let lacking = near.map(|row| self.tree.item(*row)).filter_map(|item| match item.body {
            Body::File(it) if it.size <= MAX_TEXT && !self.summaries.contains_key(&it) => {
                Some((item.path.clone(), it))
            }
            _ => None,
        });
        let lacking = Vec::from_iter(lacking);
        if !lacking.is_empty() {
            self.summary_reader.ask(move |control| {
                let one =
                    |(path, content)| (content, read(control, &path, content).unwrap_or_default());
                Ok(Message::Summaries(lacking.into_iter().map(one).collect()))
            });
        }
    }

    pub fn add_summaries(&mut self, summaries: Summaries) {
        if self.summaries.len() > MAX_KEPT {
            self.summaries.clear();
        }
        self.summaries.extend(summaries);
    }
}
