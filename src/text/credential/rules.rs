//! The rule set of gitleaks, which `gitleaks.toml` holds unchanged. `gitleaks.LICENSE` has its terms.
//!
//! A rule is compiled only once a text has one of its keywords, since all of them take a second.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

const LEFT_OUT: [&str; 5] = [
    // It takes any `key = value` of some entropy for a secret, and so flags far too many notes.
    "generic-api-key",
    // It takes a commit's hash for a token.
    "sourcegraph-access-token",
    // We have our own for these, which look at the key's body, at the host, and at every option.
    "private-key",
    "curl-auth-user",
    "curl-auth-header",
];

#[derive(Deserialize)]
#[serde(transparent)]
struct Pattern {
    text: String,
    #[serde(skip)]
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    fn regex(&self) -> Option<&Regex> {
        // In Go, a brace that starts no count stands for itself, and classes are ASCII.
        let braces = [("{{", r"\{\{"), (r"\${", r"\$\{"), (r"|{\d", r"|\{\d")];
        let text =
            || braces.iter().fold(self.text.clone(), |text, (go, rust)| text.replace(go, rust));
        self.compiled
            .get_or_init(|| RegexBuilder::new(&text()).unicode(false).build().ok())
            .as_ref()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Exceptions {
    regex_target: String,
    regexes: Vec<Pattern>,
    stopwords: Vec<String>,
}

impl Exceptions {
    fn cover(&self, secret: &[u8], whole: &[u8]) -> bool {
        let target = if self.regex_target.is_empty() { secret } else { whole };
        let lower = String::from_utf8_lossy(secret).to_lowercase();
        self.stopwords.iter().any(|word| lower.contains(word))
            || self.regexes.iter().filter_map(Pattern::regex).any(|it| it.is_match(target))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    id: String,
    regex: Option<Pattern>,
    secret_group: Option<usize>,
    entropy: f64,
    keywords: Vec<String>,
    /// It holds only for files of some names.
    path: Option<String>,
    allowlists: Vec<Exceptions>,
}

#[derive(Deserialize)]
struct File {
    allowlist: Exceptions,
    rules: Vec<Rule>,
}

pub struct Rules {
    file: File,
    keywords: AhoCorasick,
    /// The rule of each keyword.
    owners: Vec<usize>,
}

/// Shannon's, in bits for each byte.
fn entropy(bytes: &[u8]) -> f64 {
    let mut counts = [0_u32; 256];
    bytes.iter().for_each(|byte| counts[usize::from(*byte)] += 1);
    let shares =
        counts.iter().filter(|count| **count > 0).map(|it| f64::from(*it) / bytes.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}

impl Rules {
    pub fn load() -> Self {
        let mut file: File = toml_edit::de::from_str(include_str!("gitleaks.toml")).expect("fixed");
        file.rules.retain(|rule| rule.path.is_none() && !LEFT_OUT.contains(&&*rule.id));
        let keywords = file.rules.iter().enumerate();
        let keywords =
            keywords.flat_map(|(index, rule)| rule.keywords.iter().map(move |it| (index, it)));
        let (owners, keywords): (Vec<usize>, Vec<&String>) = keywords.unzip();
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(aho_corasick::AhoCorasickKind::DFA));
        Self { keywords: builder.build(keywords).expect("fixed"), file, owners }
    }

    /// Where each secret in `text` is.
    pub fn find<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> {
        let found = self.keywords.find_overlapping_iter(text).map(|it| self.owners[it.pattern()]);
        let rules = BTreeSet::from_iter(found).into_iter().map(|index| &self.file.rules[index]);
        rules.flat_map(move |rule| {
            let matches =
                rule.regex.iter().filter_map(Pattern::regex).flat_map(|it| it.captures_iter(text));
            matches.filter_map(move |groups| {
                let first = || groups.iter().skip(1).flatten().find(|group| !group.is_empty());
                let secret = rule.secret_group.map_or_else(first, |group| groups.get(group));
                let secret = secret.or(groups.get(0))?;
                let mut exceptions = rule.allowlists.iter().chain([&self.file.allowlist]);
                let is_excepted = exceptions.any(|it| it.cover(secret.as_bytes(), &groups[0]));
                (!is_excepted && entropy(secret.as_bytes()) > rule.entropy).then(|| secret.range())
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Rules;

    #[test]
    fn every_pattern_compiles() {
        let file = Rules::load().file;
        let exceptions =
            file.rules.iter().flat_map(|rule| &rule.allowlists).chain([&file.allowlist]);
        let patterns = file.rules.iter().flat_map(|rule| &rule.regex);
        let patterns = patterns.chain(exceptions.flat_map(|it| &it.regexes));
        let broken = Vec::from_iter(patterns.filter(|it| it.regex().is_none()).map(|it| &it.text));
        assert!(file.rules.len() > 200 && broken.is_empty(), "{broken:#?}");
    }
}
