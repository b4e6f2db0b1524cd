//! How the catalog finds its facts: first in a text and its history, and then in the project.

use std::sync::Arc;
use std::time::Instant;

use super::facts::Provenance;
use super::queue::{Batch, Clue, JUST_NOW};
use super::shards::{Shards, readable};
use super::{Catalog, Facts};
use crate::process::is_agent_name;
use crate::recall::citations::Uncited;
use crate::store::{Content, Entry, MemPath, Time, Tree, View, Writing};
use crate::text;

/// It held only the flaws, which the facts have too.
const FORMER_NOTE: &str = "suspects@";

impl Catalog {
    /// Returns whether there was a path to look at, and time to do so.
    pub(super) fn read_next(&self, deadline: Option<Instant>) -> bool {
        let is_loaded = match deadline {
            Some(deadline) => self.is_loaded.try_lock_until(deadline),
            None => Some(self.is_loaded.lock()),
        };
        let Some(mut is_loaded) = is_loaded else { return false };
        if !std::mem::replace(&mut *is_loaded, true) {
            self.load();
        }
        let Some((path, clue, tree)) = self.queue.lock().next_unread() else { return false };
        self.shards.write().mark_unsaved(&path);
        for (content, entry) in readable(&tree, &path) {
            if let Some((mut facts, is_new)) = self.learn(&tree, &path, (content, entry), &clue) {
                facts.lacks_citations &= self.project.is_some();
                let facts = Arc::new(facts);
                self.shards.write().put(&path, facts.clone());
                if facts.lacks_citations {
                    self.queue.lock().add_uncited(&path, facts, is_new);
                }
            }
        }
        true
    }

    /// Takes the saved facts, and queues each path where they do not match the tree.
    fn load(&self) {
        let (shards, tree) = (Shards::load(&self.store), self.store.tree());
        let is_gone = |path, facts: &Facts| readable(&tree, path).all(|it| it.0 != facts.content);
        let gone =
            shards.iter().filter(|(path, facts)| is_gone(path, facts)).map(|it| it.0.clone());
        let current = tree.walk(&MemPath::root()).into_iter().map(|(path, _)| path);
        let paths = current.chain(tree.review_states().iter().map(|(path, _)| path.clone()));
        let unknown =
            paths.filter(|path| readable(&tree, path).any(|it| shards.get(path, it.0).is_none()));
        let unread = Vec::from_iter(gone.chain(unknown));
        let mut queue = self.queue.lock();
        for path in &unread {
            queue.add_unread(path);
        }
        for (path, facts) in shards.iter().filter(|(_, facts)| facts.lacks_citations) {
            queue.add_uncited(path, facts.clone(), false);
        }
        drop(queue);
        *self.shards.write() = shards;
        if self.store.note::<()>(FORMER_NOTE).is_ok_and(|note| note.is_some()) {
            _ = self.store.remove_note(FORMER_NOTE);
        }
    }

    /// The facts of a text, and whether it has just been written. None if they are known.
    fn learn(
        &self,
        tree: &Tree,
        path: &MemPath,
        (content, entry): (Content, Entry),
        clue: &Clue,
    ) -> Option<(Facts, bool)> {
        let mut earlier = self.all().at(path).to_vec();
        let is_known = earlier.iter().any(|facts| facts.content == content);
        if let Some(from) = &clue.renamed_from {
            earlier.extend_from_slice(self.all().at(from));
        }
        let is_written = clue.writings.first().is_some_and(|writing| writing.content == content);
        // `cp -p` and `touch` say only afterwards when a text was written.
        let is_backdated = |time: Time| time.since(entry.mtime) > JUST_NOW;
        let same = earlier.iter().find(|facts| facts.content == content);
        let mut provenance = match same {
            Some(same) if is_backdated(same.provenance.time) => same.provenance.clone(),
            Some(_) if is_known => return None,
            Some(renamed) if !is_written => return Some((Facts::clone(renamed), false)),
            _ if is_written => provenance(tree, path, entry, &clue.writings),
            _ => {
                let writings = self.store.history().and_then(|it| it.writings(path, content));
                provenance(tree, path, entry, &writings.unwrap_or_default())
            }
        };
        let is_new = is_written && clue.is_new && !is_backdated(provenance.time);
        provenance.time = provenance.time.min(entry.mtime);
        provenance.is_by_person |=
            is_written && earlier.iter().any(|facts| facts.provenance.is_by_person);
        let bytes = self.store.contents.read_uncached(content).ok()?;
        Some((Facts::of(content, &bytes, provenance, &earlier), is_new))
    }

    /// Returns whether there was a batch to cite.
    pub(super) fn cite_next(&self) -> bool {
        let Some(project) = &self.project else { return false };
        let Some(Batch { texts, is_new }) = self.queue.lock().start_batch() else { return false };
        let read = |facts: &Facts| self.store.contents.read_uncached(facts.content);
        let bytes = Vec::from_iter(texts.iter().map(|(_, facts)| read(facts).unwrap_or_default()));
        let uncited = texts.iter().zip(&bytes).map(|((_, facts), bytes)| Uncited {
            text: text::decode(bytes).unwrap_or_default(),
            worktree: facts.provenance.worktree.as_deref(),
            written: (!is_new).then_some(facts.provenance.time),
            earlier: &facts.earlier_citations,
        });
        let cited = project.cite(&Vec::from_iter(uncited));
        let mut shards = self.shards.write();
        for ((path, facts), citations) in texts.iter().zip(cited) {
            // Otherwise they have been dropped or found anew meanwhile.
            if shards.get(path, facts.content).is_some_and(|now| Arc::ptr_eq(now, facts)) {
                let (lacks_citations, earlier_citations) = (false, Vec::new());
                let cited =
                    Facts { citations, lacks_citations, earlier_citations, ..Facts::clone(facts) };
                shards.put(path, cited.into());
            }
        }
        drop(shards);
        self.queue.lock().end_batch();
        self.batch_ended.notify_all();
        true
    }
}

/// `writings` led to the text of `entry`, and the newest comes first.
fn provenance(tree: &Tree, path: &MemPath, entry: Entry, writings: &[Writing]) -> Provenance {
    // A record does not say whether its author was an agent, but its name and the review do.
    let pending = tree.review_states().get(path).map_or(&[][..], |state| &state.actors);
    let is_persons =
        |it: &Writing| it.is_by_hand && !is_agent_name(&it.actor) && !pending.contains(&it.actor);
    match writings.first() {
        Some(last) => Provenance::of(last, writings.iter().any(is_persons)),
        None => Provenance::unknown(entry.mtime),
    }
}
