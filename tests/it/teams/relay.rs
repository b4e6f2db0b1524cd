//! A TCP relay in front of the server, for the faults of a network.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Relay {
    pub url: String,
    state: Arc<State>,
}

/// What is lost as a connection is cut, once its client has sent the word that is waited for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    Request,
    Reply,
    /// And no new connection gets through.
    ReplyForGood,
}

#[derive(Default)]
struct State {
    closed: AtomicBool,
    deaf: AtomicBool,
    frozen: AtomicBool,
    requests: AtomicUsize,
    plan: Mutex<Option<(String, Cut)>>,
    streams: Mutex<Vec<TcpStream>>,
}

impl Relay {
    pub fn new(url: &str) -> Self {
        let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = url.replace(&server, &listener.local_addr().unwrap().to_string());
        let state = Arc::<State>::default();
        let shared = state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !shared.closed.load(SeqCst)) {
                _ = shared.clone().carry(client, &server);
            }
        });
        Self { url, state }
    }

    pub fn set_open(&self, open: bool) {
        self.state.set_open(open);
    }

    pub fn cut(&self, word: &str, cut: Cut) {
        *self.state.plan.lock().unwrap() = Some((word.to_owned(), cut));
    }

    pub fn has_cut(&self) -> bool {
        self.state.plan.lock().unwrap().is_none()
    }

    /// How often a client has sent something, as each does first on a new connection.
    pub fn requests(&self) -> usize {
        self.state.requests.load(SeqCst)
    }

    /// How many connections were made since the last were cut.
    pub fn connections(&self) -> usize {
        self.state.streams.lock().unwrap().len()
    }

    /// From now on, requests are lost, and the connections stay.
    pub fn freeze(&self) {
        self.state.frozen.store(true, SeqCst);
    }

    /// From now on, notifications are lost.
    pub fn deafen(&self) {
        self.state.deaf.store(true, SeqCst);
    }
}

impl State {
    fn set_open(&self, open: bool) {
        self.closed.store(!open, SeqCst);
        for stream in self.streams.lock().unwrap().drain(..) {
            _ = stream.shutdown(Shutdown::Both);
        }
    }

    fn carry(self: Arc<Self>, client: TcpStream, server: &str) -> io::Result<()> {
        let server = TcpStream::connect(server)?;
        self.streams.lock().unwrap().push(client.try_clone()?);
        let cut = Arc::new(Mutex::new(None));
        let (state, planned) = (self.clone(), cut.clone());
        pump(client.try_clone()?, server.try_clone()?, move |bytes| {
            state.requests.fetch_add(1, SeqCst);
            if state.frozen.load(SeqCst) {
                return Some(false);
            }
            let sent = String::from_utf8_lossy(bytes);
            let plan = state.plan.lock().unwrap().take_if(|(word, _)| sent.contains(&*word));
            *planned.lock().unwrap() = plan.map(|(_, cut)| cut);
            (*planned.lock().unwrap() != Some(Cut::Request)).then_some(true)
        });
        pump(server, client, move |bytes| match *cut.lock().unwrap() {
            Some(Cut::ReplyForGood) => {
                self.set_open(false);
                None
            }
            Some(_) => None,
            None => Some(!(self.deaf.load(SeqCst) && bytes[0] == b'A')),
        });
        Ok(())
    }
}

/// `pass` says whether some bytes go on, or with `None` that the connection ends.
fn pump(
    mut from: TcpStream,
    mut to: TcpStream,
    pass: impl Fn(&[u8]) -> Option<bool> + Send + 'static,
) {
    thread::spawn(move || {
        let mut buffer = [0; 1 << 16];
        _ = to.set_nodelay(true);
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && let Some(passes) = pass(&buffer[..count])
            && (!passes || to.write_all(&buffer[..count]).is_ok())
        {}
        _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    });
}
