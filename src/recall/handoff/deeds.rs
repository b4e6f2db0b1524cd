//! What a trail keeps of each deed.

use crate::protocol::{Deed, Trail};
use crate::text::{abridged, credential};

/// How many texts of a kind a trail keeps, and how much of each.
struct Limit {
    count: usize,
    bytes: usize,
}

/// Prompts and answers.
const MESSAGES: Limit = Limit { count: 3, bytes: 2000 };
const COMMANDS: Limit = Limit { count: 10, bytes: 300 };
const PATHS: Limit = Limit { count: 30, bytes: 300 };

impl Limit {
    /// Masked first, since half a credential is not recognised.
    fn fit(&self, text: &str) -> String {
        abridged(credential::masked(text).trim(), self.bytes).into()
    }

    /// A text that the list has already moves to its end, since several hooks may tell of one deed.
    fn push(&self, list: &mut Vec<String>, text: String) {
        list.retain(|other| *other != text);
        list.push(text);
        list.drain(..list.len().saturating_sub(self.count));
    }
}

impl Trail {
    pub(super) fn add(&mut self, deed: &Deed) {
        match deed {
            Deed::Prompt(text) => {
                let text = MESSAGES.fit(text);
                let first = self.first_prompt.get_or_insert_with(|| text.clone());
                if !self.later_prompts.is_empty() || *first != text {
                    MESSAGES.push(&mut self.later_prompts, text);
                }
                self.is_answered = false;
            }
            Deed::Edit(path) => PATHS.push(&mut self.files, PATHS.fit(path)),
            Deed::Command(text) => COMMANDS.push(&mut self.commands, COMMANDS.fit(text)),
            Deed::Memory(path) => PATHS.push(&mut self.memories, PATHS.fit(path)),
            Deed::Answer(text) => {
                (self.answer, self.is_answered) = (Some(MESSAGES.fit(text)), true)
            }
        }
    }

    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let Self { worker, first_prompt, later_prompts, files, commands, memories, answer, .. } =
            self;
        let single = [first_prompt, answer, &mut worker.branch, &mut worker.worktree];
        let lists = [later_prompts, files, commands, memories];
        single.into_iter().flatten().chain(lists.into_iter().flatten())
    }
}
