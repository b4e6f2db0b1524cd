//! Asking about each memory that waits.

use std::fs;

use anyhow::Context as _;

use super::show;
use crate::cli::{Context, output};
use crate::os::editor;
use crate::protocol::{Command, Data};
use crate::store::{Body, Pending};

const CHOICES: &str = "[a]ccept, [r]eject, [e]dit, [s]kip or [q]uit?";

pub fn ask_about_each(context: &Context, all: &[Pending]) -> anyhow::Result<()> {
    for (index, Pending { path, .. }) in all.iter().enumerate() {
        // As it is by now, and anew after an edit.
        while let Some(pending) =
            context.control()?.pending(path.clone())?.into_iter().find(|it| it.path == *path)
        {
            show(&mut context.control()?, &pending)?;
            context.control()?.note_shown(std::slice::from_ref(&pending), false)?;
            let answer = output::ask(&format!("({}/{}) {CHOICES}", index + 1, all.len()))?;
            let command = match answer.as_deref() {
                Some("a" | "accept" | "y" | "yes") => {
                    Command::AcceptShown(path.clone(), pending.sides)
                }
                Some("r" | "reject" | "n" | "no") => Command::Reject(vec![path.clone()]),
                Some("e" | "edit") => {
                    edit(context, &pending)
                        .unwrap_or_else(|error| output::say(format_args!("{error:#}")));
                    continue;
                }
                Some("s" | "skip") => break,
                Some("q" | "quit") | None => return Ok(()),
                Some(_) => continue,
            };
            output::line(context.control()?.run(command)?)?;
            break;
        }
    }
    Ok(())
}

/// On a copy, so that it works without a mount. The copy is in RAM where the system has a place for that.
fn edit(context: &Context, pending: &Pending) -> anyhow::Result<()> {
    let (control, path) = (&mut context.control()?, &pending.path);
    let base = pending
        .sides
        .current
        .and_then(Body::content)
        .context("It was deleted. Reject that to get it back.")?;
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
    let copy = folder.path().join(path.name());
    fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    fs::write(&copy, control.read(path, base, usize::MAX)?)?;
    editor::edit(&copy)?;
    let save =
        Command::Save { path: path.clone(), base: Some(base), data: Data::held(fs::read(&copy)?) };
    context
        .control()
        .and_then(|mut control| control.run(save))
        .map(drop)
        .with_context(|| format!("Your text is in {}", folder.keep().display()))
}
