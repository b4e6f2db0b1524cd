//! What a person would call a memory's title. Pure.

use super::front_matter::FrontMatter;
use crate::text::fenced_lines;

const MAX_CHARS: usize = 150;

/// The `description` or `title` of its front matter, else its first line with words.
pub fn summary(text: &str) -> Option<String> {
    let (front, body) = FrontMatter::split(text);
    let found = front.summary().or_else(|| first_line(body).map(str::to_owned))?;
    let mut words = Vec::from_iter(found.split_whitespace()).join(" ");
    if let Some((end, _)) = words.char_indices().nth(MAX_CHARS) {
        words.replace_range(end.., "…");
    }
    Some(words)
}

/// All that its summary leaves out, apart from front matter.
pub fn beyond_summary(text: &str) -> &str {
    let body = FrontMatter::split(text).1.trim_start_matches(['\r', '\n']).trim_end();
    let (first, rest) = body.split_once('\n').unwrap_or((body, ""));
    let is_told = summary(text).is_some_and(|summary| summary == without_heading_marks(first));
    if is_told { rest.trim_start_matches(['\r', '\n']) } else { body }
}

/// Code, comments and badges count only if there is nothing else.
fn first_line(body: &str) -> Option<&str> {
    let (mut is_in_comment, mut fallback) = (false, None);
    for (line, is_fenced) in fenced_lines(body) {
        let line = line.trim();
        is_in_comment |= !is_fenced && line.starts_with("<!--");
        let is_aside =
            is_fenced || is_in_comment || line.starts_with("![") || line.starts_with("[![");
        is_in_comment &= !line.contains("-->");
        if !line.contains(char::is_alphanumeric) || line.starts_with("```") {
            continue;
        } else if !is_aside {
            return Some(without_heading_marks(line));
        }
        fallback.get_or_insert(line);
    }
    fallback
}

fn without_heading_marks(line: &str) -> &str {
    let line = line.trim();
    let title =
        line.strip_prefix('#').and_then(|it| it.trim_start_matches('#').strip_prefix([' ', '\t']));
    // The closing marks need a space before them, unlike the one in C#.
    title.map_or(line, |it| it.trim_end_matches('#').strip_suffix(' ').unwrap_or(it).trim())
}

#[cfg(test)]
mod tests {
    use super::summary;

    #[test]
    fn it_is_the_description_else_the_title_else_the_first_line() {
        for (text, expected) in [
            (
                "---\nname: a\ndescription: Ships: on Fridays\n---\n# Title",
                Some("Ships: on Fridays"),
            ),
            ("---\r\ndescription: \"Say \\\"hi\\\"\"\r\n---\r\n", Some("Say \"hi\"")),
            ("---\ndescription: >2\n  two\n  lines\ntype: user\n---\n", Some("two lines")),
            ("---\ndescription: \"Cr\\xE8me \\u70E4\" # short\n---\n", Some("Crème 烤")),
            ("---\ndescription: null\ntitle: Oven\n---\n## Observations", Some("Oven")),
            ("---\nname: a\ndescription:\n---\n\nintro\n## Why\n", Some("intro")),
            ("Oven\n====\n\n## See also", Some("Oven")),
            ("<!-- generated\nby a tool -->\n[![ci](a.svg)](b)\n# In C# ##\n", Some("In C#")),
            ("# In C#", Some("In C#")),
            ("```sh\n# a comment\n```\n- uses\ttabs\n", Some("- uses tabs")),
            ("```sh\nmake heat\n```\n", Some("make heat")),
            ("---\nRuled off\n---\nSecond", Some("Ruled off")),
            ("---\nnever closed", Some("never closed")),
            ("", None),
        ] {
            assert_eq!(summary(text).as_deref(), expected, "{text:?}");
        }
        assert_eq!(summary(&"é".repeat(200)), Some("é".repeat(150) + "…"));
    }
}
