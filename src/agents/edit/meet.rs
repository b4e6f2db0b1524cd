//! For each kind of need: whether a file meets it, how to meet it, and how to take that back.

use std::path::Path;

use serde_json::Value;

use super::draft::Draft;
use crate::agents::data::Data;
use crate::agents::need::{Keys, MARK, Need, lookup};
use crate::agents::site::NAME;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Met,
    Missing,
    /// The user has chosen something else, which stays.
    Otherwise,
}

pub fn state(draft: &Draft, need: &Need) -> anyhow::Result<State> {
    let root = draft.value()?;
    let found = lookup(&root, need.keys());
    let is_met = match need {
        Need::Default(_, data) if found.is_some_and(|it| *it != data.value()) => {
            return Ok(State::Otherwise);
        }
        Need::Entry(..) | Need::Default(..) => found.is_some(),
        Need::Item(_, text) | Need::Override(_, text) if found.is_some_and(|it| it == text) => true,
        Need::Override(..) | Need::Item(..) | Need::Hook(..) => find(&root, need).is_some(),
        Need::Line(line) => draft.text.lines().last() == Some(line),
        Need::File(_) => draft.exists,
    };
    Ok(if is_met { State::Met } else { State::Missing })
}

/// Returns whether it changed anything.
pub fn add(draft: &mut Draft, need: &Need) -> anyhow::Result<bool> {
    if state(draft, need)? != State::Missing {
        return Ok(false);
    }
    match need {
        Need::Entry(at, data) | Need::Default(at, data) => draft.put(at, data)?,
        Need::Override(at, text) => match lookup(&draft.value()?, at) {
            Some(_) => draft.replace(at, text)?,
            None => draft.put(at, &text.as_str().into())?,
        },
        Need::Item(at, text) => draft.push(at, &text.as_str().into())?,
        Need::Hook(at, data) => draft.push(at, data)?,
        Need::Line(line) => draft.add_line(line),
        Need::File(text) => (draft.exists, draft.text) = (true, text.clone()),
    }
    Ok(true)
}

/// Returns whether it changed anything.
pub fn remove(draft: &mut Draft, need: &Need) -> anyhow::Result<bool> {
    let old = draft.new_text();
    match need {
        Need::Line(line) => draft.find_line(line).into_iter().for_each(|at| draft.remove_line(at)),
        Need::File(_) => draft.exists &= !draft.text.contains(MARK),
        _ => {
            while let Some(at) = find(&draft.value()?, need) {
                let text = draft.text.clone();
                draft.remove(&at)?;
                anyhow::ensure!(draft.text != text, "its `{}` has an unknown form", at.join("."));
            }
        }
    }
    Ok(draft.new_text() != old)
}

/// The value that is ours.
fn find(root: &Value, need: &Need) -> Option<Keys> {
    let (at, found) = (need.keys(), lookup(root, need.keys())?);
    let below = match need {
        Need::Entry(..) => Some(Vec::new()),
        Need::Default(_, data) => (*found == data.value()).then(Vec::new),
        Need::Override(_, text) => (found == text).then(Vec::new),
        Need::Item(_, text) => {
            found.as_array()?.iter().rposition(|it| it == text).map(|it| vec![it.to_string()])
        }
        Need::Hook(_, hook) => find_hook(found, hook),
        Need::Line(_) | Need::File(_) => None,
    };
    Some([at, &below?].concat())
}

/// A handler that runs our hook, or its group if it is alone in that.
fn find_hook(list: &Value, ours: &Data) -> Option<Keys> {
    list.as_array()?.iter().enumerate().find_map(|(index, item)| {
        let inner = find_hook(&item["hooks"], ours);
        let below = match inner {
            Some(inner) if item["hooks"].get(1).is_some() => [vec!["hooks".into()], inner].concat(),
            Some(_) => Vec::new(),
            None => {
                (*item == ours.value() || runs_hook(item["command"].as_str()?)).then(Vec::new)?
            }
        };
        Some([vec![index.to_string()], below].concat())
    })
}

/// Also with another path, variables before it or `-C`, but not as one step of a longer script.
fn runs_hook(command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    let words = words.iter().map(String::as_str).skip_while(|it| *it == "env" || it.contains('='));
    match *Vec::from_iter(words) {
        [program, "hook"] | [program, "-C", _, "hook"] | [program, "hook", "-C", _] => {
            Path::new(program).file_name().is_some_and(|name| name == NAME)
        }
        _ => false,
    }
}
