//! The terminal UI, a client of the control socket. One thread draws, and sleeps until a message
//! comes from the keyboard or the daemon.

mod app;
mod draw;
mod inbox;
mod input;
mod keys;
mod link;
mod mode;
mod operations;
mod page;
mod screen;
mod summaries;
mod tree;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::thread;

use ratatui::crossterm::event;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::protocol::{Match, Pending, Status};
use crate::store::{Change, Event, MemPath};
use crate::workspace::CONTROL_SOCKET;
use app::App;
use input::Effect;
use mode::Mode;
use screen::Screen;

enum Message {
    Input(event::Event),
    Quit,
    Connected(Vec<Event>),
    NewEvents(Vec<Event>),
    Disconnected,
    /// With why the personal memories are missing, if they are.
    Listed(Box<Status>, tree::Listing, Option<String>),
    Read(page::Subject, page::Lines),
    History(MemPath, Vec<Change>),
    Summaries(summaries::Summaries),
    Found(String, Vec<Match>),
    Pending(Vec<Pending>),
    Proposed(Pending, page::Lines),
    Failed(anyhow::Error),
}

/// Reads one event for each `()` that it is sent, so that it takes no keys from an editor.
fn listen(messages: Sender<Message>) -> Sender<()> {
    let (more, turns) = mpsc::channel();
    let next = move |()| messages.send(event::read().map_or(Message::Quit, Message::Input)).is_ok();
    thread::spawn(move || std::iter::once(()).chain(turns).all(next));
    more
}

fn quit_on_signals(messages: Sender<Message>, editing: Arc<AtomicBool>) -> std::io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    // Ctrl-C in an editor is meant for the editor.
    let ours = move |signal: &i32| !editing.load(SeqCst) || matches!(*signal, SIGHUP | SIGTERM);
    thread::spawn(move || {
        signals.forever().find(ours).map(|_| messages.send(Message::Quit).is_ok())
    });
    Ok(())
}

/// Runs until the user quits. `socket` is the control socket.
pub fn run(socket: &Path, status: Status) -> anyhow::Result<()> {
    let ((sender, messages), editing) = (mpsc::channel(), Arc::<AtomicBool>::default());
    quit_on_signals(sender.clone(), editing.clone())?;
    if let Some(root) = &status.personal {
        link::follow_personal(root.join(CONTROL_SOCKET), sender.clone());
    }
    let (mut app, mut view) = (App::new(socket, status, &sender), draw::View::new());
    let mut screen = Screen::take()?;
    link::follow(socket.to_owned(), sender.clone());
    let more_input = listen(sender);
    loop {
        screen.0.draw(|frame| view.draw(frame, &app))?;
        for message in [messages.recv()?].into_iter().chain(messages.try_iter().take(100)) {
            let effect = match message {
                Message::Quit => return Ok(()),
                Message::Input(event::Event::Key(key)) => app.key(key),
                Message::Input(event::Event::Mouse(mouse)) => {
                    app.mouse(mouse, &view.areas);
                    None
                }
                Message::Input(_) => None,
                news => {
                    app.receive(news);
                    continue;
                }
            };
            match effect {
                Some(Effect::Quit) => return Ok(()),
                Some(Effect::Repaint) => screen.0.clear()?,
                Some(Effect::Edit(path)) => {
                    drop(screen);
                    editing.store(true, SeqCst);
                    let edited = crate::os::editor::edit(&path);
                    screen = Screen::take()?;
                    editing.store(false, SeqCst);
                    app.mode = edited
                        .map_or_else(|error| Mode::Error(format!("{error:#}")), |()| Mode::Browse);
                    app.refresh();
                }
                None => {}
            }
            _ = more_input.send(());
        }
    }
}
