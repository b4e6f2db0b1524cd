//! Choosing the saved renders that may go. Pure.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::store::Time;

/// A render stays for this long after it was last in the file.
pub const LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Saved {
    /// The render that it is a difference from.
    pub parent: Option<String>,
    /// When it was last in the file. Earlier releases did not note that.
    pub seen: Option<Time>,
}

pub struct Retention {
    /// This many of the newest stay at any age.
    pub least: usize,
    /// No more than this many stay for being recent.
    pub most: usize,
    pub recent_since: Time,
    /// What was saved without a time is no newer than this.
    pub undated: Time,
}

impl Retention {
    /// The stamps that neither stay nor lead to one that does. Each comes before its parent, so
    /// that a removal which is cut short leaves whole chains.
    pub fn expired<'a>(&self, saved: &'a HashMap<String, Saved>, in_use: &[&str]) -> Vec<&'a str> {
        let mut newest_first = Vec::from_iter(saved);
        newest_first.sort_by_key(|(_, it)| Reverse(it.seen));
        let stays = |rank: usize, seen: Option<Time>| match seen {
            Some(seen) => rank < self.least || (rank < self.most && seen >= self.recent_since),
            // Their order is unknown, so any of them may be yesterday's.
            None => self.undated >= self.recent_since,
        };
        let parent = |stamp: &str| {
            let parent = saved.get(stamp)?.parent.as_ref()?;
            saved.get_key_value(parent).map(|(parent, _)| parent.as_str())
        };

        let mut kept = HashSet::new();
        for (rank, (stamp, Saved { seen, .. })) in newest_first.into_iter().enumerate() {
            let is_wanted = stays(rank, *seen) || in_use.contains(&stamp.as_str());
            let mut next = is_wanted.then_some(stamp.as_str());
            while let Some(stamp) = next.filter(|stamp| kept.insert(*stamp)) {
                next = parent(stamp);
            }
        }

        let mut children = HashMap::<&str, usize>::new();
        for stamp in saved.keys().filter_map(|it| parent(it)) {
            *children.entry(stamp).or_default() += 1;
        }
        let leaves = saved.keys().map(String::as_str).filter(|it| !children.contains_key(it));
        let (mut leaves, mut expired) = (Vec::from_iter(leaves), Vec::new());
        while let Some(leaf) = leaves.pop() {
            if kept.contains(leaf) {
                continue;
            }
            expired.push(leaf);
            if let Some(parent) = parent(leaf) {
                let left = children.entry(parent).and_modify(|count| *count -= 1).or_default();
                leaves.extend((*left == 0).then_some(parent));
            }
        }
        expired
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RETENTION: Retention =
        Retention { least: 1, most: 3, recent_since: Time(5), undated: Time(0) };

    /// Reads `a1 b2a c-` as `a` seen at 1, `b` seen at 2 with the parent `a`, and `c` undated.
    fn expired(retention: &Retention, renders: &str, in_use: &[&str]) -> Vec<String> {
        let render = |it: &str| {
            let parent = Some(it[2..].to_owned()).filter(|it| !it.is_empty());
            (it[..1].to_owned(), Saved { parent, seen: it[1..2].parse().ok().map(Time) })
        };
        let saved = renders.split(' ').map(render).collect();
        retention.expired(&saved, in_use).into_iter().map(String::from).collect()
    }

    #[test]
    fn the_old_and_the_surplus_go() {
        assert_eq!(expired(&RETENTION, "a4 b5 c6", &[]), ["a"]);
        assert_eq!(expired(&RETENTION, "a6 b7 c8 d9", &[]), ["a"]);
    }

    #[test]
    fn the_newest_and_those_in_use_stay_at_any_age() {
        assert_eq!(expired(&RETENTION, "a1 b2 c3", &["a"]), ["b"]);
    }

    #[test]
    fn a_chain_stays_whole_and_goes_from_its_end() {
        assert_eq!(expired(&RETENTION, "a1 b2a c3b d4c e9b", &[]), ["d", "c"]);
        assert_eq!(expired(&RETENTION, "a3 b2a c1b d9", &[]), ["c", "b", "a"]);
    }

    #[test]
    fn undated_renders_all_get_a_full_lifetime() {
        let renders = "a- b-a c-b d-c e-d f9c";
        assert!(expired(&Retention { undated: Time(5), ..RETENTION }, renders, &[]).is_empty());
        assert_eq!(expired(&RETENTION, renders, &[]), ["e", "d"]);
    }

    #[test]
    fn a_damaged_chain_does_not_loop() {
        assert_eq!(expired(&RETENTION, "a9b b1a c1x", &[]), ["c"]);
    }
}
