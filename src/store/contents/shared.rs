//! What versions of a large content share, as far as their lists tell without the leaves.

use super::Contents;
use super::parts::{MAX_WHOLE, Part};
use crate::store::{BlobId, Content, Result};

#[derive(Clone, Copy)]
enum Side {
    Start,
    End,
}

/// The parts that a walk from one side has not passed yet. The next is last.
struct Walk {
    side: Side,
    ahead: Vec<Content>,
}

impl Walk {
    /// Puts the parts of a list ahead. False if it is a leaf.
    fn enter(&mut self, part: Part) -> bool {
        let Part::List(mut parts) = part else { return false };
        if matches!(self.side, Side::Start) {
            parts.reverse();
        }
        self.ahead.extend(parts);
        true
    }
}

impl Contents {
    /// How many bytes both start with. They may share some more.
    pub(in crate::store) fn start_in_shared_parts(
        &self,
        one: Content,
        other: Content,
    ) -> Result<u64> {
        self.shared(Side::Start, [one, other])
    }

    /// Like [`Contents::start_in_shared_parts`]. In a text that repeats itself, the two may overlap.
    pub(super) fn end_in_shared_parts(&self, one: Content, other: Content) -> Result<u64> {
        self.shared(Side::End, [one, other])
    }

    fn shared(&self, side: Side, contents: [Content; 2]) -> Result<u64> {
        let (mut walks, mut shared) = ([(); 2].map(|()| Walk { side, ahead: Vec::new() }), 0);
        for (walk, content) in walks.iter_mut().zip(contents) {
            if content.size <= MAX_WHOLE || !walk.enter(self.top(content)?) {
                return Ok(0);
            }
        }
        while let [Some(one), Some(other)] = walks.each_mut().map(|walk| walk.ahead.pop()) {
            if one == other {
                shared += one.size;
                continue;
            }
            // The larger part may be a list that has the smaller one.
            let [first, second] = &mut walks;
            let mut pair = [(one, first), (other, second)];
            pair.sort_by_key(|(part, _)| part.size);
            let [(smaller, waiting), (larger, entering)] = pair;
            waiting.ahead.push(smaller);
            // To look into so small a part would cost as much as to read it.
            if larger.size <= MAX_WHOLE || !entering.enter(self.part(larger)?) {
                break;
            }
        }
        Ok(shared)
    }

    /// The parts in the lists that lead to the end of `content`. An append reuses nearly all, and
    /// trusts them unread, as it does the parts below any list that is stored.
    pub(super) fn parts_towards_end(&self, content: Content) -> Result<Vec<BlobId>> {
        let mut ids = Vec::new();
        let mut next = self.is_stored(content)?.then(|| self.top(content));
        while let Some(part) = next.take() {
            match part {
                Ok(Part::List(parts)) => {
                    ids.extend(parts.iter().map(|part| part.id));
                    next = parts.last().filter(|it| it.size > MAX_WHOLE).map(|it| self.part(*it));
                }
                Ok(Part::Leaf(_)) => {}
                Err(_) => ids.clear(),
            }
        }
        Ok(ids)
    }
}
