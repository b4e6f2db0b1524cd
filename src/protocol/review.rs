//! What waits for review: its order, its filters and its verdicts, for every client alike.

use std::cmp::Reverse;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Command, Control, Outcome, Status};
use crate::process::usual_name;
use crate::store::{MemPath, ReviewStatus, Sides, Time};
use crate::text;
use crate::workspace::{Workspace, registry};

const COUNT_TIMEOUT: Duration = Duration::from_millis(500);

/// A memory that waits for review.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    pub path: MemPath,
    pub actors: Vec<String>,
    /// The first of the changes that wait, and the last.
    pub since: Time,
    pub changed: Time,
    pub sides: Sides,
    pub is_pinned: bool,
    /// It is one, or was one before these changes.
    pub is_rule: bool,
    /// It has a sentence that a person has rejected before.
    pub is_repeat: bool,
    /// The version that `memmount review` has last shown, and whether that was in a list.
    pub shown: Option<Sides>,
    pub was_listed: bool,
}

impl Pending {
    /// What matters most has 1.
    pub fn priority(&self) -> u8 {
        match self.sides.status() {
            _ if self.is_pinned || self.is_rule => 1,
            ReviewStatus::Deleted | ReviewStatus::Changed => 2,
            ReviewStatus::New => 3,
        }
    }

    pub fn order(&self) -> (u8, Reverse<Time>, MemPath) {
        (self.priority(), Reverse(self.changed), self.path.clone())
    }

    /// Such as `changed, pinned`.
    pub fn marks(&self) -> String {
        let marks = [
            (self.is_pinned, ", pinned"),
            (self.is_rule, ", a rule"),
            (self.is_repeat, ", rejected before"),
        ];
        let marks = marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark));
        self.sides.status().to_string() + &String::from_iter(marks)
    }

    /// Such as `/memories/a.md: changed, by codex since 2026-03-01 14:00:00`.
    pub fn summary(&self) -> String {
        let (actors, since) = (self.actors.join(", "), text::time(self.since));
        format!("{}: {}, by {actors} since {since}", self.path, self.marks())
    }

    pub fn version(&self) -> (MemPath, Sides) {
        (self.path.clone(), self.sides)
    }
}

#[derive(Clone, Debug, Default)]
pub struct ReviewFilter {
    pub actor: Option<String>,
    pub since: Option<Time>,
}

impl ReviewFilter {
    fn is_actor(&self, name: &str) -> bool {
        self.actor.as_deref().is_none_or(|actor| usual_name(actor) == usual_name(name))
    }

    /// Whether some of its changes match. Then it is listed.
    pub fn lists(&self, pending: &Pending) -> bool {
        pending.actors.iter().any(|name| self.is_actor(name))
            && self.since.is_none_or(|since| pending.changed >= since)
    }

    /// Whether all of its changes match. Only then does a verdict by this filter take it.
    pub fn takes(&self, pending: &Pending) -> bool {
        pending.actors.iter().all(|name| self.is_actor(name))
            && self.since.is_none_or(|since| pending.since >= since)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Accept,
    AcceptAndPin,
    Reject,
}

pub(super) fn by_store(
    versions: Vec<(MemPath, Sides)>,
) -> impl Iterator<Item = Vec<(MemPath, Sides)>> {
    let (theirs, own): (Vec<_>, _) = versions.into_iter().partition(|it| it.0.is_personal());
    [own, theirs].into_iter().filter(|versions| !versions.is_empty())
}

impl Control {
    /// Each store that has some of the `versions` gets a change of its own.
    pub fn judge(
        &mut self,
        verdict: Verdict,
        versions: Vec<(MemPath, Sides)>,
    ) -> impl Iterator<Item = anyhow::Result<Outcome>> {
        by_store(versions).map(move |versions| self.run(Command::Judge(verdict, versions)))
    }
}

impl Status {
    /// Makes the count that of the list, which has the personal memories too. It starts nothing.
    pub fn count_personal_pending(&mut self) {
        let Some((review, root)) = self.review.as_mut().zip(self.personal.as_ref()) else { return };
        let at_last_stop = || {
            let entry = registry::entries().into_iter().find(|entry| entry.path == *root)?;
            Some(entry.counts?.pending)
        };
        let theirs = match Control::of_running(&Workspace { root: root.clone() }) {
            Some(mut control) => {
                control.status_within(COUNT_TIMEOUT).and_then(|it| Some(it.review?.pending))
            }
            None => at_last_stop(),
        };
        review.pending += theirs.unwrap_or(0);
    }
}
