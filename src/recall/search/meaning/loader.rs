//! Loads the model when it is first needed. It looks at the files each time, so that an install, a removal
//! or damage counts at once.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use crate::recall::model::{Encoder, Installed};

enum Condition {
    /// With the cause and the next step.
    Broken(String),
    Verified,
    Loaded(Arc<Encoder>),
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
        if !matches!(&*self.0.lock(), Some((_, Condition::Loaded(_)))) {
            return None;
        }
        match &*self.current() {
            Some((_, Condition::Loaded(encoder))) => Some(encoder.clone()),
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
                Ok(encoder) => Condition::Loaded(Arc::new(encoder)),
                Err(why) => Condition::Broken(format!("{why:#}")),
            };
        }
        if let Condition::Loaded(encoder) = condition {
            Some((encoder.clone(), is_new))
        } else {
            None
        }
    }
}
