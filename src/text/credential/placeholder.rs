//! Telling what only stands in a secret's place from a secret. A value counts as a secret unless
//! it shows that it is none.

use std::net::IpAddr;
use std::sync::LazyLock;

use regex::Regex;

/// A whole value that is a variable, a field of a template, a name for the secret, or blanked out.
const REFERENCE: &str = r"(?x)^(?:
    \\?\$(?: [A-Z_]+\d? | [a-z_]+ | [a-z]+(?:Token|Key|Secret|Pass(?:word)?) | [A-Z\d]+_[A-Z\d_]+ | \d | env:\w+ | [{(].* )
  | \#?[<{\[(].*[>}\])] | &lt;.*&gt; | %3[Cc].*%3[Ee] | '\+.*\+'
  | %[sv] | %\w+% | %\(\w+\)s
  | [A-Z]+(?:_[A-Z]+)+ | [a-z_-]*password | [Yy]our(?:[_-]|[A-Z][a-z]{2}).*
  | [*xX.…•\#_-]+
)$";

/// A part that was left out or blanked out, or that only a manual's sample has.
const SAMPLE: &str = r"(?x)
    \.\.\. | … | \*{3} | x{8} | X{8} | EXAMPLE | REDACTED | abcdefghijklmnopqrstuvwxyz
  | ^eyJhbGciOi\w{0,26}$                            # A JWT's header alone
  | \.SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV_adQssw5c$  # The JWT of jwt.io
  | \.eyJpc3MiOiJzdXBhYmFzZS1kZW1v                  # Those of every local Supabase
  | ^(?:dXNlcjpwYXNz(?:d29yZA==)? | dXNlcm5hbWU6cGFzc3dvcmQ=)$  # user:password in base64
";

/// Words that ask the reader to put something there.
const ASKING: &str = "your|example|placeholder|changeme|changeit|replace|redacted|dummy|fake|xxx+";
/// Words that name a secret.
const NAMING: &str = "password|passwd|pass|pwd|pw|secret|token|key|apikey|pat|jwt|credentials?\
    |senha|contraseña|passwort|motdepasse|пароль|密码|パスワード|비밀번호";
/// Words that go with those.
const FILLING: &str = "a|the|my|own|some|new|put|insert|enter|change|me|this|goes|here|with|super\
    |very|strong|secure|random|sample|actual|real|api|access|auth|personal|app|db|database|user\
    |username|name|encoded|foo|bar|baz";
/// What a server for development comes with, or is given without a thought.
const STOCK: &str = "admin|root|guest|postgres|postgresql|mysql|mariadb|mongo|mongodb|redis\
    |rabbitmq|minio|minioadmin|elastic|dev|devel|development|local|test|testing|demo|default";
/// Such as `123456` or `abc123`.
const COUNTING: &str = "abc(?:d(?:ef?)?)?|def|ghi|xyz|456|789|1234?5?6?7?8?9?0?|0000";
/// Longer letters are no word, but a key.
const MAX_WORD: usize = 16;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("fixed")
}

/// The words of `value` in lower case, if it is nothing but words and numbers that count up.
fn words(value: &str) -> Option<Vec<String>> {
    static PLAIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:[A-Z]*|[a-z[:^ascii:]]*(?:[A-Z][a-z]+)*)$"));
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Z]*[^A-Z]*"));
    let mut words = Vec::new();
    for part in value.split(['-', '_', '.', ' ']) {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = &part[letters.len()..];
        let counts = "01234567890".contains(number) || number.trim_start_matches('0').len() <= 1;
        if !counts || !PLAIN.is_match(letters) {
            return None;
        }
        words.extend(WORD.find_iter(letters).map(|word| word.as_str().to_lowercase()));
    }
    Some(words)
}

/// Whether it can be no secret, wherever it stands: `$TOKEN`, `your_password`, `sk-xxxxxxxx`.
pub fn is_placeholder(value: &str) -> bool {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        let known = format!("(?:{ASKING}|{NAMING}|{FILLING}|[-_. ])*");
        let generic =
            format!("(?i)^{known}(?:{ASKING}|{NAMING}|bar|change.?me|change.?this){known}$");
        [REFERENCE, SAMPLE, &generic, &format!("^(?:{ASKING})")].map(pattern)
    });
    let [reference, sample, generic, asking] = &*PATTERNS;
    let last = value.rsplit(['-', '_']).next().unwrap_or_default().as_bytes();
    reference.is_match(value)
        || sample.is_match(value)
        || (last.len() >= MAX_WORD && last.iter().all(|byte| *byte == last[0]))
        || generic.is_match(value)
        || words(value).is_some_and(|words| words.iter().any(|word| asking.is_match(word)))
}

/// Whether it is a placeholder or a value such as `test-key` or `admin123`. No service issues such
/// a token, but a person may have chosen such a password.
pub fn is_made_up(value: &str) -> bool {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let known = format!("(?:{NAMING}|{FILLING}|{STOCK})*");
        let telling = format!("password|^{known}(?:{NAMING}|{STOCK}|here){known}$");
        [&telling, &format!("(?i)^(?:{COUNTING}){{1,6}}$")].map(|it| pattern(it))
    });
    let [telling, counting] = &*PATTERNS;
    let is_telling = |word: &String| word.len() > 2 && telling.is_match(word);
    is_placeholder(value)
        || counting.is_match(value)
        || words(value).is_some_and(|words| {
            words.iter().any(is_telling)
                && words.iter().all(|word| word.len() <= MAX_WORD || is_telling(word))
        })
}

/// This machine, or a name without a domain, such as that of a container.
pub fn is_local(host: &str) -> bool {
    let name = host.trim_end_matches('.');
    match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        _ => !name.contains('.') || name.ends_with(".localhost") || name == "host.docker.internal",
    }
}

/// The `value` of `${NAME:-value}`.
fn default_of(variable: &str) -> Option<&str> {
    Some(variable.strip_prefix("${")?.strip_suffix('}')?.split_once(":-")?.1)
}

pub struct Login<'a> {
    pub user: &'a str,
    pub password: &'a str,
    pub is_local: bool,
}

impl Login<'_> {
    /// `admin:admin` opens nothing on a developer's machine, but on a real host it is the way in.
    pub fn is_secret(&self) -> bool {
        let Self { user, password, is_local } = *self;
        if let Some(password) = default_of(password) {
            // The variable is set wherever it matters, but its default may still be a real one.
            let user = default_of(user).unwrap_or(user);
            return Self { user, password, is_local: true }.is_secret();
        }
        // Some services take the token as the user's name.
        if matches!(password, "" | "x" | "X" | "x-oauth-basic" | "api_token") {
            user.len() >= MAX_WORD && words(user).is_none() && !is_placeholder(user)
        } else if is_local {
            !password.eq_ignore_ascii_case(user) && !is_made_up(password)
        } else {
            !is_placeholder(password)
        }
    }
}
