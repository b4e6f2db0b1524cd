//! The large changes that were read a moment ago. Whoever asks for the history of each file of an
//! import would otherwise read the whole import each time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::os::alarm::Alarm;
use crate::store::{ChangeNo, Record, Result};

const MIN_STEPS: usize = 32;
/// Of all that are kept.
const MAX_STEPS: usize = 1_000_000;
const KEPT_FOR: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct LargeChanges {
    /// By the index's key, which is a new one once records were pruned or written anew.
    kept: Mutex<HashMap<(u128, ChangeNo), Arc<Record>>>,
    /// Rings when it is time to forget them.
    pub alarm: Alarm,
}

fn steps(change: &Record) -> usize {
    change.steps.len() + change.reviews.len()
}

impl LargeChanges {
    pub fn get_or_read(
        &self,
        key: (u128, ChangeNo),
        read: impl FnOnce() -> Result<Record>,
    ) -> Result<Arc<Record>> {
        if let Some(change) = self.kept.lock().get(&key) {
            return Ok(change.clone());
        }
        let change = Arc::new(read()?);
        if steps(&change) >= MIN_STEPS {
            let mut kept = self.kept.lock();
            if kept.values().map(|it| steps(it)).sum::<usize>() < MAX_STEPS {
                kept.insert(key, change.clone());
                self.alarm.set(KEPT_FOR);
            }
        }
        Ok(change)
    }

    pub fn forget(&self) {
        // Freed after the lock is.
        let _old = std::mem::take(&mut *self.kept.lock());
    }
}
