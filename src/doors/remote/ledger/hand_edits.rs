//! Several machines may each take the same hand edit from a committed mirror. Its lines get the same
//! dots on all of them, so that to remove one removes them all.

use std::collections::HashMap;

use super::Row;
use crate::doors::remote::lineage::clock::Clock;
use crate::doors::remote::lineage::trace::{LineHash, Text};
use crate::store::{Content, Store, fingerprint};

/// What a record that took one did to a memory.
#[derive(Clone)]
pub struct HandEdit {
    /// The fingerprint of the edited section.
    pub section: u64,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

impl HandEdit {
    /// Each with the writer that stands for it.
    fn added_lines(&self, store: &Store) -> HashMap<LineHash, u64> {
        let [before, after] = [self.before, self.after].map(|content| {
            let bytes = content.and_then(|content| store.contents.read(content).ok());
            Text::new(bytes.unwrap_or_default(), false).line_hashes()
        });
        let writer = |line: LineHash| (line, fingerprint(self.section.into(), &line));
        let mut added = HashMap::from_iter(after.into_iter().map(writer));
        before.iter().for_each(|line| _ = added.remove(line));
        added
    }
}

impl Row {
    /// Gives those of its lines that `edits` have added, and that are new since `earlier`, their dots.
    pub fn credit_hand_edits(&mut self, store: &Store, edits: &[HandEdit], earlier: &Clock) {
        // The lines of a new memory have nothing to be removed from.
        let edits = edits.iter().filter(|edit| edit.before.is_some());
        let writers = HashMap::<_, _>::from_iter(edits.flat_map(|edit| edit.added_lines(store)));
        if writers.is_empty() {
            return;
        }
        let (traces, clock) = (&mut self.lineage.traces, &mut self.lineage.clock);
        let (are_one, mut marks) = (traces.current == traces.accepted, traces.current.marks());
        for (mark, line) in marks.iter_mut().zip(&self.line_hashes.current) {
            if let Some(writer) = writers.get(line).filter(|_| !earlier.has_seen(mark.dot)) {
                mark.dot = clock.tick(*writer);
            }
        }
        traces.current.set_marks(marks);
        if are_one {
            traces.accepted = traces.current.clone();
        }
    }
}
