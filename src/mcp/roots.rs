//! Serving the folder that the client has open, for a client that starts the server elsewhere.
//! It tells that only after the handshake, so the store is chosen then.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::anyhow;
use memmount::{Client, Reply, Request};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{Daemon, stdio};
use crate::text::strip_mark;
use crate::workspace::personal;

const REQUEST_ID: &str = "memmount-roots";

/// `open` gets the first of the client's folders, if it has any.
pub fn serve<D: Daemon>(
    open: impl FnOnce(Option<PathBuf>) -> anyhow::Result<D> + Send + 'static,
) -> anyhow::Result<()> {
    let chosen = Arc::new(OnceLock::new());
    let deferred = DeferredDaemon(chosen.clone());
    let lines = RootsExchange {
        lines: stdio::lines(),
        choose: Some(move |folder| _ = chosen.set(open(folder))),
        has_roots: false,
        is_asked: false,
        held: VecDeque::new(),
    };
    super::serve_on(stdio::Stdio::open(lines), deferred)
}

/// The client's lines, without its answer. What needs the store waits for that.
struct RootsExchange<L, F> {
    lines: L,
    /// `None` once the store is chosen.
    choose: Option<F>,
    has_roots: bool,
    is_asked: bool,
    held: VecDeque<Vec<u8>>,
}

impl<L: Iterator<Item = Vec<u8>>, F: FnOnce(Option<PathBuf>)> Iterator for RootsExchange<L, F> {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        while self.choose.is_some() {
            let Some(line) = self.lines.next() else {
                self.choose.take()?(None);
                break;
            };
            let message: Value = serde_json::from_slice(strip_mark(&line)).unwrap_or_default();
            match message["method"].as_str() {
                None if message["id"] == REQUEST_ID => {
                    self.choose.take()?(first_folder(&message["result"]))
                }
                Some("tools/call" | "prompts/get") => {
                    self.held.push_back(line);
                    if !self.is_asked {
                        self.choose.take()?(None);
                    }
                }
                Some("initialize") => {
                    self.has_roots = message["params"]["capabilities"]["roots"].is_object();
                    return Some(line);
                }
                Some("notifications/initialized") if self.has_roots => {
                    let request =
                        json!({"jsonrpc": "2.0", "id": REQUEST_ID, "method": "roots/list"});
                    self.is_asked = stdio::write_line(&request).is_ok();
                    return Some(line);
                }
                _ => return Some(line),
            }
        }
        self.held.pop_front().or_else(|| self.lines.next())
    }
}

/// A remote window may name its folders by the host, which is this one.
fn first_folder(answer: &Value) -> Option<PathBuf> {
    let folder = |root: &Value| {
        let (scheme, rest) = root["uri"].as_str()?.split_once("://")?;
        let path = percent_decode_str(&rest[rest.find('/')?..]).collect();
        matches!(scheme, "file" | "vscode-remote").then(|| PathBuf::from(OsString::from_vec(path)))
    };
    answer["roots"].as_array()?.iter().filter_map(folder).find(|it| it.is_dir())
}

/// Until the store is chosen, it looks like a project's that is not running.
struct DeferredDaemon<D>(Arc<OnceLock<anyhow::Result<D>>>);

impl<D> DeferredDaemon<D> {
    fn chosen(&self) -> Option<&D> {
        self.0.get()?.as_ref().ok()
    }

    fn once_chosen(&self) -> anyhow::Result<&D> {
        self.0.wait().as_ref().map_err(|error| anyhow!("{error:#}"))
    }
}

impl<D: Daemon> Daemon for DeferredDaemon<D> {
    fn connect(&self) -> Option<Client> {
        self.chosen()?.connect()
    }

    fn shows_personal(&self) -> bool {
        self.chosen().map_or_else(|| personal::existing().is_some(), D::shows_personal)
    }

    fn has_project(&self) -> bool {
        self.chosen().is_none_or(D::has_project)
    }

    fn has_handoff(&self) -> bool {
        self.chosen().is_some_and(D::has_handoff)
    }

    fn handoff(&self, id: Option<String>) -> anyhow::Result<String> {
        self.once_chosen()?.handoff(id)
    }

    fn upgrade(&self) {
        if let Some(daemon) = self.chosen() {
            daemon.upgrade();
        }
    }

    fn answer_without_store(&self, request: &Request) -> Option<Reply> {
        self.chosen()?.answer_without_store(request)
    }

    fn start(&self) -> anyhow::Result<Client> {
        self.once_chosen()?.start()
    }
}
