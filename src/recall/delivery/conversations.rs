//! What each conversation has been given, and what still fits. This is only in RAM, so after a
//! restart a conversation gets a memory once more.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use lru::LruCache;
use parking_lot::Mutex;

use crate::protocol::{Applicable, Cause, Conversation, Delivery};
use crate::recall::shown::{cut_section, own_line, section};
use crate::store::MemPath;

const REMEMBERED: NonZeroUsize = NonZeroUsize::new(512).unwrap();
const CALL_BYTES: usize = 2000;
const CONVERSATION_BYTES: usize = 8000;
const DECLINED: &str = "memmount held this call back once, so that you see this from your memory \
    first. If the call is still right, repeat it, and it will pass.\n";
const CONTEXT: &str = "From your memory, about the files of this call:\n";

pub struct Conversations(Mutex<LruCache<Conversation, Given>>);

#[derive(Default)]
struct Given {
    bytes: usize,
    /// Those of which nothing more will come.
    done: HashSet<MemPath>,
    /// Those that have had a line in an index.
    named: HashSet<MemPath>,
}

impl Default for Conversations {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(REMEMBERED)))
    }
}

impl Conversations {
    pub fn forget(&self, conversation: &Conversation) {
        self.0.lock().pop(conversation);
    }

    pub(super) fn wants(&self, conversation: &Conversation, path: &MemPath, cause: Cause) -> bool {
        self.0.lock().get(conversation).is_none_or(|given| given.wants(path, cause))
    }

    /// Also returns the memories that are in it.
    pub(super) fn deliver(
        &self,
        conversation: &Conversation,
        mut memories: Vec<Applicable>,
    ) -> Option<(Delivery, Vec<MemPath>)> {
        let mut conversations = self.0.lock();
        let given = conversations.get_or_insert_mut(conversation.clone(), Given::default);
        memories.retain(|memory| given.wants(&memory.path, memory.cause));
        memories.sort_by_key(|memory| memory.cause);
        let (for_commands, for_files) =
            memories.split_at(memories.partition_point(|it| it.cause == Cause::Command));
        // The memories for its files come with the repeat.
        let declined = given.compose(DECLINED, for_commands);
        // Also those that did not fit, since the repeat must pass.
        given.done.extend(for_commands.iter().map(|memory| memory.path.clone()));
        match declined {
            Some((text, paths)) => Some((Delivery::Decline(text), paths)),
            None => given.compose(CONTEXT, for_files).map(|it| (Delivery::Context(it.0), it.1)),
        }
    }
}

impl Given {
    fn wants(&self, path: &MemPath, cause: Cause) -> bool {
        !self.done.contains(path) && (cause != Cause::Citation || !self.named.contains(path))
    }

    /// What a call has for memories of this cause. Weaker causes leave some of a conversation's
    /// bytes to the stronger ones.
    fn room(&self, cause: Cause) -> usize {
        let kept = match cause {
            Cause::Command => 0,
            Cause::Path => CONVERSATION_BYTES / 10,
            Cause::Citation => CONVERSATION_BYTES / 2,
        };
        (CONVERSATION_BYTES - kept).saturating_sub(self.bytes).min(CALL_BYTES)
    }

    /// Whole texts first, and then a line for each of the others. One that only had no room in
    /// this call comes whole with a later one.
    fn compose(
        &mut self,
        opening: &str,
        memories: &[Applicable],
    ) -> Option<(String, Vec<MemPath>)> {
        let (mut sections, mut lines, mut paths) = (String::new(), String::new(), Vec::new());
        let heading = |memory: &Applicable| format!("{}{}", memory.path, memory.label);
        for memory in memories {
            let Some(text) = &memory.text else { continue };
            let (whole, room) = (section(&heading(memory), text), self.room(memory.cause));
            let room = room.saturating_sub(opening.len());
            let part = match room.checked_sub(sections.len()) {
                Some(left) if whole.len() <= left => Some(whole),
                // No later call will have more room.
                _ if sections.is_empty() => cut_section(&heading(memory), text, room * 3 / 4),
                _ => None,
            };
            if let Some(part) = part {
                sections += &part;
                self.done.insert(memory.path.clone());
                paths.push(memory.path.clone());
            }
        }
        for memory in memories.iter().filter(|memory| !self.done.contains(&memory.path)) {
            let line = own_line(&format!("- {}{}", heading(memory), memory.summary));
            let size = opening.len() + sections.len() + lines.len() + line.len();
            let is_news = memory.cause == Cause::Command || !self.named.contains(&memory.path);
            if is_news && size <= self.room(memory.cause) {
                lines += &line;
                self.named.insert(memory.path.clone());
                paths.push(memory.path.clone());
            }
        }
        if paths.is_empty() {
            return None;
        }
        let text = [opening, &lines, &sections].concat();
        self.bytes += text.len();
        Some((text, paths))
    }
}
