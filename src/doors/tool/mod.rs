//! The door for agents: Anthropic's memory tool. Models are trained on its strings, so they are
//! protocol, uneven as they are.

mod edit;
mod fields;
mod moves;
mod no_project;
mod personal;
mod protect;
mod refusal;
mod replaced;
mod request;
mod search;
mod secrets;
mod strays;
mod text;
mod tidy;
mod view;
mod wire;

use std::sync::Arc;

use memmount::Reply;

use crate::protocol::BriefOptions;
use crate::recall::Recall;
use crate::store::{Author, Awaited, Content, Done, Event, Store, Via, View};
use crate::workspace::{OnCreate, Secrets};
pub use protect::Protection;
use refusal::Refusal;
use request::{Command, EditKind, Fields};

const REJECTED: &str = "The user has rejected this text before, so your change is left out of the \
    brief until they accept it. Do not rely on it. Remove it, or ask the user.";

pub struct Tool {
    pub store: Arc<Store>,
    pub recall: Arc<Recall>,
    pub on_create: OnCreate,
    pub protection: Protection,
    pub secrets: Secrets,
}

/// A success: its text, and the content of the file that it is about.
fn answer(text: String, file: Option<Content>) -> Reply {
    let mut reply = Reply::default();
    reply.content = text;
    reply.sha256 = file.map(|content| content.id.to_string());
    reply
}

impl Tool {
    /// Answers one request line from the process named `peer`.
    pub fn respond(&self, line: &[u8], peer: &Author) -> Reply {
        let fields = match Fields::parse(line) {
            Ok(fields) => fields,
            Err(refusal) => {
                self.store.activity.log(Event::new(peer, "?", "", Some(refusal.kind)));
                return refusal.into();
            }
        };
        let named = |name| Author {
            worktree: peer.worktree.clone(),
            ..Author::new(crate::process::usual_name(name), Via::Tool)
        };
        let author = fields.agent().map_or_else(|| peer.clone(), named);
        let outcome = self.run(&fields, &author);
        // The store logs what was committed. `brief` and `similar` are a client's own questions, and not the model's.
        if !outcome
            .as_ref()
            .is_ok_and(|done| done.change.is_some() || matches!(fields.name(), "brief" | "similar"))
            && !self.is_about_personal(&fields)
        {
            let error = outcome.as_ref().err().map(|refusal| refusal.kind);
            self.store.activity.log(Event::new(&author, fields.name(), fields.subject(), error));
        }
        let mut reply = outcome.map_or_else(Reply::from, |done| done.value);
        reply.id = fields.id();
        reply
    }

    fn run(&self, fields: &Fields, author: &Author) -> Result<Done<Reply>, Refusal> {
        let mut command = fields.command()?;
        if let Some(outcome) = self.pass_on(fields, &command, author) {
            return outcome;
        }
        let only_personal = self.recall.personal.is_itself() && fields.is_only_personal();
        if only_personal && let Some(outcome) = self.answer_without_project(&mut command) {
            return outcome.map(|value| Done { value, change: None });
        } else if self.recall.personal.is_itself() {
            // So that a path means the same here as in a project.
            for target in command.targets() {
                target.path =
                    crate::workspace::personal::inward(&target.path).unwrap_or(target.path.clone());
            }
        }
        self.store.subscribers.refresh(match &command {
            Command::Edit(_) => Awaited::All,
            Command::View { target, .. } => Awaited::File(&target.path),
            _ => Awaited::Nothing,
        });
        command.find_stored(&*self.store.tree());
        let worktree = author.worktree.as_deref();
        let value = match command {
            Command::View { target, range } => {
                let personal =
                    target.path.is_root().then(|| self.recall.personal.items()).flatten();
                let mut reply = view::view(&self.store, &target, range, personal)?;
                if fields.wants_advice() {
                    let label = self.recall.labels(&[&target.path], worktree).remove(&target.path);
                    reply.advice = label.map(|label| format!("({})", label.text));
                }
                reply
            }
            Command::Search { words, within, limit } => {
                self.search(words, &within, limit, only_personal, worktree)?
            }
            Command::Brief { budget } => {
                answer(self.recall.brief(&BriefOptions::within(budget), worktree), None)
            }
            Command::Similar { target } => self.similar(&target, only_personal)?,
            Command::Tidy => tidy::reply(&self.recall.findings(worktree)?),
            Command::Pins => view::pins(&self.store.tree(), self.recall.personal.items()),
            Command::Edit(edit) => {
                let mut replaced = None;
                let mut done = self.store.transact(author, fields.name(), |txn| {
                    replaced = txn.memory(&edit.target.path).and_then(|entry| entry.file());
                    self.edit(txn, &edit, fields)
                })?;
                if fields.wants_advice() {
                    let (path, mut all) = (&edit.target.path, Vec::new());
                    if let (EditKind::Create { text }, Some(old), Some(change)) =
                        (&edit.kind, replaced, done.change)
                    {
                        all.push(replaced::advice(&self.store, path, change, old, text));
                    }
                    all.extend(done.value.advice.take());
                    all.extend(self.store.tree().is_repeat(path).then(|| REJECTED.to_owned()));
                    done.value.advice = Some(all.join("\n")).filter(|all| !all.is_empty());
                }
                // Also when nothing changed: the text may be another client's, and not synced yet.
                self.store.acknowledge()?;
                return Ok(done);
            }
        };
        Ok(Done { value, change: None })
    }
}
