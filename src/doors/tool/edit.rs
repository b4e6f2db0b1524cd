//! The commands that change memories, each inside one transaction.

use memmount::Reply;

use super::request::{Edit, EditKind, Fields, Target};
use super::text::{self, check_size, push_numbered, with_text};
use super::{Refusal, Tool, answer};
use crate::store::{Body, Content, Error, Txn, View};
use crate::workspace::OnCreate;

type Outcome = Result<Reply, Refusal>;

impl Tool {
    pub(super) fn edit(&self, txn: &mut Txn<'_>, edit: &Edit<'_>, fields: &Fields) -> Outcome {
        let target = &edit.target;
        let old = txn.get(&target.path).and_then(|entry| entry.file());
        if let Some(expected) = fields.guard()? {
            check_hash(old, target, expected)?;
        }
        self.protection.check(&target.path)?;
        let mut reply = match &edit.kind {
            EditKind::Create { text } => create(txn, target, text, self.on_create),
            EditKind::Replace { old, new } => replace(txn, target, old, new),
            EditKind::Insert { line, text } => insert(txn, target, *line, text),
            EditKind::Delete => delete(txn, target),
            EditKind::Rename { to } => rename(txn, target, to),
        }?;
        // What is in a folder that goes, and where things are moved to.
        txn.touched().try_for_each(|path| self.protection.check(path))?;
        reply.advice = self.secrets.check(txn, target, old, fields.wants_advice())?;
        Ok(reply)
    }
}

pub(super) fn check_hash(
    content: Option<Content>,
    target: &Target<'_>,
    expected: &str,
) -> Result<(), Refusal> {
    if content.is_some_and(|content| content.id.to_string().eq_ignore_ascii_case(expected)) {
        return Ok(());
    }
    let message =
        format!("Error: The content of {target} does not match `if_sha256`. View it and try again");
    Err(Refusal::new("changed meanwhile", message))
}

pub(super) fn taken(to: &Target<'_>) -> Refusal {
    Refusal::new("already exists", format!("Error: The destination {to} already exists"))
}

pub(super) fn missing(target: &Target<'_>, advice: &str) -> Refusal {
    Refusal::not_found(format!("Error: The path {target} does not exist{advice}"))
}

/// The file that `str_replace` or `insert` works on.
fn file(txn: &Txn<'_>, target: &Target<'_>, advice: &str) -> Result<Content, Refusal> {
    match txn.get(&target.path).map(|entry| entry.body) {
        Some(Body::File(content)) => Ok(content),
        Some(Body::Link(_)) => Err(Error::Symlink(target.path.clone()).into()),
        Some(Body::Folder) | None => Err(missing(target, advice)),
    }
}

fn save(txn: &mut Txn<'_>, target: &Target<'_>, text: &str, message: String) -> Outcome {
    check_size(target, text.len())?;
    Ok(answer(message, Some(txn.write(&target.path, text.as_bytes())?)))
}

fn create(txn: &mut Txn<'_>, target: &Target<'_>, text: &str, on_create: OnCreate) -> Outcome {
    match txn.get(&target.path) {
        Some(entry) if entry.is_folder() => {
            Err(Refusal::new("is a directory", format!("Error: The path {target} is a directory")))
        }
        Some(_) if on_create == OnCreate::Refuse => {
            Err(Refusal::new("already exists", format!("Error: File {target} already exists")))
        }
        _ => save(txn, target, text, format!("File created successfully at: {target}")),
    }
}

fn replace(txn: &mut Txn<'_>, target: &Target<'_>, old: &str, new: &str) -> Outcome {
    let content = file(txn, target, ". Please provide a valid path.")?;
    let (text, line) =
        with_text(target, content, |c| txn.read(c), |text| text::replace(target, text, old, new))?;
    let mut message = "The memory file has been edited. \
        Here is the snippet showing the change (with line numbers):"
        .to_owned();
    push_numbered(&mut message, &text, line.saturating_sub(2)..line + 3, usize::MAX);
    save(txn, target, &text, message)
}

fn insert(txn: &mut Txn<'_>, target: &Target<'_>, line: i64, addition: &str) -> Outcome {
    let content = file(txn, target, "")?;
    let text =
        with_text(target, content, |c| txn.read(c), |old| text::insert(old, line, addition))?;
    save(txn, target, &text, format!("The file {target} has been edited."))
}

/// Checks what `delete` and `rename` have in common.
pub(super) fn check_movable(
    tree: &impl View,
    target: &Target<'_>,
    verb: &str,
) -> Result<(), Refusal> {
    if target.path.is_root() {
        let message = format!("Error: Cannot {verb} the /memories directory itself");
        return Err(Refusal::new("bad path", message));
    }
    let affected = tree.walk(&target.path);
    if affected.is_empty() {
        return Err(missing(target, ""));
    } else if affected.iter().any(|(path, _)| path.is_in_repository()) {
        let message = format!(
            "Error: Cannot {verb} {target}, because it holds a .git directory. \
             Work on its files one by one"
        );
        return Err(Refusal::new("bad path", message));
    }
    Ok(())
}

fn delete(txn: &mut Txn<'_>, target: &Target<'_>) -> Outcome {
    check_movable(txn, target, "delete")?;
    txn.remove(&target.path)?;
    Ok(answer(format!("Successfully deleted {target}"), None))
}

fn rename(txn: &mut Txn<'_>, from: &Target<'_>, to: &Target<'_>) -> Outcome {
    check_movable(txn, from, "rename")?;
    txn.rename(&from.path, &to.path).map_err(|error| match error {
        Error::Exists(_) => taken(to),
        Error::IntoItself(_) => {
            Refusal::new(error.kind(), format!("Error: Cannot move {from} into itself"))
        }
        other => other.into(),
    })?;
    let content = txn.get(&to.path).and_then(|entry| entry.file());
    Ok(answer(format!("Successfully renamed {from} to {to}"), content))
}
