//! Commands on the personal memories, which a project passes on to their own daemon. That one logs
//! them, so the project's log never holds a personal path.

use memmount::{Client, Reply, Request};

use super::edit::{check_hash, check_movable, missing, taken};
use super::request::{Command, Edit, EditKind, Fields, Target};
use super::{Protection, Refusal, Tool, answer};
use crate::protocol::Control;
use crate::recall::Visibility;
use crate::store::{Author, Done, MemPath, PERSONAL, View};
use crate::workspace::personal::{self, ONLY_PERSONAL, TIMEOUT, unavailable};
use crate::workspace::{Config, Workspace};

fn away(error: anyhow::Error) -> Refusal {
    Refusal::new("not available", format!("Error: {}", unavailable(&error)))
}

fn failed(error: anyhow::Error) -> Refusal {
    Refusal::new("not moved", format!("Error: {error:#}"))
}

impl Tool {
    /// Whether the request is about the personal memories, however badly it is put.
    pub(super) fn is_about_personal(&self, fields: &Fields) -> bool {
        fields.subject().contains(PERSONAL) && !self.recall.personal.is_itself()
    }

    /// None if the command is the project's alone.
    pub(super) fn pass_on(
        &self,
        fields: &Fields,
        command: &Command<'_>,
        author: &Author,
    ) -> Option<Result<Done<Reply>, Refusal>> {
        let (target, to) = match command {
            Command::Edit(Edit { target, kind: EditKind::Rename { to } }) => (target, Some(to)),
            Command::Edit(Edit { target, .. })
            | Command::View { target, .. }
            | Command::Similar { target }
            | Command::Search { within: target, .. } => (target, None),
            Command::Pins | Command::Tidy | Command::Brief { .. } => return None,
        };
        if !target.path.is_personal() && !to.is_some_and(|to| to.path.is_personal()) {
            return None;
        }
        let workspace = match self.recall.personal.visibility() {
            Visibility::Shown(workspace) => workspace,
            Visibility::Off if matches!(command, Command::Edit(_)) => {
                let message = format!(
                    "Error: {} is turned off in this project. Use another path",
                    personal::top()
                );
                return Some(Err(Refusal::new("turned off", message)));
            }
            _ => return None,
        };
        let reached = self
            .recall
            .personal
            .record_attempt(Control::of_personal(&workspace, TIMEOUT))
            .map_err(away);
        Some(reached.and_then(|mut other| match to {
            Some(to) if target.path.is_personal() != to.path.is_personal() => {
                let guard = fields.guard()?;
                self.move_across(&workspace, &mut other, author, guard, target, to)
            }
            _ => {
                let request = Request::from(fields.all()).with("agent", &*author.actor);
                let value =
                    forward(&workspace, &request.with(ONLY_PERSONAL, true)).map_err(away)?;
                Ok(Done { value, change: None })
            }
        }))
    }

    fn move_across(
        &self,
        workspace: &Workspace,
        other: &mut Control,
        author: &Author,
        guard: Option<&str>,
        from: &Target<'_>,
        to: &Target<'_>,
    ) -> Result<Done<Reply>, Refusal> {
        let theirs =
            Config::load(workspace).and_then(|it| Protection::new(&it.protect)).map_err(away)?;
        let protect = |path: &MemPath| match personal::inward(path) {
            Some(path) => theirs.check(&path),
            None => self.protection.check(path),
        };
        if from.path == personal::top() {
            return Err(Refusal::new(
                "bad path",
                format!("Error: Cannot rename the {from} directory itself"),
            ));
        }
        let (items, is_taken) = if from.path.is_personal() {
            (
                other.list(from.path.clone()).unwrap_or_default(),
                self.store.tree().get(&to.path).is_some(),
            )
        } else {
            check_movable(&*self.store.tree(), from, "rename")?;
            (
                self.store.accesses.list(&self.store.tree(), &from.path),
                other.list(to.path.clone()).is_ok(),
            )
        };
        let top = items.first().ok_or_else(|| missing(from, ""))?;
        let content = top.body.content();
        if let Some(expected) = guard {
            check_hash(content, from, expected)?;
        }
        if is_taken {
            return Err(taken(to));
        }
        for item in &items {
            protect(&item.path)?;
            protect(&item.path.moved(&from.path, &to.path)?)?;
        }
        let paths = (&from.path, &to.path);
        let change = match from.path.is_personal() {
            true => self.move_in(other, author, items, paths),
            false => self.move_out(other, author, paths),
        };
        let value = answer(format!("Successfully renamed {from} to {to}"), content);
        Ok(Done { value, change: change.map_err(failed)? })
    }
}

fn forward(workspace: &Workspace, request: &Request) -> anyhow::Result<Reply> {
    Ok(Client::connect(workspace.path(Config::load(workspace)?.socket))?.call(request)?)
}
