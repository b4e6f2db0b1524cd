//! Choosing what a section of limited size shows. Pure.

use std::cmp::Reverse;

use crate::store::Time;

pub struct Candidate {
    pub pinned: bool,
    pub changed: Time,
    /// The size of its block, unless its text may not be shown.
    pub block: Option<u64>,
    /// The size of the line that only names it.
    pub line: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    Whole,
    PathOnly,
    Counted,
}

/// Fills `room` bytes: pinned memories, then the most recently changed, then paths.
pub fn choose(candidates: &[Candidate], mut room: u64) -> Vec<Shown> {
    let mut order = Vec::from_iter(0..candidates.len());
    order.sort_by_key(|index| Reverse((candidates[*index].pinned, candidates[*index].changed)));
    let mut shown = vec![Shown::Counted; candidates.len()];
    let (pinned, rest) = order.split_at(order.partition_point(|index| candidates[*index].pinned));
    let mut raise = |indexes: &[usize], to: Shown, room: &mut u64| {
        for &index in indexes {
            let Candidate { block, line, .. } = candidates[index];
            let (cost, refund) = match (shown[index], to) {
                (Shown::Counted, Shown::PathOnly) => (Some(line), 0),
                (Shown::Counted, Shown::Whole) => (block, 0),
                (Shown::PathOnly, Shown::Whole) => (block, line),
                _ => continue,
            };
            if let Some(left) = cost.and_then(|cost| (*room + refund).checked_sub(cost)) {
                (shown[index], *room) = (to, left);
            }
        }
    };
    raise(pinned, Shown::Whole, &mut room);
    // Where all paths fit they get their room first, so that an agent knows what else there is.
    if rest.iter().map(|index| candidates[*index].line).sum::<u64>() <= room {
        raise(&order, Shown::PathOnly, &mut room);
    }
    raise(rest, Shown::Whole, &mut room);
    raise(&order, Shown::PathOnly, &mut room);
    shown
}

#[cfg(test)]
mod tests {
    use super::Shown::*;
    use super::*;

    #[test]
    fn pins_come_first_then_all_paths_then_the_newest_texts() {
        let memory =
            |pinned, time, block| Candidate { pinned, changed: Time(time), block, line: 2 };
        let [pinned, old, new, secret] = [
            memory(true, 0, Some(10)),
            memory(false, 1, Some(10)),
            memory(false, 2, Some(10)),
            memory(false, 3, None),
        ];
        let candidates = [pinned, old, new, secret];
        for (room, expected) in [
            (32, [Whole, Whole, Whole, PathOnly]),
            (31, [Whole, PathOnly, Whole, PathOnly]),
            (23, [Whole, PathOnly, PathOnly, PathOnly]),
            (14, [Whole, Counted, PathOnly, PathOnly]),
            (4, [PathOnly, Counted, Counted, PathOnly]),
            (1, [Counted; 4]),
        ] {
            assert_eq!(choose(&candidates, room), expected, "in {room} bytes");
        }
    }
}
