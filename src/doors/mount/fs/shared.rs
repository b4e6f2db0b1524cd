//! The file system as its threads share it.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::Fs;
use super::closings::Closings;
use super::follow::{Arrival, Inbox};
use crate::doors::mount::mount_point::MountPoint;
use crate::store::{Committed, Store};

pub struct SharedFs {
    fs: Mutex<Fs>,
    /// These two have locks of their own, so that other doors never wait for `fs`.
    inbox: Arc<Inbox>,
    pub closings: Arc<Closings>,
}

impl SharedFs {
    /// Every record after the store's present tree must then be delivered.
    pub fn new(store: Arc<Store>, place: MountPoint) -> Self {
        let fs = Fs::new(store, place);
        Self { inbox: fs.inbox.clone(), closings: fs.closings.clone(), fs: Mutex::new(fs) }
    }

    pub fn deliver(&self, committed: &Committed) {
        let arrival = Arrival::of(committed);
        self.inbox.lock().push(arrival);
    }

    /// The file system as of the newest record. Nobody holds it while waiting.
    pub fn lock(&self) -> MutexGuard<'_, Fs> {
        let mut fs = self.fs.lock();
        fs.follow();
        fs
    }
}
