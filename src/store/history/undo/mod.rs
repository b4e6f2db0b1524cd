//! Reversing one change while keeping what came after it.

mod by_actor;
mod current_names;
mod effect;
mod line_history;
mod replay;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::{Change, History, headlines};
use crate::store::{
    Body, ChangeNo, Entry, Error, Ino, MemPath, OnConflict, Record, Result, Txn, View, merge,
    step_at,
};
use current_names::CurrentNames;
use effect::{Effect, Place, effects, moved_with_folder};

const AS_BEFORE: &str = "is already as it was before";

pub struct Undone {
    /// What the change had done.
    pub change: Change,
    /// The paths that were left as they are, each with what is in the way.
    pub skipped: Vec<(MemPath, Error)>,
}

impl History<'_> {
    /// The last change to a memory, or to what is pending.
    fn newest(&self) -> Result<ChangeNo> {
        for number in self.changes_touching(&MemPath::root(), ChangeNo(u64::MAX))?.into_iter().rev()
        {
            if !self.net_record(number)?.steps.is_empty()
                || Change::of_review(&self.typed_journal.record(number)?).is_some()
            {
                return Ok(number);
            }
        }
        Err(Error::NoHistory)
    }
}

/// An entry on its way back, and the path that it leaves.
struct Return {
    from: Option<MemPath>,
    to: MemPath,
    entry: Entry,
}

