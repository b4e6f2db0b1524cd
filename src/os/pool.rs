//! Threads for jobs that may wait. No job waits for another to end before it starts.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, ThreadId};
use std::time::Duration;

use parking_lot::Mutex;

const MAX_IDLE: usize = 16;
/// A thread that has had no job for this long ends.
const LINGER: Duration = Duration::from_secs(2);

type Job = Box<dyn FnOnce() + Send>;
type Waiting = (ThreadId, Sender<Job>);

#[derive(Default)]
pub struct Pool {
    idle: Arc<Mutex<Vec<Waiting>>>,
}

impl Pool {
    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let mut job: Job = Box::new(job);
        if let Some((_, thread)) = self.idle.lock().pop() {
            _ = thread.send(job);
            return;
        }
        let pool = Arc::downgrade(&self.idle);
        thread::spawn(move || {
            let id = thread::current().id();
            loop {
                job();
                let (give, take) = mpsc::channel();
                match pool.upgrade().filter(|idle| idle.lock().len() < MAX_IDLE) {
                    Some(idle) => idle.lock().push((id, give)),
                    None => return,
                }
                // Once it is off the list, a job can only be one that was already on its way.
                let leave = |_| {
                    pool.upgrade().inspect(|idle| idle.lock().retain(|(other, _)| *other != id));
                    take.recv()
                };
                let Ok(next) = take.recv_timeout(LINGER).or_else(leave) else { return };
                job = next;
            }
        });
    }
}
