//! Spotting evident credentials, since the mirror gets committed and the brief goes to a model. This is no secret scanner.

use std::sync::LazyLock;

use regex::Regex;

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

pub fn is_in(text: &str) -> bool {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [PATTERN, URL_PASSWORD, PLACEHOLDER].map(|pattern| Regex::new(pattern).expect("fixed"))
    });
    let [key, url_password, placeholder] = &*PATTERNS;
    let mut passwords = url_password.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
    key.is_match(text) || passwords.any(|password| !placeholder.is_match(password.as_str()))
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
