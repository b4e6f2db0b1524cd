//! Accepting and rejecting. A verdict is on the version that was shown, and what agents have done
//! since goes on waiting.

use super::Sides;
use crate::store::{Body, Entry, MemPath, OnConflict, Result, ReviewState, Txn, View, merge};

impl Txn<'_> {
    /// Applies to `ours` what `theirs` does to `base`. Where both reword a line, theirs stays.
    fn merged(&mut self, path: &MemPath, bodies: [Option<Body>; 3]) -> Result<Option<Body>> {
        let text = |body: Option<Body>| body.and_then(Body::content).map(|it| self.read(it));
        let [base, ours, theirs] = bodies.map(|it| text(it).unwrap_or(Ok(Default::default())));
        let both = merge(Some(&base?), &ours?, &theirs?, OnConflict::KeepTheirs);
        Ok(Some(Body::File(self.add_content(path, both.bytes)?)))
    }

    /// The version that a verdict on `shown` is about: that one, with a person's edits since.
    fn judged_version(&mut self, path: &MemPath, shown: Sides, now: Sides) -> Result<Option<Body>> {
        let is_erased = |body: Option<Body>| {
            body.and_then(Body::content).is_some_and(|it| self.check_readable(it).is_err())
        };
        Ok(match (now.accepted, shown.current) {
            _ if shown.current != now.current
                && [shown.accepted, shown.current].into_iter().any(is_erased) =>
            {
                now.accepted
            }
            _ if shown.current == now.current || shown.accepted == now.accepted => shown.current,
            (Some(Body::File(_)), Some(Body::File(_))) => {
                self.merged(path, [shown.accepted, shown.current, now.accepted])?
            }
            _ => now.accepted,
        })
    }

    pub fn accept(&mut self, path: &MemPath, shown: Sides) -> Result<()> {
        let tree = self.base();
        let Some((state, now)) = tree.review_states.get(path).zip(tree.sides(path)) else {
            return Ok(());
        };
        let accepted = self.judged_version(path, shown, now)?;
        if let Some(content) = accepted.and_then(Body::content) {
            self.check_readable(content)?;
        }
        self.note_accepted(path, now.accepted, accepted);
        let rest = (accepted != now.current).then(|| state.with_accepted(accepted, self.time()));
        self.set_review_state(path, rest);
        Ok(())
    }

    /// Takes the changes that were `shown` out of each memory.
    pub fn reject(&mut self, shown: &[(MemPath, Sides)]) -> Result<()> {
        let (tree, mut whole) = (self.base(), Vec::new());
        for (path, shown) in shown {
            let Some((state, now)) = tree.review_states.get(path).zip(tree.sides(path)) else {
                continue;
            };
            let judged = self.judged_version(path, *shown, now)?;
            if let Some(rejected) = judged {
                self.note_rejected(path, now.accepted, rejected);
            }
            let rest = match (judged, now.current) {
                _ if judged == now.current => now.accepted,
                (Some(Body::File(_)), Some(Body::File(_))) => {
                    self.merged(path, [judged, now.accepted, now.current])?
                }
                _ => now.current,
            };
            if rest == now.accepted {
                whole.push((path, state));
            } else if let Some((body, entry)) = rest.zip(tree.memory(path))
                && judged != now.accepted
            {
                if rest != now.current {
                    self.put_version(path, Entry { body, ..entry })?;
                }
                // Only the later change waits now. So there is a record also where the text stays.
                let since = state.since.max(entry.mtime);
                self.set_review_state(path, Some(ReviewState { since, ..state.clone() }));
            }
        }
        self.bring_back_accepted(&whole)
    }

    fn bring_back_accepted(&mut self, states: &[(&MemPath, &ReviewState)]) -> Result<()> {
        let tree = self.base();
        // First, since a new file or its folder may have the name of a deleted one.
        for (path, _) in states.iter().filter(|(_, it)| it.accepted.is_none()) {
            self.remove(path)?;
        }
        self.remove_emptied_folders();
        for &(path, state) in states {
            let current = tree.memory(path);
            if let Some(accepted) = state.accepted {
                let pinned = current.unwrap_or(accepted).pinned;
                self.put_version(path, Entry { pinned, ..accepted })?;
            }
            let withdrawn = |it: Entry| ReviewState { withdrawn: Some(it.body), ..state.clone() };
            self.set_review_state(path, current.map(withdrawn));
        }
        Ok(())
    }
}
