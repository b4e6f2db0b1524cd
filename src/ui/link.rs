//! Talking to the daemon on other threads, so that a key never waits for a large answer.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::Message;
use crate::protocol::{Control, Filter};

pub const KEPT_EVENTS: usize = 500;
const RECONNECT_DELAY: Duration = Duration::from_millis(300);

type Job = Box<dyn FnOnce(&mut Control) -> anyhow::Result<Message> + Send>;

/// Runs the newest job that it was given, and drops those that it overtook.
pub struct Fetcher(Sender<Job>);

impl Fetcher {
    /// After each job it rests `rest` times as long as that took.
    pub fn spawn(socket: &Path, messages: &Sender<Message>, rest: u32) -> Self {
        let (sender, jobs) = mpsc::channel::<Job>();
        let (socket, messages) = (socket.to_owned(), messages.clone());
        thread::spawn(move || {
            while let Ok(job) = jobs.recv() {
                let (job, start) = (jobs.try_iter().last().unwrap_or(job), Instant::now());
                // A daemon that has gone is the follower's to report.
                if let Ok(mut control) = Control::connect(&socket) {
                    _ = messages.send(job(&mut control).unwrap_or_else(Message::Failed));
                }
                thread::sleep(start.elapsed() * rest);
            }
        });
        Self(sender)
    }

    pub fn ask(&self, job: impl FnOnce(&mut Control) -> anyhow::Result<Message> + Send + 'static) {
        _ = self.0.send(Box::new(job));
    }
}

/// Has the tree read again whenever a personal memory may have changed. `socket` is that store's.
pub fn follow_personal(socket: PathBuf, messages: Sender<Message>) {
    let listen = move || -> anyhow::Result<()> {
        let mut control = Control::connect(&socket)?;
        control.log(Filter { limit: Some(0), ..Filter::default() }, true)?;
        while messages.send(Message::NewEvents(Vec::new())).is_ok() {
            control.more_events()?;
        }
        Ok(())
    };
    thread::spawn(move || {
        while listen().is_err() {
            thread::sleep(RECONNECT_DELAY);
        }
    });
}

/// Reports all that happens, and when the daemon goes and comes back.
pub fn follow(socket: PathBuf, messages: Sender<Message>) {
    let listen = |mut control: Control, messages: &Sender<Message>| -> anyhow::Result<()> {
        let filter = Filter { limit: Some(KEPT_EVENTS), ..Filter::default() };
        _ = messages.send(Message::Connected(control.log(filter, true)?));
        while messages.send(Message::NewEvents(control.more_events()?)).is_ok() {}
        Ok(())
    };
    thread::spawn(move || {
        loop {
            if Control::connect(&socket).is_ok_and(|control| listen(control, &messages).is_err()) {
                _ = messages.send(Message::Disconnected);
            }
            thread::sleep(RECONNECT_DELAY);
        }
    });
}
