//! The one detector of credentials. What it finds is withheld, so a false alarm hides a memory.

mod logins;
mod mask;
mod placeholder;
mod private_key;
mod rules;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub use mask::masked;
use rules::Rules;

/// On a credential's line, it says that this is none.
const ALLOW: &str = "gitleaks:allow";
/// For a person. A model that is told of it would clear its own writes.
pub const FALSE_ALARM: &str = "if it is no secret, put `gitleaks:allow` on its line";

/// Looser than the rules of gitleaks, which miss a key when its issuer changes the length.
const TOKEN: &str = r"(?x-u)
    \b(?:
        sk-(?:ant|proj|svcacct|or)-[\w-]{20,} | sk-[[:alnum:]]{32,}  # Anthropic, OpenAI
      | gh[pousr]_[[:alnum:]]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
      | xox[abeprs]-[[:alnum:]-]{20,}                                # Slack
      | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{35}                        # AWS, Google
      | [sr]k_live_[[:alnum:]]{20,}                                  # Stripe
      | (?:npm|hf)_[[:alnum:]]{30,} | pypi-AgE[\w-]{30,} | sgp_\w{40,}
    )";

/// The lines that have the mark, in order.
fn allowed_lines(text: &str) -> Vec<Range<usize>> {
    let (mut lines, mut from) = (Vec::new(), 0);
    while let Some(mark) = text[from..].find(ALLOW).map(|offset| from + offset) {
        let start = text[..mark].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        from = text[mark..].find(['\n', '\r']).map_or(text.len(), |offset| mark + offset);
        lines.push(start..from);
    }
    lines
}

/// The credentials in `text`, in no order. Of some, only the start is known.
fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    static RULES: LazyLock<Rules> = LazyLock::new(Rules::load);
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(TOKEN).expect("fixed"));
    let tokens = PATTERN.find_iter(text).map(|it| it.range()).chain(RULES.find(text.as_bytes()));
    let tokens = tokens.filter(|it| !text.get(it.clone()).is_some_and(placeholder::is_made_up));
    let allowed = allowed_lines(text);
    let is_allowed = move |place: usize| {
        let line = allowed.get(allowed.partition_point(|line| line.end < place));
        line.is_some_and(|line| line.start <= place)
    };
    tokens
        .chain(logins::find(text).map(|start| start..start))
        .chain(private_key::find(text.as_bytes()))
        .filter(move |found| !is_allowed(found.start) && !is_allowed(found.end))
}

pub fn is_in(text: &str) -> bool {
    find(text).next().is_some()
}

/// The numbers of the lines that hold one, from 1.
pub fn lines(text: &str) -> Vec<usize> {
    let (mut starts, mut lines) = (Vec::from_iter(find(text).map(|it| it.start)), Vec::new());
    starts.sort_unstable();
    let (mut line, mut counted) = (1, 0);
    for start in starts {
        line += text.as_bytes()[counted..start].iter().filter(|byte| **byte == b'\n').count();
        lines.push(line);
        counted = start;
    }
    lines.dedup();
    lines
}
