//! Which agent a process works for, by its ancestors and its environment.
//!
//! Of an ancestor it asks for no environment, since that one may be waiting for the mount.

use std::ffi::OsString;
use std::iter::successors;
use std::path::Path;

use crate::agents::KnownAgent;
use crate::os::{ProcessInfo, processes};

/// These run a script, and are named for what they are rather than for it.
const INTERPRETERS: [&str; 3] = ["node", "nodejs", "bun"];

/// These only run what they are told, so their child is their parent's doing.
const GO_BETWEENS: [&str; 9] =
    ["sh", "bash", "dash", "zsh", "fish", "ksh", "bwrap", "sudo", "timeout"];

/// Ids are reused, so a line of ancestors that changes while it is read could be a circle.
const MAX_ANCESTORS: usize = 100;

/// A process, as one of a line of ancestors.
pub struct Member {
    id: u32,
    parent: u32,
    pub name: String,
    agent: Option<&'static KnownAgent>,
}

impl Member {
    pub fn of(thread: u32) -> Option<Self> {
        let ProcessInfo { id, parent, mut name } = processes::info(thread)?;
        let line = processes::arguments(id);
        let mut line = line.iter().map(|word| word.to_string_lossy());
        let mut program = line.next().unwrap_or_default();
        let file = Path::new(&*program).file_name().unwrap_or_default();
        if let Some(interpreter) = INTERPRETERS.into_iter().find(|it| file == *it) {
            // Node 24 renames its first thread, and with it the process.
            if name.ends_with("MainThread") {
                name = interpreter.to_owned();
            }
            program = line.find(|word| !word.starts_with('-')).unwrap_or_default();
        }
        Some(Self {
            id,
            parent,
            agent: KnownAgent::at(&name).or_else(|| KnownAgent::at(&program)),
            name,
        })
    }

    /// Nearest first.
    fn ancestors(&self) -> impl Iterator<Item = Self> {
        successors(Self::of(self.parent), |child| Self::of(child.parent)).take(MAX_ANCESTORS)
    }

    /// The nearest agent that this process is, or was started by.
    ///
    /// An ancestor alone proves too little: a test suite or a terminal that an agent once started
    /// runs programs with an environment of their own. So the agent must have run this process
    /// itself, as it does a hook or a server, or its environment must have come down to here.
    pub fn agent(&self) -> Option<&'static KnownAgent> {
        self.agent.or_else(|| {
            let environment = Environment(processes::environment(self.id));
            let marked: Vec<_> =
                KnownAgent::all().filter(|agent| environment.get(agent.marker).is_some()).collect();
            let is_go_between = |it: &Self| it.agent.is_none() && GO_BETWEENS.contains(&&*it.name);
            let mut ancestors = self.ancestors().skip_while(is_go_between);
            match ancestors.next().and_then(|starter| starter.agent) {
                None if !marked.is_empty() => {
                    let above: Vec<_> = ancestors.filter_map(|it| it.agent).collect();
                    match above.iter().any(|agent| marked.contains(agent)) {
                        true => above.first().copied(),
                        false => innermost(&marked, &environment),
                    }
                }
                starter => starter,
            }
        })
    }
}

/// The process id of the nearest agent among the ancestors of this very process.
pub fn nearest_agent_id() -> Option<u32> {
    Some(Member::of(std::process::id())?.ancestors().find(|it| it.agent.is_some())?.id)
}

/// Empty if there is no such agent.
pub fn nearest_agent_arguments() -> Vec<String> {
    let words = nearest_agent_id().map(processes::arguments).unwrap_or_default();
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

/// For a process that has left its ancestors, and carries the markers of all agents around it.
/// An agent that tells its id is the innermost if the others are its ancestors, and else is not.
fn innermost(
    marked: &[&'static KnownAgent],
    environment: &Environment,
) -> Option<&'static KnownAgent> {
    let is_innermost = |agent: &'static KnownAgent| {
        let process = Member::of(environment.get(agent.id_variable?)?.parse().ok()?)?;
        let above: Vec<_> = process.ancestors().filter_map(|it| it.agent).collect();
        let inside_all = marked.iter().all(|other| *other == agent || above.contains(other));
        (process.agent == Some(agent)).then_some(inside_all)
    };
    marked.iter().copied().min_by_key(|agent| match is_innermost(agent) {
        Some(true) => 0,
        None => 1,
        Some(false) => 2,
    })
}

/// The variables that a process started with.
struct Environment(Vec<OsString>);

impl Environment {
    /// An empty variable counts as unset.
    fn get(&self, name: &str) -> Option<&str> {
        let mut entries = self.0.iter().filter_map(|entry| entry.to_str()?.split_once('='));
        entries.find(|(key, value)| *key == name && !value.is_empty()).map(|(_, value)| value)
    }
}
