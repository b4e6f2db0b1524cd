//! Loads the model when it is first needed. It looks at the files each time, so that an install, a removal
//! or damage counts at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::recall::model::{Encoder, Installed};

enum Condition {
    /// With the cause and the next step.
    Broken(String),
    Verified,
    /// With the time of the last search.
    Loaded(Arc<Encoder>, Instant),
}

pub enum Unavailable {
    NotInstalled,
    Broken(String),
}

#[derive(Default)]
pub struct ModelLoader(Mutex<Option<(Installed, Condition)>>);

impl ModelLoader {
    fn current(&self) -> MutexGuard<'_, Option<(Installed, Condition)>> {
        let (mut known, found) = (self.0.lock(), Installed::find());
        if known.as_ref().map(|(installed, _)| installed) != found.as_ref() {
            let verify = |it: &Installed| {
                it.verify()
                    .map_or_else(|why| Condition::Broken(why.to_string()), |()| Condition::Verified)
            };
            *known = found.map(|installed| (installed.clone(), verify(&installed)));
        }
        known
    }

    /// Why there is no model to use, if there is none. It loads nothing.
    pub fn unavailable(&self) -> Option<Unavailable> {
        match &*self.current() {
            None => Some(Unavailable::NotInstalled),
            Some((_, Condition::Broken(why))) => Some(Unavailable::Broken(why.clone())),
            Some(_) => None,
        }
    }

    pub fn loaded(&self) -> Option<Arc<Encoder>> {
        // So that a daemon which never searches does not even read the files.
        if !matches!(&*self.0.lock(), Some((_, Condition::Loaded(..)))) {
            return None;
        }
        match &*self.current() {
            Some((_, Condition::Loaded(encoder, _))) => Some(encoder.clone()),
            _ => None,
        }
    }

    /// Also says whether this call has loaded it.
    pub fn load(&self) -> Option<(Arc<Encoder>, bool)> {
        let mut known = self.current();
        let (installed, condition) = known.as_mut()?;
        let is_new = matches!(condition, Condition::Verified);
        if is_new {
            *condition = match installed.load() {
                Ok(encoder) => Condition::Loaded(Arc::new(encoder), Instant::now()),
                Err(why) => Condition::Broken(format!("{why:#}")),
            };
        }
        let Condition::Loaded(encoder, used) = condition else { return None };
        *used = Instant::now();
        Some((encoder.clone(), is_new))
    }

    /// Gives the model's RAM back if no search has used it for `idle`. Otherwise it returns how long
    /// that will take.
    pub fn unload_after(&self, idle: Duration) -> Option<Duration> {
        let mut known = self.0.lock();
        let (_, condition) = known.as_mut()?;
        let Condition::Loaded(_, used) = condition else { return None };
        let left = idle.checked_sub(used.elapsed());
        if left.is_none() {
            *condition = Condition::Verified;
        }
        left
    }
}
