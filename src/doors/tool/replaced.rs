//! What a model is told when its `create` has replaced a memory, whose reply does not say so.

use std::collections::HashSet;

use crate::store::{Action, ChangeNo, Content, MemPath, Store};
use crate::text::{self, credential};

/// More would crowd the model's context.
const MAX_QUOTED: usize = 2000;
/// How far back its writers are looked for.
const MAX_CHANGES: usize = 20;

/// The change `change` has put `new` in the place of `old`.
pub fn advice(store: &Store, path: &MemPath, change: ChangeNo, old: Content, new: &str) -> String {
    let start = format!("This replaced a memory{}.", writers(store, path, change));
    let old = store.contents.read(old).unwrap_or_default();
    let (old, kept) = (
        String::from_utf8_lossy(text::strip_mark(&old)),
        HashSet::<&str>::from_iter(new.lines().map(str::trim)),
    );
    let mut lost = old.lines().map(str::trim).collect::<Vec<_>>();
    lost.retain(|line| !line.is_empty() && !kept.contains(line));
    if lost.is_empty() {
        return format!("{start} All of its lines are still there.");
    }
    let start = format!(
        "{start} It had {} that yours lacks. Put back what still holds.",
        text::count(lost.len(), "line")
    );
    if text::is_binary(old.as_bytes()) || credential::is_in(&old) {
        return start;
    }
    let mut quoted =
        String::from_iter(lost.iter().map(|line| format!("\n| {}", text::one_line(line))));
    if quoted.len() > MAX_QUOTED {
        quoted.replace_range(quoted.floor_char_boundary(MAX_QUOTED).., "…");
    }
    start + &quoted
}

/// Such as ` by codex, me`, the latest first.
fn writers(store: &Store, path: &MemPath, before: ChangeNo) -> String {
    let changes = store.history().and_then(|it| it.changes(path, MAX_CHANGES)).unwrap_or_default();
    let mut names = Vec::new();
    for change in changes.iter().filter(|change| change.change < before) {
        let name = text::one_line(&text::who(&change.actor, change.host.as_deref())).into_owned();
        if matches!(change.action, Action::Create | Action::Edit) && !names.contains(&name) {
            names.push(name);
        }
        if change.action == Action::Create {
            break;
        }
    }
    if names.is_empty() { String::new() } else { format!(" by {}", text::some(names)) }
}
