//! What the YAML at the top of a memory says about it.

use serde_json::{Map, Value};

/// A longer one is taken for text.
const MAX_BYTES: usize = 16 << 10;
const RULE_TYPES: [&str; 3] = ["rule", "feedback", "user"];
/// Ours and Claude Code's, Cursor's, and Copilot's.
const PATH_KEYS: [&str; 3] = ["paths", "globs", "applyTo"];

#[derive(Default)]
pub struct FrontMatter(Map<String, Value>);

impl FrontMatter {
    /// Also returns the rest of the text.
    pub fn split(text: &str) -> (Self, &str) {
        let mut lines = text.split_inclusive('\n');
        let Some(first) = lines.next().filter(|line| line.trim_end() == "---") else {
            return (Self::default(), text);
        };
        let mut end = first.len();
        for line in lines {
            if end > MAX_BYTES {
                break;
            } else if matches!(line.trim_end(), "---" | "...") {
                let yaml = &text[first.len()..end];
                // Without a key, these lines only rule off a paragraph.
                let rest = if yaml.contains(':') { &text[end + line.len()..] } else { text };
                return (Self::parse(yaml), rest);
            }
            end += line.len();
        }
        (Self::default(), text)
    }

    /// Models and other tools write much that is not YAML, such as `globs: *.ts` or a second colon.
    /// Such an entry is taken as it stands, and does not spoil the others.
    fn parse(yaml: &str) -> Self {
        let entry = |entry: &str| serde_saphyr::from_str(entry).ok().or_else(|| verbatim(entry));
        let one_by_one = || entries(yaml).into_iter().filter_map(entry).flatten().collect();
        Self(serde_saphyr::from_str(yaml).unwrap_or_else(|_| one_by_one()))
    }

    pub fn summary(&self) -> Option<String> {
        ["description", "title"].into_iter().find_map(|key| match self.0.get(key)? {
            Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        })
    }

    /// Claude Code also puts the type below `metadata`.
    pub fn is_rule(&self) -> bool {
        let kind = self.0.get("type").or_else(|| self.0.get("metadata")?.get("type"));
        kind.and_then(Value::as_str)
            .is_some_and(|kind| RULE_TYPES.iter().any(|it| it.eq_ignore_ascii_case(kind)))
    }

    pub fn paths(&self) -> Vec<&str> {
        PATH_KEYS.into_iter().flat_map(|key| self.list(key)).collect()
    }

    pub fn commands(&self) -> Vec<&str> {
        self.list("commands")
    }

    /// A list of strings, or one string with commas between the items.
    fn list(&self, key: &str) -> Vec<&str> {
        let items = match self.0.get(key) {
            Some(Value::Array(items)) => Vec::from_iter(items.iter().filter_map(Value::as_str)),
            Some(Value::String(items)) => split_outside_braces(items),
            _ => Vec::new(),
        };
        let items = items.into_iter().map(|item| item.trim().trim_matches(['"', '\'']));
        items.filter(|item| !item.is_empty()).collect()
    }
}

/// Each key at the margin, with the lines below it.
fn entries(yaml: &str) -> Vec<&str> {
    let is_key = |at: &usize| yaml[*at..].starts_with(char::is_alphabetic);
    let lines = yaml.match_indices('\n').map(|(at, _)| at + 1);
    let starts = Vec::from_iter([0].into_iter().chain(lines.filter(is_key)).chain([yaml.len()]));
    starts.windows(2).map(|pair| &yaml[pair[0]..pair[1]]).collect()
}

fn verbatim(entry: &str) -> Option<Map<String, Value>> {
    let (key, value) = entry.split_once(':')?;
    let (value, lines) = (value.trim(), value.trim().lines().map(str::trim));
    let value = if value.starts_with("- ") {
        Value::from_iter(lines.filter_map(|line| line.strip_prefix("- ")))
    } else if let Some(items) = value.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        split_outside_braces(items).into()
    } else {
        Vec::from_iter(lines).join(" ").into()
    };
    Some(Map::from_iter([(key.to_owned(), value)]))
}

fn split_outside_braces(items: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    items.split(is_separator).collect()
}

#[cfg(test)]
mod tests {
    use super::FrontMatter;

    #[test]
    fn paths_are_read_as_each_tool_writes_them() {
        for yaml in [
            "paths: [\"*.sql\", 'db/{a,b}/**']",
            "paths:\r\n  - \"*.sql\" # all\r\n  - db/{a,b}/**\r",
            "paths:\n- *.sql\n- db/{a,b}/**",
            "paths: [*.sql, \"db/{a,b}/**\"]",
            "description: Why: so\nglobs: *.sql,db/{a,b}/**\nalwaysApply: false",
            "applyTo: '*.sql, db/{a,b}/**'",
        ] {
            let text = format!("---\n{yaml}\n---\ntext");
            let (front, rest) = FrontMatter::split(&text);
            assert_eq!((front.paths(), rest), (vec!["*.sql", "db/{a,b}/**"], "text"), "{yaml}");
        }
    }

    #[test]
    fn aliases_cannot_make_it_huge() {
        let level = |n| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9));
        let text =
            format!("---\nl0: &l0 x\n{}type: rule\n---\n", String::from_iter((1..30).map(level)));
        assert!(FrontMatter::split(&text).0.is_rule());
    }
}
