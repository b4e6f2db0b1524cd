//! The trails of conversations. They are notes of this machine, so they are sealed with the store
//! and reach no door. A step waits in RAM for a moment, so that its hook never waits for the disk.

mod deeds;
pub mod page;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::os::alarm::Alarm;
use crate::protocol::{Trail, TrailQuery, TrailStep};
use crate::store::{Notes, Result, SecretText, Store, Time};

const IDS_NOTE: &str = "trails@";
const LIFETIME: Duration = Duration::from_secs(7 * 86_400);
const MAX_TRAILS: usize = 50;
const RETRY_DELAY: Duration = Duration::from_secs(5);

pub struct Trails {
    store: Arc<Store>,
    arrived: Mutex<Vec<(Time, TrailStep)>>,
    /// Taken before `arrived`, and held while the store writes.
    kept: Mutex<Kept>,
    alarm: Alarm,
}

#[derive(Default)]
struct Kept {
    /// The newest last.
    trails: Vec<Trail>,
    /// The ids of those that have changed or gone since the last save.
    unsaved: BTreeSet<String>,
}

fn note_name(id: &str) -> String {
    format!("trail-{id}@")
}

impl Kept {
    fn add(&mut self, time: Time, TrailStep { id, worker, deeds }: TrailStep) {
        let earlier = self.trails.iter().position(|trail| trail.id == id);
        let mut trail = match earlier.map(|index| self.trails.remove(index)) {
            Some(earlier) => Trail { worker, updated: time, ..earlier },
            None => Trail { id, worker, started: time, updated: time, ..Trail::default() },
        };
        deeds.iter().for_each(|deed| trail.add(deed));
        self.unsaved.insert(trail.id.clone());
        self.trails.push(trail);
    }

    fn remove(&mut self, mut goes: impl FnMut(&Trail) -> bool) {
        self.unsaved.extend(self.trails.extract_if(.., |trail| goes(trail)).map(|trail| trail.id));
    }

    fn expire(&mut self) {
        let mut left = self.trails.len() + 1;
        self.remove(|trail| {
            left -= 1;
            left > MAX_TRAILS || Time::now().since(trail.updated) >= LIFETIME
        });
    }

    fn save(&mut self, store: &Store) -> Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let mut notes = Notes::default();
        notes.set(IDS_NOTE, &Vec::from_iter(self.trails.iter().map(|trail| &trail.id)))?;
        for id in &self.unsaved {
            match self.trails.iter().find(|trail| trail.id == *id) {
                Some(trail) => notes.set(&note_name(id), trail)?,
                None => notes.remove(&note_name(id)),
            }
        }
        store.write_notes(notes).map(|()| self.unsaved.clear())
    }
}

impl Trails {
    pub fn open(store: &Arc<Store>) -> Arc<Self> {
        let mut kept = Kept::default();
        for id in store.note::<Vec<String>>(IDS_NOTE).ok().flatten().unwrap_or_default() {
            match store.note(&note_name(&id)) {
                Ok(Some(trail)) => kept.trails.push(trail),
                _ => _ = kept.unsaved.insert(id),
            }
        }
        let (arrived, alarm) = Default::default();
        let trails = Arc::new(Self { store: store.clone(), arrived, kept: kept.into(), alarm });
        let background = trails.clone();
        trails.alarm.on_ring(move || background.keep_up());
        trails.keep_up();
        trails
    }

    pub fn stop(&self) {
        self.alarm.stop();
        self.keep_up();
    }

    pub fn add(&self, step: TrailStep) {
        self.arrived.lock().push((Time::now(), step));
        self.alarm.set(Duration::ZERO);
    }

    /// With every step that has been answered.
    fn current(&self) -> MutexGuard<'_, Kept> {
        let mut kept = self.kept.lock();
        let arrived = std::mem::take(&mut *self.arrived.lock());
        arrived.into_iter().for_each(|(time, step)| kept.add(time, step));
        kept.expire();
        kept
    }

    fn keep_up(&self) {
        let mut kept = self.current();
        if kept.save(&self.store).is_err() {
            self.alarm.set(RETRY_DELAY);
        } else if let Some(oldest) = kept.trails.first() {
            self.alarm.set(LIFETIME.saturating_sub(Time::now().since(oldest.updated)));
        }
    }

    /// [`TrailQuery::AfterCompaction`] also notes that it has been answered.
    pub fn find(&self, query: &TrailQuery) -> Vec<Trail> {
        let kept = &mut *self.current();
        let mut all = kept.trails.iter_mut().rev();
        let found = match query {
            TrailQuery::All => return all.map(|trail| trail.clone()).collect(),
            TrailQuery::Named(id) => all.find(|trail| trail.id == *id),
            TrailQuery::AfterCompaction(id, count) => {
                let mut found = all.find(|trail| trail.id == *id && trail.compactions < *count);
                if let Some(trail) = &mut found {
                    trail.compactions = *count;
                    kept.unsaved.insert(id.clone());
                }
                found
            }
            TrailQuery::Newest { worktree, own_id, own_process } => {
                let mut own_process = *own_process;
                all.find(|trail| {
                    let is_own = own_id.as_ref() == Some(&trail.id)
                        || own_process.take_if(|id| trail.worker.process == Some(*id)).is_some();
                    !is_own && trail.worker.worktree == *worktree
                })
            }
        };
        Vec::from_iter(found.cloned())
    }

    /// Returns how many there were.
    pub fn clear(&self) -> Result<usize> {
        let mut kept = self.current();
        let count = kept.trails.len();
        kept.remove(|_| true);
        kept.save(&self.store)?;
        drop(kept);
        self.store.scrub().map(|()| count)
    }

    /// Returns how many held it.
    pub fn redact(&self, secret: &SecretText) -> Result<usize> {
        let (kept, mut holders) = (&mut *self.current(), BTreeSet::new());
        for trail in &mut kept.trails {
            let id = trail.id.clone();
            for text in trail.texts().filter(|text| secret.is_in(text.as_bytes())) {
                *text = String::from_utf8_lossy(&secret.removed_from(text.as_bytes())).into();
                holders.insert(id.clone());
            }
        }
        kept.unsaved.extend(holders.iter().cloned());
        kept.save(&self.store).map(|()| holders.len())
    }
}
