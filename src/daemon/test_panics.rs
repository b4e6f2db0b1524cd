//! Lets a test make a thread panic, by saving a file with one of the names below. Only debug
//! builds have it, and only with `MEMMOUNT_TEST_PANICS` set.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread;

use crate::store::{Committed, Store, Subscriber};

#[derive(Default)]
struct Trigger {
    armed: AtomicBool,
    hangs: AtomicBool,
}

pub fn install(store: &Store) {
    static TRIGGER: OnceLock<Arc<Trigger>> = OnceLock::new();
    if std::env::var_os("MEMMOUNT_TEST_PANICS").is_some() {
        store.subscribers.add(TRIGGER.get_or_init(Arc::default));
    }
}

impl Subscriber for Trigger {
    fn committed(&self, committed: &Committed) {
        for step in &committed.record.steps {
            match step.path.name() {
                "panic-in-commit" => panic!("{}", step.path),
                "panic-after-commit" => self.armed.store(true, SeqCst),
                "panic-then-hang" => {
                    self.armed.store(true, SeqCst);
                    self.hangs.store(true, SeqCst);
                }
                _ => {}
            }
        }
    }

    /// Runs on the thread of the door that made the change.
    fn settle(&self) {
        assert!(!self.armed.swap(false, SeqCst), "panic-after-commit");
        while self.hangs.load(SeqCst) {
            thread::park();
        }
    }
}
