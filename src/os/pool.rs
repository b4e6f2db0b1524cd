//! Threads for jobs that may wait. No job waits for another to end before it starts.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;

use parking_lot::Mutex;

const MAX_IDLE: usize = 16;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Pool {
    idle: Arc<Mutex<Vec<Sender<Job>>>>,
}

impl Pool {
    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let mut job: Job = Box::new(job);
        if let Some(thread) = self.idle.lock().pop() {
            _ = thread.send(job);
            return;
        }
        let pool = Arc::downgrade(&self.idle);
        thread::spawn(move || {
            loop {
                job();
                let (give, take) = mpsc::channel();
                match pool.upgrade().filter(|idle| idle.lock().len() < MAX_IDLE) {
                    Some(idle) => idle.lock().push(give),
                    None => return,
                }
                let Ok(next) = take.recv() else { return };
                job = next;
            }
        });
    }
}
