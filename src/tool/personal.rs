//! Commands on the personal memories, which a project passes on to their own daemon. That one logs
//! them, so the project's log never holds a personal path.

use memmount::{Client, Reply, Request};

use super::edit::{check_hash, check_movable, missing, taken};
use super::request::{Command, Edit, EditKind, Fields, Target};
use super::{Protection, Refusal, Tool, answer};
use crate::control::Control;
use crate::daemon::Config;
use crate::daemon::workspace::Workspace;
use crate::joint::Sight;
use crate::personal::{self, NAME, PATIENCE, unavailable};
use crate::store::{Author, Done, MemPath, View};

fn is_personal(target: &Target<'_>) -> bool {
    personal::inward(&target.path).is_some()
}

fn away(error: anyhow::Error) -> Refusal {
    Refusal::new("not available", format!("Error: {}", unavailable(&error)))
}

fn failed(error: anyhow::Error) -> Refusal {
    Refusal::new("not moved", format!("Error: {error:#}"))
}

impl Tool {
    /// Whether the request is about the personal memories, however badly it is put.
    pub(super) fn is_private(&self, fields: &Fields) -> bool {
        fields.subject().contains(NAME)
            && matches!(self.joint.sight(), Sight::Shown(_) | Sight::Off)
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
        let workspace = match (is_personal(target) || to.is_some_and(is_personal))
            .then(|| self.joint.sight())?
        {
            Sight::Shown(workspace) => workspace,
            // A folder of that name would take what is meant for the user alone.
            Sight::Off if matches!(command, Command::Edit(_)) => {
                let message = format!(
                    "Error: {} is turned off in this project. Use another path",
                    personal::top()
                );
                return Some(Err(Refusal::new("turned off", message)));
            }
            _ => return None,
        };
        let reached = self.joint.noted(Control::of_personal(&workspace, PATIENCE)).map_err(away);
        Some(reached.and_then(|mut other| match (command, to) {
            (Command::Search { words, within, limit }, _) => {
                let value = self.search_personal(&mut other, words, within, *limit)?;
                Ok(Done { value, change: None })
            }
            (_, Some(to)) if is_personal(target) != is_personal(to) => {
                let guard = fields.guard()?;
                self.move_across(&workspace, &mut other, author, guard, target, to)
            }
            _ => {
                let request = Request::from(fields.all()).with("agent", &*author.actor);
                let mut value = forward(&workspace, &request).map_err(away)?;
                // Only `similar` gets here with hits, and names what the request did not.
                for hit in value.hits.iter_mut().flatten() {
                    hit.path = personal::outward_text(&hit.path);
                    value.content = personal::outward_text(&value.content);
                }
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
        let (items, is_taken) = if is_personal(from) {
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
        guard.map(|expected| check_hash(content, from, expected)).transpose()?;
        if is_taken {
            return Err(taken(to));
        }
        for item in &items {
            protect(&item.path)?;
            protect(&item.path.moved(&from.path, &to.path)?)?;
        }
        let paths = (&from.path, &to.path);
        let change = match is_personal(from) {
            true => self.joint.move_in(other, author, items, paths),
            false => self.joint.move_out(other, author, paths),
        };
        let value = answer(format!("Successfully renamed {from} to {to}"), content);
        Ok(Done { value, change: change.map_err(failed)? })
    }
}

fn forward(workspace: &Workspace, request: &Request) -> anyhow::Result<Reply> {
    Ok(Client::connect(workspace.path(Config::load(workspace)?.socket))?.call(request)?)
}