impl Txn<'_> {
    /// Reverses `change`, or the newest one, wherever later work is not in the way.
    pub fn undo(&mut self, change: Option<ChangeNo>) -> Result<Undone> {
        let history = self.history()?;
        let change = change.map_or_else(|| history.newest(), Ok)?;
        let net = history.change_containing(change)?;
        if let Some(undone) = Change::of_review(&net) {
            self.restore_review_states(&net);
            if self.staged.is_empty() {
                return Err(Error::Overtaken(net.reviews[0].path.clone(), AS_BEFORE));
            }
            return Ok(Undone { change: undone, skipped: Vec::new() });
        }
        let steps = &net.steps;
        let undone = Change::new(&net, &Vec::from_iter(steps)).ok_or(Error::NoMemories(change))?;
        let today = history.current_names(steps, net.change)?;

        let mut effects = effects(steps);
        effects.retain(
            |it| !matches!(it, Effect::Changed { old, new } if moved_with_folder(steps, old, new)),
        );
        // What is in a folder leaves before the folder does.
        effects.sort_by_cached_key(|effect| match effect {
            Effect::Made(new) | Effect::Changed { new, .. } => Reverse(Some(today.of(&new.0))),
            Effect::Removed(_) => Reverse(None),
        });
        let mut skipped = self.reverse_what_can_be(effects, &today)?;
        self.bring_back_scratch(history.records_of(net.change)?, &net, &today)?;
        if self.staged.steps.values().all(|step| !step.is_version()) {
            let path = headlines(&Vec::from_iter(steps)).first().map(|step| step.path.clone());
            let nothing_to_do = Error::Overtaken(path.unwrap_or_default(), AS_BEFORE);
            return Err(skipped.pop().map_or(nothing_to_do, |(_, error)| error));
        }
        // An agent's undo is a change like any of its others, and so becomes pending.
        if !self.author.is_agent() {
            self.restore_review_states(&net);
        }
        skipped.sort_by(|a, b| a.0.cmp(&b.0));
        self.keep_returning_lines_pending()?;
        Ok(Undone { change: undone, skipped })
    }

    /// Returns the effects that it has skipped. An effect may fail half way, so after any failure
    /// it discards what it has staged, and starts again with the others.
    fn reverse_what_can_be(
        &mut self,
        mut effects: Vec<Effect>,
        today: &CurrentNames,
    ) -> Result<Vec<(MemPath, Error)>> {
        let mut skipped = Vec::new();
        loop {
            let failures = self.reverse(&effects, today);
            if failures.is_empty() {
                return Ok(skipped);
            }
            let failed = HashSet::<usize>::from_iter(failures.keys().copied());
            for (index, error) in failures {
                if matches!(error, Error::Journal(_)) {
                    return Err(error);
                }
                skipped.push((effects[index].path().clone(), error));
            }
            let numbered = effects.into_iter().enumerate();
            effects =
                numbered.filter(|(index, _)| !failed.contains(index)).map(|it| it.1).collect();
            self.staged.steps.clear();
            self.staged.contents.clear();
        }
    }

    /// Returns the errors, by the place of their effect.
    fn reverse(&mut self, effects: &[Effect], today: &CurrentNames) -> BTreeMap<usize, Error> {
        let (mut returns, mut failures) = (Vec::new(), BTreeMap::new());
        for (index, effect) in effects.iter().enumerate() {
            let due = match effect {
                Effect::Made((path, entry)) => {
                    self.unmake(&today.of(path), *entry).map(|()| Vec::new())
                }
                Effect::Removed((path, entry)) => {
                    today.slot(path).map(|to| vec![Return { from: None, to, entry: *entry }])
                }
                Effect::Changed { old, new } => self.unchange(today, old.clone(), new.clone()),
            };
            match due {
                Ok(due) => returns.extend(due.into_iter().map(|it| (index, it))),
                Err(error) => _ = failures.insert(index, error),
            }
        }
        returns.sort_by(|a, b| a.1.to.cmp(&b.1.to));
        for (index, it) in returns {
            if let Err(error) = self.bring_back(it) {
                failures.entry(index).or_insert(error);
            }
        }
        failures
    }

    /// Makes pending again what the change accepted, rejected or removed.
    fn restore_review_states(&mut self, net: &Record) {
        let tree = self.base();
        self.staged.lessons = net.rejections.lessons.clone().reversed();
        for step in &net.reviews {
            let body = |entry: Option<Entry>| entry.filter(Entry::is_memory).map(|it| it.body);
            let now = body(self.get(&step.path));
            let is_as_before = step_at(&net.steps, step.path.relative())
                .map_or(net.steps.is_empty(), |it| body(it.before) == now);
            let pending = step.before.clone().filter(|it| it.withdrawn.is_none());
            if let Some(pending) = pending.filter(|it| is_as_before && it.accepted_body() != now)
                && pending.accepted_content().is_none_or(|it| self.check_readable(it).is_ok())
            {
                self.set_review_state(&step.path, Some(pending));
            } else if net.steps.is_empty()
                && tree.review_states.get(&step.path) == step.after.as_ref()
            {
                self.set_review_state(&step.path, None);
            }
        }
    }

    /// A deleted folder comes back whole, with the working files that history does not show.
    fn bring_back_scratch(
        &mut self,
        records: Vec<Record>,
        net: &Record,
        today: &CurrentNames,
    ) -> Result<()> {
        let was_deleted = |folder: MemPath| {
            let step = step_at(&net.steps, folder.relative());
            step.is_some_and(|step| step.after.is_none())
        };
        let mut scratch = BTreeMap::new();
        for record in records {
            let moved = HashSet::<_>::from_iter(record.steps.iter().flat_map(|it| &it.from));
            for step in record.steps.iter().filter(|it| !moved.contains(&it.path)) {
                if let (Some(entry @ Entry { scratch: true, .. }), None) = (step.before, step.after)
                    && step.path.ancestors().skip(1).any(was_deleted)
                {
                    scratch.insert(today.slot(&step.path)?, entry);
                }
            }
        }
        scratch.retain(|path, _| !path.is_personal());
        scratch.into_iter().try_for_each(|(path, entry)| self.put_back(&path, entry).map(drop))
    }

    fn unmake(&mut self, path: &MemPath, made: Entry) -> Result<()> {
        match self.get(path) {
            None => Ok(()),
            Some(now) if now.body != made.body => {
                Err(Error::Overtaken(path.clone(), "was edited since"))
            }
            Some(_) if !self.children(path).is_empty() => Ok(()),
            Some(_) => self.remove(path),
        }
    }

    fn unchange(&mut self, today: &CurrentNames, old: Place, new: Place) -> Result<Vec<Return>> {
        let path = today.of(&new.0);
        let now =
            self.get(&path).ok_or_else(|| Error::Overtaken(path.clone(), "was deleted since"))?;
        let mut entry = now;
        entry.body = self.unedit(&path, old.1.body, new.1.body, now.body)?;
        entry.mode = if old.1.mode == new.1.mode { now.mode } else { old.1.mode };
        entry.pinned = if old.1.pinned == new.1.pinned { now.pinned } else { old.1.pinned };
        if entry.body != now.body {
            (entry.ino, entry.mtime) = (Ino::fresh(), self.time());
        }
        if entry != now {
            self.put(&path, Entry { ctime: self.time(), ..entry })?;
        }
        if old.0 == new.0 {
            return Ok(Vec::new());
        } else if path != today.slot(&new.0)? {
            return Err(Error::Overtaken(new.0, "was renamed again since"));
        }
        let (moving, home) = (self.walk(&path), today.slot(&old.0)?);
        self.remove(&path)?;
        let back = |(from, entry): Place| {
            Ok(Return { to: from.moved(&path, &home)?, from: Some(from), entry })
        };
        moving.into_iter().map(back).collect()
    }

    /// The body `now`, without the edit from `old` to `new`.
    fn unedit(&mut self, path: &MemPath, old: Body, new: Body, now: Body) -> Result<Body> {
        let refusal = || Error::Overtaken(path.clone(), "was edited since, on the same lines");
        match (old, new, now) {
            _ if old == new || old == now => Ok(now),
            (Body::File(content) | Body::Link(content), ..) if new == now => {
                self.check_readable(content).map(|()| old)
            }
            (Body::File(old), Body::File(new), Body::File(now)) => {
                let (new, old, now) = (self.read(new)?, self.read(old)?, self.read(now)?);
                let merged = merge(Some(&new), &old, &now, OnConflict::Refuse);
                if merged.conflict {
                    return Err(refusal());
                }
                Ok(Body::File(self.add_content(path, merged.bytes)?))
            }
            _ => Err(refusal()),
        }
    }

    fn bring_back(&mut self, Return { from, to, entry }: Return) -> Result<()> {
        if self.file_above(&to).is_some() {
            return Err(Error::Overtaken(to, "has a file in place of its folder"));
        }
        match (self.get(&to), from) {
            (Some(present), _) if present.body == entry.body => Ok(()),
            (Some(_), _) => Err(Error::Overtaken(to, "was created again since")),
            (None, Some(from)) => self.put_moved(&from, &to, entry),
            (None, None) => self.put_version(&to, entry),
        }
    }
}
