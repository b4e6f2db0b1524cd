//! How the catalog finds its facts: first in a text and its history, and then in the project.

use std::sync::Arc;
use std::time::Instant;

use super::facts::Provenance;
use super::queue::{Age, Batch, Clue, JUST_NOW};
use super::shards::{Shards, readable};
use super::{Catalog, Facts};
use crate::process::is_agent_name;
use crate::recall::citations::Uncited;
use crate::store::{Content, Entry, MemPath, Tree, View, Writing};
use crate::text;

/// It held only the flaws, which the facts have too.
const FORMER_NOTE: &str = "suspects@";

impl Catalog {
    /// Returns whether there was a path to look at, and time to do so.
    pub(super) fn read_next(&self, deadline: Option<Instant>) -> bool {
        let reader = match deadline {
            Some(deadline) => self.reader.try_lock_until(deadline),
            None => Some(self.reader.lock()),
        };
        let Some(mut reader) = reader else { return false };
        if !std::mem::replace(&mut reader.has_loaded, true) {
            self.load();
        }
        let Some((path, clue, tree)) = self.queue.lock().next_unread() else { return false };
        self.shards.write().mark_unsaved(&path);
        for (content, entry) in readable(&tree, &path) {
            if let Some((mut facts, age)) = self.learn(&tree, &path, (content, entry), &clue) {
                facts.lacks_citations &= self.project.is_some();
                let facts = Arc::new(facts);
                self.shards.write().put(&path, facts.clone());
                if facts.lacks_citations {
                    self.queue.lock().add_uncited(&path, facts, age);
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
            queue.add_uncited(path, facts.clone(), Age::Old);
        }
        drop(queue);
        *self.shards.write() = shards;
        if self.store.note::<()>(FORMER_NOTE).is_ok_and(|note| note.is_some()) {
            _ = self.store.remove_note(FORMER_NOTE);
        }
    }

    /// The facts of a text. None if they are known.
    fn learn(
        &self,
        tree: &Tree,
        path: &MemPath,
        (content, entry): (Content, Entry),
        clue: &Clue,
    ) -> Option<(Facts, Age)> {
        // `cp -p` and `touch` say only afterwards when a text was written.
        let is_backdated = |provenance: &Provenance| provenance.time.since(entry.mtime) > JUST_NOW;
        let known = self.get(path, content);
        if known.as_ref().is_some_and(|facts| !is_backdated(&facts.provenance)) {
            return None;
        }
        let from = clue.renamed_from.as_ref();
        let earlier = [Some(path), from].into_iter().flatten();
        let earlier = Vec::from_iter(earlier.flat_map(|path| self.all().at(path).to_vec()));
        let is_just_written = clue.writings.first().is_some_and(|it| it.content == content);

        let (mut provenance, age) = if let Some(backdated) = known {
            (backdated.provenance.clone(), Age::Old)
        } else if is_just_written {
            let mut provenance = provenance(tree, path, entry, &clue.writings);
            provenance.is_by_person |= earlier.iter().any(|facts| facts.provenance.is_by_person);
            let age = if is_backdated(&provenance) { Age::Old } else { clue.age };
            (provenance, age)
        } else if let Some(renamed) = from.and_then(|from| self.get(from, content)) {
            return Some((Facts::clone(&renamed), Age::Old));
        } else {
            let writings = self.store.history().and_then(|history| history.writings(path, content));
            (provenance(tree, path, entry, &writings.unwrap_or_default()), Age::Old)
        };
        provenance.time = provenance.time.min(entry.mtime);
        let bytes = self.store.contents.read_uncached(content).ok()?;
        Some((Facts::of(content, &bytes, provenance, &earlier), age))
    }

    /// Returns whether there was a batch to cite.
    pub(super) fn cite_next(&self) -> bool {
        let Some(project) = &self.project else { return false };
        let Some(Batch { texts, age }) = self.queue.lock().start_batch() else { return false };
        let read = |facts: &Facts| self.store.contents.read_uncached(facts.content);
        let bytes = Vec::from_iter(texts.iter().map(|(_, facts)| read(facts).unwrap_or_default()));
        let uncited = texts.iter().zip(&bytes).map(|((_, facts), bytes)| Uncited {
            text: text::decode(bytes).unwrap_or_default(),
            worktree: facts.provenance.worktree.as_deref(),
            written: (age == Age::Old).then_some(facts.provenance.time),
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
