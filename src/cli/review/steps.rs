//! Asking about each memory that waits.

use std::fs;

use anyhow::{Context as _, bail};

use super::show;
use crate::cli::{Context, output};
use crate::os::{editor, files};
use crate::protocol::{Command, Control, Data, Pending, Verdict};
use crate::store::{Body, MemPath};
use crate::workspace::{Backend, Config, personal};

const CHOICES: &str = "[a]ccept, accept and [p]in, [r]eject, [e]dit, [s]kip or [q]uit?";
/// Those of the choices, and yes and no.
const KEYS: &str = "apresqyn";

pub fn ask_about_each(context: &Context, all: &[Pending]) -> anyhow::Result<()> {
    for (index, Pending { path, .. }) in all.iter().enumerate() {
        // As it is by now, and anew after an edit.
        while let Some(pending) =
            context.control()?.pending(path.clone())?.into_iter().find(|it| it.path == *path)
        {
            show(&mut context.control()?, &pending)?;
            context.control()?.note_shown(vec![pending.version()], false)?;
            let question = format!("({}/{}) {CHOICES}", index + 1, all.len());
            let verdict = match output::ask_for_key(&question, KEYS)? {
                Some('a' | 'y') => Verdict::Accept,
                Some('p') => Verdict::AcceptAndPin,
                Some('r' | 'n') => Verdict::Reject,
                Some('e') => {
                    edit(context, &pending)
                        .unwrap_or_else(|error| output::say(format_args!("{error:#}")));
                    continue;
                }
                Some('s') => break,
                _ => return Ok(()),
            };
            let command = Command::Judge(verdict, vec![pending.version()]);
            output::summary(context.control()?.run(command)?)?;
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
    let folder = match files::folder_in_ram() {
        Some(folder) => folder,
        None if may_reach_the_disk(context, control, path)? => tempfile::tempdir()?,
        None => bail!(
            "An editor would need a copy on the disk, which this store's texts never reach.\n\
             Edit it in VS Code, or pipe `memmount show` through a command into `memmount write`."
        ),
    };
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

/// Whether the store that has `path` keeps its own texts on disk in the clear.
fn may_reach_the_disk(
    context: &Context,
    control: &mut Control,
    path: &MemPath,
) -> anyhow::Result<bool> {
    let personal = personal::existing().filter(|_| path.is_personal());
    Ok(match Config::load(personal.as_ref().unwrap_or(&context.workspace))?.backend {
        Backend::Disk => true,
        Backend::Postgres => personal.is_none() && control.keys().is_err(),
        Backend::Memory | Backend::Encrypted => false,
    })
}
