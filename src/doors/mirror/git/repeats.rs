//! Telling a new change from one that arrives a second time. Pure.
//!
//! The memories are the same on every branch, so one change gets committed on several, and a
//! rebase or a squash copies it too. If it was taken and then undone here, its copy must not
//! count. A revert must. So each line's *flips* are counted: how often a history has added or
//! removed it. A revert has more flips than the taken commits, and a copy does not.

use super::facts::Changes;
use super::versions::Node;

/// A fact as of one node.
#[derive(Clone, Copy, Default)]
struct FactState {
    /// How often it was added or removed. An odd count means that the last flip added it.
    flips: u32,
    holds: bool,
    /// This node changed it.
    has_flipped: bool,
}

fn state(parents: &[FactState], holds: Option<bool>) -> FactState {
    let most = parents.iter().copied().max_by_key(|it| it.flips).unwrap_or_default();
    let holds = holds.unwrap_or(most.holds);
    // A merge that keeps the value of the parent with fewer flips is no flip: nobody chose that.
    let inherited = parents.iter().any(|it| it.flips > 0 && it.holds == holds);
    let has_flipped = holds != most.holds && !inherited;
    // After such a merge the count has the wrong parity. A flip then adds two, which restores it.
    let step = if holds == (most.flips % 2 == 1) { 2 } else { 1 };
    FactState { flips: most.flips + step * u32::from(has_flipped), holds, has_flipped }
}

/// For each fact, whether the nodes still to be taken have flipped it no more often than the rest.
///
/// A rebase or a squash can put a copy after the commit that undid it, where it looks like a
/// revert. If they `may_copy`, a change counts as it did on the other branch that has it.
pub fn repeated(changes: &Changes<'_>, nodes: &[Node], may_copy: bool) -> Vec<bool> {
    let mut states: Vec<Vec<FactState>> = Vec::new();
    for node in nodes {
        let unknown = || vec![None; changes.count()];
        let found = node.section.as_ref().map_or_else(unknown, |it| changes.look_up(it));
        let next = |(index, holds)| {
            let parents = node.parents.iter().map(|parent| states[*parent][index]);
            state(&Vec::<FactState>::from_iter(parents), holds)
        };
        states.push(found.into_iter().enumerate().map(next).collect());
    }
    let is_repeat = |index: usize| {
        let most = |is_wanted: &dyn Fn(&Node, FactState) -> bool| {
            let all = nodes.iter().zip(&states).map(|(node, states)| (node, states[index]));
            all.filter(|(node, it)| is_wanted(node, *it)).map(|it| it.1).max_by_key(|it| it.flips)
        };
        let taken = most(&|node, _| node.is_taken).unwrap_or_default();
        let incoming = most(&|node, _| node.is_ancestor && !node.is_taken).unwrap_or_default();
        let original = most(&|node, it| {
            may_copy && !node.is_ancestor && it.has_flipped && it.holds == incoming.holds
        });
        // A merge kept the memory against the taken delete, because it had new lines. A copy of
        // that delete loses to them again, so it may pass. A new delete must count.
        let was_kept_by_merge = taken.holds && taken.flips % 2 == 0;
        let deleted_the_same = |(node, states): (&Node, &Vec<FactState>)| {
            let mut before = node.parents.iter().flat_map(|parent| &nodes[*parent].section);
            let is_delete = node.is_taken && states[index].has_flipped && !states[index].holds;
            is_delete && before.any(|section| changes.has_seen_base(index, section))
        };
        let is_delete = changes.is_path(index) && !incoming.holds;
        if is_delete && (was_kept_by_merge || !nodes.iter().zip(&states).any(deleted_the_same)) {
            return false;
        }
        (1..=taken.flips).contains(&original.unwrap_or(incoming).flips.min(incoming.flips))
    };
    (0..changes.count()).map(is_repeat).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doors::mirror::parse::{Block, Section};
    use crate::store::{MemPath, Texts};

    /// Whether a line counts as repeated, in a history of `(has the line, parents, is taken)`.
    fn is_repeat(history: &[(bool, &[usize], bool)]) -> bool {
        let path = MemPath::root().child("a.md");
        let node = |&(has, parents, is_taken): &(bool, &[usize], bool)| {
            let block = Block { text: if has { "line" } else { "" }.into(), line: 1 };
            let section = Section { blocks: [(path.clone(), block)].into(), ..Section::default() };
            Node { section: Some(section), parents: parents.into(), is_taken, is_ancestor: true }
        };
        let [base, new] =
            ["", "line"].map(|it| Texts::from([(path.clone(), it.as_bytes().into())]));
        let nodes = Vec::from_iter(history.iter().map(node));
        repeated(&Changes::between(&base, &new, &[path].into()), &nodes, false)[0]
    }

    #[test]
    fn a_squash_or_a_second_branch_repeats_and_a_revert_does_not() {
        let (start, added) = ((false, &[][..], true), (true, &[0][..], true));
        let removed = (false, &[1][..], true);
        assert!(!is_repeat(&[start, (true, &[0], false)]), "a new line");
        assert!(is_repeat(&[start, added, (true, &[0], false)]), "a squash");
        assert!(!is_repeat(&[start, added, removed, (true, &[2], false)]), "a revert");
        let side = (true, &[0][..], false);
        assert!(is_repeat(&[start, added, removed, side, (true, &[2, 3], false)]), "a merge");
        assert!(!is_repeat(&[start, added, (false, &[1, 0], false)]), "dropped in a merge");
        let back = [start, added, removed, (true, &[0], true), (true, &[2, 3], true)];
        assert!(is_repeat(&[&back[..], &[(true, &[4], false)]].concat()), "left after a merge");
        assert!(!is_repeat(&[&back[..], &[(false, &[4], false)]].concat()), "set right");
    }
}
