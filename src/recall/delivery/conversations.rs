//! What each conversation has been given, and what still fits. The store keeps this while the
//! daemon is stopped, as fingerprints, since no personal name may reach a project's store.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use lru::LruCache;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::protocol::{Applicable, Cause, Conversation, Delivery};
use crate::recall::shown::{cut_section, own_line, section};
use crate::store::{MemPath, Store, fingerprint};

const NOTE: &str = "conversations@";
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(512).unwrap();
const CALL_BYTES: usize = 2000;
const CONVERSATION_BYTES: usize = 8000;
const DECLINED: &str = "memmount held this call back once, so that you see this from your memory \
    first. If the call is still right, repeat it, and it will pass.\n";
const CONTEXT: &str = "From your memory, about the files of this call:\n";

/// By the fingerprint of each.
pub struct Conversations(Mutex<LruCache<u64, Given>>);

/// The order of the fields is part of the store's format.
#[derive(Default, Serialize, Deserialize)]
struct Given {
    bytes: usize,
    /// The memories of which nothing more will come.
    done: Paths,
    /// Those that have had a line in an index.
    named: Paths,
}

#[derive(Default, Serialize, Deserialize)]
struct Paths(HashSet<u64>);

impl Paths {
    fn contains(&self, path: &MemPath) -> bool {
        self.0.contains(&fingerprint(0, path))
    }

    fn insert(&mut self, path: &MemPath) {
        self.0.insert(fingerprint(0, path));
    }
}

impl Conversations {
    pub fn load(store: &Store) -> Self {
        let mut all = LruCache::new(REMEMBERED);
        for (id, given) in store.note::<Vec<_>>(NOTE).ok().flatten().unwrap_or_default() {
            all.put(id, given);
        }
        Self(Mutex::new(all))
    }

    /// If this fails, a conversation only gets a memory once more.
    pub fn save(&self, store: &Store) {
        let all = self.0.lock();
        if !all.is_empty() {
            _ = store.set_note(NOTE, &Vec::from_iter(all.iter().rev()));
        }
    }

    pub fn forget(&self, conversation: &Conversation) {
        // Replaced and not removed, so that the next save replaces what the store has of it.
        if let Some(given) = self.0.lock().get_mut(&fingerprint(0, conversation)) {
            *given = Given::default();
        }
    }

    pub(super) fn wants(&self, conversation: &Conversation, path: &MemPath, cause: Cause) -> bool {
        self.0
            .lock()
            .get(&fingerprint(0, conversation))
            .is_none_or(|given| given.wants(path, cause))
    }

    /// Also returns the memories that are in it.
    pub(super) fn deliver(
        &self,
        conversation: &Conversation,
        mut memories: Vec<Applicable>,
    ) -> Option<(Delivery, Vec<MemPath>)> {
        let mut conversations = self.0.lock();
        let given = conversations.get_or_insert_mut(fingerprint(0, conversation), Given::default);
        memories.retain(|memory| given.wants(&memory.path, memory.cause));
        memories.sort_by_key(|memory| memory.cause);
        let (for_commands, for_files) =
            memories.split_at(memories.partition_point(|it| it.cause == Cause::Command));
        // The memories for its files come with the repeat.
        let declined = given.compose(DECLINED, for_commands);
        // Also those that did not fit, since the repeat must pass.
        for_commands.iter().for_each(|memory| given.done.insert(&memory.path));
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
                self.done.insert(&memory.path);
                paths.push(memory.path.clone());
            }
        }
        for memory in memories.iter().filter(|memory| !self.done.contains(&memory.path)) {
            let line = own_line(&format!("- {}{}", heading(memory), memory.summary));
            let size = opening.len() + sections.len() + lines.len() + line.len();
            let is_news = memory.cause == Cause::Command || !self.named.contains(&memory.path);
            if is_news && size <= self.room(memory.cause) {
                lines += &line;
                self.named.insert(&memory.path);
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
