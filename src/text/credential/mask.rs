//! Taking credentials out of a text that is kept unasked. There a false alarm costs only a word, so
//! this also goes by the name of a variable or an option.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "[masked]";
const NAMED_VALUE: &str = r#"(?xi)
    (?: (?:pass(?:word|wd|phrase) | secret | token | (?:api|access|private)[_-]?key) (?-u:\w)* ["']? (?: = | \ =\ | :\ ?)
      | --(?:password|passphrase|secret|token|api-key) \ +
      | \b(?:mysql|mariadb)(?-u:\w)* \ .*? (?-i:-p) )
    (?<value> "[^"\n]+" | '[^'\n]+' | [^\s"'$][^\s"']{3,} )"#;

/// The detector knows where a credential starts, but not always where it ends.
fn extended(text: &str, found: Range<usize>) -> Range<usize> {
    let (start, end) = (text.floor_char_boundary(found.start), text.ceil_char_boundary(found.end));
    let is_cut_key = text[start..].starts_with("-----") && !text[start..end].contains("-----END");
    let word_end = text[end..].find(char::is_whitespace).filter(|_| !is_cut_key);
    start..word_end.map_or(text.len(), |offset| end + offset)
}

pub fn masked(text: &str) -> String {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(NAMED_VALUE).expect("fixed"));
    let named = PATTERN.captures_iter(text).filter_map(|it| Some(it.name("value")?.range()));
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
                "psql postgres://me:[masked] -l",
            ),
            ("PGPASSWORD='a b c' psql".into(), "PGPASSWORD=[masked] psql"),
            ("login --token q1w2e3r4 now".into(), "login --token [masked] now"),
            ("mysql -u root -phunter22 app".into(), "mysql -u root -p[masked] app"),
            (
                "API_KEY=$KEY make; count the tokens in é.rs".into(),
                "API_KEY=$KEY make; count the tokens in é.rs",
            ),
        ] {
            assert_eq!(masked(&text), left);
        }
    }
}
