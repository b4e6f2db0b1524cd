//! A repository that tracks its mirror, and clones of it.

use std::ops::Deref;
use std::time::{Duration, Instant};

use super::*;

/// The memories of a new project, as [`Project::expect`] reads them.
pub const START: &str = "a.md=a1 m.md=1,2,3 z.md=z1";

/// What the daemon sees of a git command. The outcome must not depend on it.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// It has a round after each.
    Watched,
    /// It is stopped, until the next command of memmount starts it.
    Stopped,
}

/// Runs each named `fn(&Project)` at both paces.
macro_rules! at_every_pace {
    ($($scenario:ident),+ $(,)?) => {
        $(mod $scenario {
            use $crate::mirror::project::{Pace, Project};
            #[test]
            fn watched() {
                super::$scenario(&Project::new(Pace::Watched));
            }
            #[test]
            fn stopped() {
                super::$scenario(&Project::new(Pace::Stopped));
            }
        })+
    };
}
pub(super) use at_every_pace;

pub struct Project(Workspace, Pace);

impl Deref for Project {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.0
    }
}

impl Project {
    pub fn new(pace: Pace) -> Self {
        let project = Self(Workspace::new(Backend::Disk), pace);
        project.sh("git init -q; echo memories > .gitignore; echo 1 > code");
        project.start(&["serve", "--mirror", "AGENTS.md"]).ok();
        for (name, text) in [("a.md", "a1\n"), ("m.md", "1\n2\n3\n"), ("z.md", "z1\n")] {
            project.put(name, text);
        }
        project.commit();
        project
    }

    /// A fresh clone, with a store of its own.
    pub fn teammate(&self) -> Self {
        let mate = Self(Workspace::new(Backend::Disk), self.1);
        mate.sh(&format!("git clone -q {} .", self.root.display()));
        mate.start(&["serve", "--mirror", "AGENTS.md"]).ok();
        mate
    }

    #[track_caller]
    pub fn git(&self, command: &str) {
        self.script(&format!("git {command}"));
    }

    /// Runs shell commands at this project's pace.
    #[track_caller]
    pub fn script(&self, script: &str) {
        if self.1 == Pace::Stopped && self.status()["running"] == true {
            self.unmount();
        }
        self.sh(script);
        if self.1 == Pace::Watched {
            self.wait_out_a_round();
        }
    }

    /// There is no event for "has looked and done nothing". A round begins well within the first
    /// span, and on a busy machine it may end long after.
    fn wait_out_a_round(&self) {
        const QUIET: Duration = Duration::from_millis(100);
        std::thread::sleep(QUIET * 2);
        let (daemons, mut last_work) = (self.daemons(), Instant::now());
        wait_until("the daemon rests", || {
            if daemons.iter().any(|pid| is_at_work(*pid)) {
                last_work = Instant::now();
            }
            last_work.elapsed() > QUIET
        });
    }

    #[track_caller]
    pub fn pull(&self, from: &Self, options: &str) {
        self.git(&format!("pull -q --no-edit {} main {options}", from.root.display()));
    }

    #[track_caller]
    pub fn commit(&self) {
        self.synced();
        self.git("add -A; git commit -qm change");
    }

    #[track_caller]
    pub fn call(&self, request: Value) {
        self.run(&["call", &request.to_string()]).ok();
    }

    #[track_caller]
    pub fn put(&self, name: &str, text: &str) {
        self.call(create(&format!("/memories/{name}"), text));
    }

    #[track_caller]
    pub fn delete(&self, name: &str) {
        self.call(delete(&format!("/memories/{name}")));
    }

    /// The number of the newest change, once the daemon has seen all that git did.
    pub fn change(&self) -> String {
        self.run(&["ls"]).ok();
        self.unmount();
        self.head()
    }

    pub fn is_clean(&self) -> bool {
        self.run(&["ls"]).ok();
        self.sh("git status --porcelain").is_empty()
    }

    /// Waits for exactly these memories, such as `a.md=line,line b.md=line`.
    #[track_caller]
    pub fn expect(&self, expected: &str) {
        self.change();
        let script = "cd memories; for name in $(find * -type f -o -empty | sort); do \
                      echo $name=$(paste -sd, $name); done | xargs";
        assert_eq!(self.sh(&format!("shopt -s nullglob; {script}")).trim(), expected);
    }
}
