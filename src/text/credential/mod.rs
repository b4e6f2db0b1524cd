//! The one detector of credentials, for the tool, the mirror, the brief, `tidy` and the remote.
//!
//! It runs the rules of gitleaks, and adds what notes hold and those miss: a key that was cut
//! short, and a password in a URL.

mod rules;

use std::sync::LazyLock;

use regex::Regex;

use rules::Rules;

const PATTERN: &str = r"(?x-u)
    -----BEGIN[\ A-Z0-9]*\ PRIVATE\ KEY
  | \b(?:
        sk-(?:ant|proj|svcacct|or)-[\w-]{20,} | sk-[[:alnum:]]{32,}  # Anthropic, OpenAI
      | gh[pousr]_[[:alnum:]]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
      | xox[abeprs]-[[:alnum:]-]{20,}                                # Slack
      | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{35}                        # AWS, Google
      | [sr]k_live_[[:alnum:]]{20,}                                  # Stripe
      | (?:npm|hf)_[[:alnum:]]{30,} | pypi-AgE[\w-]{30,}
    )";

/// `scheme://user:password@host`, or a `password=` in a URL's query.
const URL_PASSWORD: &str = r#"(?xi)
    ://[^\s/:]*:([^\s/@]+)@[\w\[/$\{<]
  | ://\S*[?&;](?:password|passwd|pwd)=([^\s&;"'`]+)"#;

/// What documentation writes where a password goes, such as `$VAR`, `<name>`, `***` or `PASSWORD`,
/// and a port with a query.
const PLACEHOLDER: &str = r"^(?:\$[A-Z_]+|\$[{(].*|[<{\[].*[>}\]]|\d+[?\#].*|%s|%\w+%|[*xX.…]+|(?:[A-Z]+_)*PASS(?:WORD)?)$";

/// Where each credential in `text` starts, in no order.
fn find(text: &str) -> impl Iterator<Item = usize> {
    static RULES: LazyLock<Rules> = LazyLock::new(Rules::load);
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [PATTERN, URL_PASSWORD, PLACEHOLDER].map(|pattern| Regex::new(pattern).expect("fixed"))
    });
    let [key, url_password, placeholder] = &*PATTERNS;
    let passwords = url_password.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
    let passwords = passwords.filter(|password| !placeholder.is_match(password.as_str()));
    key.find_iter(text)
        .chain(passwords)
        .map(|found| found.start())
        .chain(RULES.find(text.as_bytes()))
}

pub fn is_in(text: &str) -> bool {
    find(text).next().is_some()
}

/// The numbers of the lines that hold one, from 1.
pub fn lines(text: &str) -> Vec<usize> {
    let (mut starts, mut lines) = (Vec::from_iter(find(text)), Vec::new());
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

#[cfg(test)]
mod tests {
    use super::is_in;

    #[test]
    fn a_password_in_a_url_is_a_credential() {
        for url in [
            "postgres://app:secret@db",
            "redis://:hunter2@cache:6379/0",
            "see `https://me@example.org:p%40ss@host/x`",
            "mongodb+srv://app:p@ss@cluster.example.org",
            "amqp://guest:$ecret1@[::1]:5672",
            "jdbc:postgresql://db/app?user=app&password=secret",
        ] {
            assert!(is_in(url), "{url}");
        }
    }

    #[test]
    fn the_rule_set_adds_many_kinds_and_lines_are_named() {
        let token = ["dop_v1_", &"0123456789abcdef".repeat(4)].concat();
        assert_eq!(super::lines(&format!("one\r\nDigitalOcean: {token}\r\n\n{token}")), [2, 4]);
        assert!(!is_in("The cache key = user_profile_v2_2026, and api_token: see the vault"));
    }

    #[test]
    fn other_urls_and_placeholders_are_not() {
        for url in [
            "ssh://git@host:22/me/app.git, git@host:me/app.git",
            "https://example.org:8080/@scope/name and mail a@example.org",
            "http://localhost:3000?to=a@example.org",
            "postgres://USER:PASSWORD@HOST/DATABASE",
            "postgres://app:${DB_PASSWORD}@db postgres://app:$PW@db",
            "postgres://app:<password>@db postgres://app:***@db",
        ] {
            assert!(!is_in(url), "{url}");
        }
    }
}
