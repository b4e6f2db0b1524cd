//! The files and commands that a memory says it applies to. Pure.

use fast_glob::glob_match;
use serde::{Deserialize, Serialize};

use super::front_matter::FrontMatter;
use crate::text::shell::Words;

/// Each is tried on every tool call of an agent.
const MAX_PATTERNS: usize = 100;
const MAX_PATTERN_BYTES: usize = 300;
/// Matching tries each combination of the alternatives in braces.
const MAX_ALTERNATIVES: usize = 20;

/// The order of the fields is part of the store's format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scope {
    paths: Vec<String>,
    excluded_paths: Vec<String>,
    commands: Vec<Words>,
}

impl Scope {
    pub fn of(front: &FrontMatter) -> Self {
        let (excluded, paths): (Vec<_>, _) =
            usable(front.paths()).partition(|pattern| pattern.starts_with('!'));
        // Claude Code's permissions write a command as `git push:*`.
        let words = |it: &str| shlex::split(it.trim_end_matches(":*").trim_end_matches(" *"));
        Self {
            paths: paths.into_iter().map(from_top).collect(),
            excluded_paths: excluded
                .iter()
                .map(|it| from_top(it.trim_start_matches('!')))
                .collect(),
            commands: usable(front.commands()).filter_map(words).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.commands.is_empty()
    }

    /// `file` is relative to the project. A pattern for a folder covers all in it.
    pub fn has_file(&self, file: &str) -> bool {
        let covers = |pattern: &String| {
            let ends = file.match_indices('/').map(|(at, _)| at).chain([file.len()]);
            ends.map(|end| &file[..end]).any(|path| path == pattern || glob_match(pattern, path))
        };
        self.paths.iter().any(covers) && !self.excluded_paths.iter().any(covers)
    }

    pub fn has_command(&self, command: &[String]) -> bool {
        self.commands.iter().any(|pattern| is_instance(command, pattern))
    }
}

fn usable(patterns: Vec<&str>) -> impl Iterator<Item = &str> {
    let is_small =
        |it: &&str| it.len() <= MAX_PATTERN_BYTES && it.matches(',').count() <= MAX_ALTERNATIVES;
    patterns.into_iter().filter(is_small).take(MAX_PATTERNS)
}

/// As in `.gitignore`, a pattern without a folder matches in every folder.
fn from_top(pattern: &str) -> String {
    let pattern = pattern.trim_end_matches('/');
    match pattern.strip_prefix("./").or(pattern.strip_prefix('/')) {
        Some(anchored) => anchored.to_owned(),
        None if pattern.contains('/') => pattern.to_owned(),
        None => format!("**/{pattern}"),
    }
}

/// The same program, whose first operands are the pattern's, with its options anywhere.
fn is_instance(command: &[String], pattern: &[String]) -> bool {
    let ([program, arguments @ ..], [wanted_program, wanted @ ..]) = (command, pattern) else {
        return false;
    };
    if program.rsplit('/').next() != wanted_program.rsplit('/').next() {
        return false;
    }
    let (options, operands): (Vec<_>, Vec<_>) = wanted.iter().partition(|it| it.starts_with('-'));
    let (mut left, mut follows_option) = (&operands[..], false);
    for argument in arguments {
        let [next, rest @ ..] = left else { break };
        let is_option = argument.starts_with(['-', '+']);
        if argument == *next || (!is_option && glob_match(next, argument)) {
            left = rest;
        } else if !is_option && !follows_option {
            return false;
        }
        // The next word may be its value, as in `git -C app push`.
        follows_option =
            argument.starts_with('-') && !argument.starts_with("--no-") && !argument.contains('=');
    }
    left.is_empty() && options.iter().all(|option| has_option(arguments, option))
}

/// `-rf` is also in `-fr` and in `-r -f`.
fn has_option(arguments: &[String], option: &str) -> bool {
    fn letters(word: &str) -> Option<&str> {
        word.strip_prefix('-').filter(|it| !it.starts_with('-'))
    }
    let is_given =
        |letter| arguments.iter().filter_map(|it| letters(it)).any(|it| it.contains(letter));
    arguments.iter().any(|it| it == option || it.split('=').next() == Some(option))
        || letters(option).is_some_and(|wanted| wanted.chars().all(is_given))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(yaml: &str) -> Scope {
        Scope::of(&FrontMatter::split(&format!("---\n{yaml}\n---\n")).0)
    }

    #[test]
    fn a_path_pattern_covers_folders_and_knows_exceptions() {
        let scope = scope("paths: ['*.sql', ./api/, 'app/[id]/page.tsx', 'web/*.ts', '!old/**']");
        for file in ["a.sql", "db/x/a.sql", "api/v1/a.rs", "app/[id]/page.tsx", "web/a.ts"] {
            assert!(scope.has_file(file), "{file}");
        }
        for file in ["a.sqlite", "old/a.sql", "src/api/a.rs", "apis/a.rs", "web/sub/a.ts"] {
            assert!(!scope.has_file(file), "{file}");
        }
    }

    #[test]
    fn a_command_matches_whatever_its_options() {
        let scope = scope("commands: ['git push:*', rm -rf, npm publish --tag, ./deploy.sh prod*]");
        let has = |line| scope.has_command(&shlex::split(line).unwrap());
        for line in [
            "/usr/bin/git push origin main",
            "git -C app --no-pager push",
            "rm -f x -r",
            "npm publish . --tag=next",
            "scripts/deploy.sh production",
        ] {
            assert!(has(line), "{line}");
        }
        for line in [
            "git --no-pager stash push",
            "git commit -m push",
            "git pushy",
            "rm -r x",
            "npm publish",
        ] {
            assert!(!has(line), "{line}");
        }
    }
}
