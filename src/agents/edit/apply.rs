//! For each kind of need: whether a file has it, how to add it, and how to remove it.

use std::path::Path;

use serde_json::Value;

use super::file::SettingsFile;
use crate::agents::data::Data;
use crate::agents::need::{Keys, MARK, Need, lookup};
use crate::agents::site::NAME;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Present,
    Missing,
    /// The user has chosen something else, which stays.
    Customized,
}

pub fn presence(file: &SettingsFile, need: &Need) -> anyhow::Result<Presence> {
    let root = file.value()?;
    let found = lookup(&root, need.keys());
    let is_present = match need {
        Need::Default(_, data) if found.is_some_and(|it| *it != data.value()) => {
            return Ok(Presence::Customized);
        }
        Need::Entry(..) | Need::Default(..) => found.is_some(),
        Need::Item(_, text) | Need::Override(_, text) if found.is_some_and(|it| it == text) => true,
        Need::Override(..) | Need::Item(..) | Need::Hook(..) | Need::Member(..) => {
            find(&root, need).is_some()
        }
        Need::Renewal(_, older, _) => found.is_none_or(|it| *it != older.value()),
        Need::Line(line) => file.text.lines().last() == Some(line),
        Need::File(text) => {
            let is_outdated = file.text.contains(MARK)
                && !file.text.contains(text.lines().next().unwrap_or_default());
            file.exists && !is_outdated
        }
    };
    Ok(if is_present { Presence::Present } else { Presence::Missing })
}

/// Returns whether it changed anything.
pub fn add(file: &mut SettingsFile, need: &Need) -> anyhow::Result<bool> {
    if presence(file, need)? != Presence::Missing {
        return Ok(false);
    }
    match need {
        Need::Entry(at, data) | Need::Default(at, data) => file.insert(at, data)?,
        Need::Override(at, text) => match lookup(&file.value()?, at) {
            Some(_) => file.replace(at, text)?,
            None => file.insert(at, &text.as_str().into())?,
        },
        Need::Item(at, text) => file.push(at, &text.as_str().into())?,
        Need::Hook(at, data) | Need::Member(at, data) => file.push(at, data)?,
        Need::Renewal(at, _, data) => file.remove(at).and_then(|()| file.insert(at, data))?,
        Need::Line(line) => file.add_line(line),
        Need::File(text) => (file.exists, file.text) = (true, text.clone()),
    }
    Ok(true)
}

/// Returns whether it changed anything.
pub fn remove(file: &mut SettingsFile, need: &Need) -> anyhow::Result<bool> {
    let old = file.bytes();
    match need {
        Need::Line(line) => file.remove_line(line),
        Need::File(_) => file.exists &= !file.text.contains(MARK),
        _ => {
            while let Some(at) = find(&file.value()?, need) {
                let text = file.text.clone();
                file.remove(&at)?;
                anyhow::ensure!(file.text != text, "its `{}` has an unknown form", at.join("."));
            }
        }
    }
    Ok(file.bytes() != old)
}

/// Where the value is that `need` stands for.
fn find(root: &Value, need: &Need) -> Option<Keys> {
    let (at, found) = (need.keys(), lookup(root, need.keys())?);
    let below = match need {
        Need::Entry(..) => Some(Vec::new()),
        Need::Default(_, data) => (*found == data.value()).then(Vec::new),
        Need::Override(_, text) => (found == text).then(Vec::new),
        Need::Item(_, text) => {
            found.as_array()?.iter().rposition(|it| it == text).map(|it| vec![it.to_string()])
        }
        Need::Member(_, data) => found
            .as_array()?
            .iter()
            .position(|it| *it == data.value())
            .map(|it| vec![it.to_string()]),
        Need::Hook(_, hook) => find_hook(found, hook),
        Need::Line(_) | Need::File(_) | Need::Renewal(..) => None,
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
            None if *item == ours.value() || runs_hook(item["command"].as_str()?) => Vec::new(),
            None => return None,
        };
        Some([vec![index.to_string()], below].concat())
    })
}

/// Whether `command` is our hook. It may have another path, variables, `-C` or `|| true`, but
/// a longer script that calls the hook belongs to the user.
fn runs_hook(command: &str) -> bool {
    let words = shlex::split(command.trim_end_matches("|| true")).unwrap_or_default();
    let words = words.iter().map(String::as_str).skip_while(|it| *it == "env" || it.contains('='));
    match *Vec::from_iter(words) {
        [program, "hook"] | [program, "-C", _, "hook"] | [program, "hook", "-C", _] => {
            Path::new(program).file_name().is_some_and(|name| name == NAME)
        }
        _ => false,
    }
}
