//! The paths that a note names, and how sure it is that each means a file of the project. Pure.

use crate::text::{BYTE_ORDER_MARK, fenced_lines};

/// A line with one of these tells of a file that is gone, and is right about that. `@` is the path.
const PAST: &str = "was removed|were removed|been removed|was deleted|were deleted|been deleted|\
    was moved|been moved|was replaced|been replaced|renamed|is gone|formerly|previously|no longer|\
    used to be|used to live|not exist|t exist|removed @|deleted @|moved @|replaced @|dropped @|\
    moved from @|the old @|@ moved";
/// A line with one of these may name a file that was never there.
const SUPPOSED: &str = "e.g|example|for instance|such as|like|say|suppose|imagine|if|would|will|\
    create|add|plan|todo|next|new|never|no|not|don|generates|generated|write|writes|name|upstream|\
    repo|run|python|node|bash|sh";
const STAND_INS: [&str; 16] = [
    "foo", "bar", "baz", "qux", "example", "sample", "your", "my", "some", "path", "name", "file",
    "filename", "xxx", "yyyy", "x",
];

#[derive(Debug, PartialEq, Eq)]
pub struct Mention<'a> {
    pub path: &'a str,
    /// It is plainly meant as a file that exists. That decides only where git cannot tell.
    pub is_plain: bool,
}

fn has_phrase(lower: &str, phrases: &str) -> bool {
    let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"/_-".contains(c));
    phrases.split('|').any(|phrase| {
        lower.match_indices(phrase).any(|(at, _)| {
            is_edge(lower[..at].chars().next_back())
                && is_edge(lower[at + phrase.len()..].chars().next())
        })
    })
}

/// The path that `word` is, without the marks around it or a line number after it.
fn path_in(word: &str, is_quoted: bool) -> Option<&str> {
    let word = word.rsplit("](").next()?.trim_start_matches(['(', '[', '"', '\'', '*', '@']);
    let word = word.trim_end_matches([')', ']', '"', '\'', '*', '.', ',', ';', ':', '!', '?']);
    let (path, place) = word.split_once([':', '#']).unwrap_or((word, ""));
    let path = path.strip_prefix("./").unwrap_or(path);
    let is_name = |name: &str| {
        !matches!(name, "" | "." | "..")
            && name.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c))
    };
    let is_path = !place.contains('/')
        && (is_quoted || path.contains(['.', '/']))
        && path.strip_prefix('/').unwrap_or(path).split('/').all(is_name);
    is_path.then_some(path)
}

/// Such as `src/main.rs`, but not `and/or`, `Node.js` or `src/foo.rs`.
fn looks_real(path: &str) -> bool {
    let Some((stem, extension)) = path.rsplit_once('.') else { return false };
    let mut parts = stem.split(['/', '_', '-', '.']);
    stem.contains('/')
        && !stem.starts_with('/')
        && extension.starts_with(|c: char| c.is_ascii_lowercase())
        && extension.chars().all(|c| c.is_ascii_alphanumeric())
        && !parts.any(|part| STAND_INS.iter().any(|it| part.eq_ignore_ascii_case(it)))
}

pub fn mentions(text: &str) -> Vec<Mention<'_>> {
    let mut found = Vec::new();
    for (line, is_fenced) in fenced_lines(text.trim_start_matches(BYTE_ORDER_MARK)) {
        if !line.contains(['.', '/', '`']) {
            continue;
        }
        let is_code = is_fenced || line.starts_with("    ") || line.trim_start().starts_with("$ ");
        let mut paths = Vec::new();
        for (index, span) in line.split('`').enumerate() {
            let words = Vec::from_iter(span.split_whitespace());
            let has_flag = words.iter().any(|word| word.len() > 1 && word.starts_with('-'));
            let is_command = is_code || has_flag || (index % 2 == 1 && words.len() > 1);
            paths.extend(
                words
                    .into_iter()
                    .filter_map(|word| path_in(word, index % 2 == 1 && !is_command))
                    .map(|path| (path, is_command)),
            );
        }
        if paths.is_empty() {
            continue;
        }
        let lower = paths
            .iter()
            .fold(line.to_lowercase(), |rest, (path, _)| rest.replace(&path.to_lowercase(), "@"))
            .replace('`', "");
        let lower =
            if paths.iter().any(|(path, _)| *path == "e.g") { lower + " e.g" } else { lower };
        if !has_phrase(&lower, PAST) {
            let is_stated = !has_phrase(&lower, SUPPOSED);
            let mention = |(path, is_command): (_, bool)| Mention {
                path,
                is_plain: is_stated && !is_command && looks_real(path),
            };
            found.extend(paths.into_iter().map(mention));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::mentions;

    fn plain(text: &str) -> Vec<&str> {
        mentions(text).into_iter().filter(|it| it.is_plain).map(|it| it.path).collect()
    }

    #[test]
    fn a_path_is_found_among_its_marks() {
        for text in [
            "Auth is in src/auth.rs.",
            "See `src/auth.rs:12`, twice\r\n",
            "\u{feff}- [auth](./src/auth.rs#L3)",
            "(**src/auth.rs**)",
        ] {
            assert_eq!(plain(text), ["src/auth.rs"], "{text}");
        }
    }

    #[test]
    fn urls_globs_commands_and_examples_are_not_files() {
        for text in [
            "https://example.org/src/auth.rs and git@host:me/auth.git",
            "src/*.rs, src/**/auth.rs, src/{a,b}.rs, src/<name>.rs, $ROOT/src/auth.rs",
            "/etc/app/auth.conf, ~/src/auth.rs, ../other/auth.rs",
            "Run `cargo test src/auth.rs`, or pytest -x src/auth.py",
            "```sh\ncat src/auth.rs\n```",
            "Name it, e.g. src/auth.rs",
            "path/to/auth.rs and src/foo.rs",
            "src/auth.rs was removed",
            "and/or Node.js 1/2.5",
        ] {
            assert_eq!(plain(text), [""; 0], "{text}");
        }
    }
}
