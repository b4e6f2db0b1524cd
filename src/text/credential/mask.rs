//! Taking credentials out of a text that is kept unasked. There a false alarm costs only a word, so
//! this also goes by the name of a variable or an option.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

const MASK: &str = "[masked]";
/// The last word of a name, or the last but for a suffix as in `TOKEN_2`.
const NAME: &str = r"(?: pass(?:word|wd|phrase) | secret | token | (?:\b|_)pass | _pwd
    | (?:api|access|private|secret|[_-])key ) (?:_\w+)?";
/// Programs that take a password after one letter.
const SHORT_OPTION: &str = r"\b(?: (?:mysql|mariadb)\w* (?:\ [^\n|;&]*?)? \ (?-i:-p)
    | (?:sshpass|login) (?:\ [^\n|;&]*?)? \ (?-i:-p) \ *
    | redis-cli (?:\ [^\n|;&]*?)? \ (?-i:-a) \ +
    | curl (?:\ [^\n|;&]*?)? \ (?-i:-u|--user) \ * [\w.@-]+: )";
const QUOTED: &str = r#"\\?"[^"\n]+" | '[^'\n]+'"#;

/// Its one group that takes part is the value. After a mere space, only a word with a digit counts.
fn named_value() -> Regex {
    let word = r#"[^\s"'$:=] [^\s"']{3,}"#;
    let assigned = r#"\\?["']? \ * (?: := | => | = | : ) \ *"#;
    let pattern = format!(
        r#"(?xi-u) (?: {NAME} {assigned} | --[\w-]*? (?:{NAME}) \ + | {SHORT_OPTION} ) ( {QUOTED} | {word} )
            | {NAME} \ + (?:is\ )? ( {QUOTED} | [^\s"'$]*\d[^\s"']{{3,}} | [^\s"'$]{{5,}}\d[^\s"']* )"#
    );
    Regex::new(&pattern).expect("it is fixed")
}

/// The detector knows where a credential starts, but not always where it ends.
fn extended(text: &str, found: Range<usize>) -> Range<usize> {
    let (start, end) = (text.floor_char_boundary(found.start), text.ceil_char_boundary(found.end));
    let is_cut_key = text[start..].starts_with("-----") && !text[start..end].contains("-----END");
    let word_end = text[end..].find(char::is_whitespace).filter(|_| !is_cut_key);
    let word_end = word_end.map_or(text.len(), |offset| end + offset);
    // In a URL, the host comes after the password.
    let is_in_url =
        text[..start].rsplit(char::is_whitespace).next().is_some_and(|it| it.contains("://"));
    let host =
        text[start..word_end].rfind('@').filter(|_| is_in_url && text[..start].ends_with(':'));
    start..host.map_or(word_end, |offset| start + offset)
}

pub fn masked(text: &str) -> String {
    static PATTERN: LazyLock<Regex> = LazyLock::new(named_value);
    let found = PATTERN.captures_iter(text.as_bytes());
    let named = found.filter_map(|it| Some(it.get(1).or(it.get(2))?.range()));
    let mut places = Vec::from_iter(super::find(text).map(|it| extended(text, it)).chain(named));
    places.sort_by_key(|place| place.start);
    let (mut clean, mut done) = (String::new(), 0);
    for place in places {
        if place.start >= done {
            clean += &text[done..place.start];
            clean += MASK;
        }
        done = done.max(place.end);
    }
    clean + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::masked;

    #[test]
    fn only_the_credential_goes() {
        let token = format!("ghp_{}", "R7aQ2xLm9Zt4Vb8Kc3Wd6Yf1Hs5Nj0Pg2EuX");
        let body = "MIIEowIBAAKCAQEAu1SU1LfVLPHCozMxH2Mo4lgOEePzNm0tRgeLezV6ffAt0gun\n".repeat(3);
        let key = format!("-----BEGIN RSA {} KEY-----\n{body}", "PRIVATE");
        for (text, left) in [
            (format!("push with {token} now"), "push with [masked] now"),
            (format!("use\n{key}-----END RSA PRIVATE KEY-----\nthen"), "use\n[masked]\nthen"),
            (format!("use\n{key}"), "use\n[masked]"),
            (
                "psql postgres://me:x8Kq2vLp@db.acme.io/app -l".into(),
                "psql postgres://me:[masked]@db.acme.io/app -l",
            ),
            ("PGPASSWORD='a b c' psql".into(), "PGPASSWORD=[masked] psql"),
            ("login --token q1w2e3r4 now".into(), "login --token [masked] now"),
            ("mysql -u root -phunter22 app".into(), "mysql -u root -p[masked] app"),
        ] {
            assert_eq!(masked(&text), left);
        }
    }

    #[test]
    fn a_value_goes_by_its_name() {
        for text in [
            "az login --client-secret X",
            "x --access-token X",
            "DB_PASS=X",
            "MYSQL_PWD=X",
            r#"curl -d "{\"password\":\"X\"}""#,
            "password:   X",
            r#"password := "X""#,
            "aws configure set aws_secret_access_key X",
            "STRIPE_KEY=X",
            "apiKey: X",
            "sshpass -p X ssh",
            "docker login -u me -p X",
            "redis-cli -a X",
            "curl -u me:X localhost",
            "WITH PASSWORD 'X'",
            "my password is X",
            "TOKEN_2=éX",
        ] {
            let left = masked(&text.replace('X', "Tr0ub4dor3x"));
            assert!(!left.contains("0ub") && left.contains("[masked]"), "{left}");
        }
    }

    #[test]
    fn ordinary_commands_stay() {
        for text in [
            "API_KEY=$KEY make; count the tokens in é.rs",
            "cargo test token::parser::tests",
            "run --max_tokens=4096",
            "tokenizer: handle it",
            "mysql --port 3306 --protocol=tcp",
            "fix the password reset",
            "if token == other",
            "bypass=true PWD=/home",
            "ssh -p 2222 host",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
