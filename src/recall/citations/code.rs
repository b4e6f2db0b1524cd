//! Which files are code, and which names they have. It goes by the habits of most languages. Pure.

use super::mentions::{has_underscore, is_in_name, runs};

/// A name that is left only in these tells of the past.
const PROSE_EXTENSIONS: [&str; 11] =
    ["md", "mdx", "mdc", "markdown", "rst", "txt", "adoc", "org", "po", "patch", "log"];
const CHANGELOGS: [&str; 6] = ["changelog", "changes", "history", "news", "releases", "readme"];
const COMMENT_STARTS: [&str; 6] = ["//", "/*", "* ", "# ", "-- ", "<!--"];
const TRAILING_COMMENTS: [&str; 2] = [" // ", " # "];

pub fn is_code(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    // Not `history.rs` or `History.tsx`.
    let is_changelog = CHANGELOGS.contains(&&*stem.to_lowercase())
        && (extension.is_empty() || stem == stem.to_uppercase() || stem == "changelog");
    !is_changelog && !PROSE_EXTENSIONS.contains(&&*extension.to_lowercase())
}

/// Each name outside comments, and whether it is in a string.
pub fn names(code: &str) -> impl Iterator<Item = (&str, bool)> {
    let lines = code.lines().map(str::trim_start);
    // A statement may go on in a line that starts with `*`.
    let is_code = |line: &&str| line.starts_with('*') && line.ends_with(';');
    let lines = lines
        .filter(move |it| is_code(it) || !COMMENT_STARTS.iter().any(|start| it.starts_with(start)));
    let mut is_in_docstring = false;
    lines.flat_map(move |line| {
        let starts_in_docstring = is_in_docstring;
        is_in_docstring ^= line.matches("\"\"\"").count() % 2 == 1;
        let comment = TRAILING_COMMENTS.iter().filter_map(|start| line.find(start)).min();
        let pieces = line[..comment.unwrap_or(line.len())].split(['"', '\'']).enumerate();
        pieces.flat_map(move |(index, piece)| {
            let is_in_string = starts_in_docstring || index % 2 == 1;
            runs(piece, is_in_name).map(move |(_, name)| (name, is_in_string))
        })
    })
}

/// Whether code that has `name` there makes it a name worth citing. A word such as GitHub in a
/// message is none, but a setting such as `MAX_RETRIES` is often only in strings.
pub fn is_citable(name: &str, is_in_string: bool) -> bool {
    !is_in_string || has_underscore(name)
}
