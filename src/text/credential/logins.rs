//! Passwords and tokens that are known by their place: in a URL, or in the options of `curl`.
//! Each is judged by itself, so that a placeholder cannot hide its neighbour.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::placeholder::{Login, is_local, is_made_up};

const HOST: &str = r"(?x) ^ (?:[^\s/?]*@)? (?<host> \[[[:xdigit:]:]+\] | [\w.$<>{}\[\]-]* )";
/// The user may be a variable with a default, and the password may have an `@`.
const URL_LOGIN: &str = r#"(?x)
    :// (?<user> (?:\$\{[^\s}]*\} | [^\s/:?"`])* ) : (?<password> [^\s/"`]+ ) @ (?<rest> [\w\[/$\{<%] )"#;
const URL: &str = r#"://[^\s"'`]+"#;
const QUERY: &str =
    r"(?i)[?&;](?:(?:user|username)=(?<user>[^&;]*)|(?:password|passwd|pwd)=(?<password>[^&;]+))";
/// With the lines that continue it.
const CURL: &str = r"\bcurl\b(?:.*[\\`^][ \t\r]*\n)*.*";
const CURL_USER: &str = r#"(?x)
    \s (?:-u|--user) [=\ \t]* ["']? (?<user> [\w$@.<>{}\[\]/-]* ) ["']? : ["']? (?<password> [^\s"'`]* )"#;
const HEADER: &str = r#"(?x)
    \s (?:-H|--header) [=\ \t]* ["']
    (?i: Authorization: [\ \t]* (?: (?:Basic|Bearer|(?:Api-)?Token) [\ \t]+ )?
       | (?:X-(?:[a-z]+-)?)? (?:Api-?)? (?:Key|Token): [\ \t]* )
    (?<token> [[:word:]=~@.+/-]{8,} ) ["']"#;

struct Patterns {
    host: Regex,
    url_login: Regex,
    url: Regex,
    query: Regex,
    curl: Regex,
    curl_user: Regex,
    header: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let [host, url_login, url, query, curl, curl_user, header] =
        [HOST, URL_LOGIN, URL, QUERY, CURL, CURL_USER, HEADER]
            .map(|pattern| Regex::new(pattern).expect("fixed"));
    Patterns { host, url_login, url, query, curl, curl_user, header }
});

/// For a URL without its scheme.
fn has_local_host(url: &str) -> bool {
    PATTERNS.host.captures(url).is_some_and(|found| is_local(&found["host"]))
}

/// Where the password of a match starts, if it is a secret.
fn secret_start(found: &Captures<'_>, is_local: bool) -> Option<usize> {
    let password = found.name("password")?;
    let login = Login { user: &found["user"], password: password.as_str(), is_local };
    login.is_secret().then(|| password.start())
}

/// `scheme://user:password@host`
fn in_urls(text: &str) -> impl Iterator<Item = usize> {
    PATTERNS.url_login.captures_iter(text).filter_map(|found| {
        let after_port = found["password"].trim_start_matches(|c: char| c.is_ascii_digit());
        // A port, then a query or prose with a mail address.
        let ends_url = |c: char| "?#,;|')]>".contains(c) || !c.is_ascii();
        if after_port.len() < found["password"].len() && after_port.starts_with(ends_url) {
            return None;
        }
        secret_start(&found, has_local_host(&text[found.name("rest")?.start()..]))
    })
}

/// `scheme://host?password=…`
fn in_queries(text: &str) -> impl Iterator<Item = usize> {
    PATTERNS.url.find_iter(text).filter(|url| url.as_str().contains('=')).filter_map(|url| {
        let options = Vec::from_iter(PATTERNS.query.captures_iter(url.as_str()));
        let values = |name| options.iter().filter_map(move |it| Some(it.name(name)?.as_str()));
        let user = values("user").next().unwrap_or_default();
        let is_local = has_local_host(&url.as_str()[3..]);
        // The end of a sentence or of a link may follow it.
        let is_secret = |password: &str| {
            [password, password.trim_end_matches(['.', ',', ')'])]
                .iter()
                .all(|password| Login { user, password, is_local }.is_secret())
        };
        values("password").any(is_secret).then(|| url.start())
    })
}

/// `curl -u user:password`
fn in_commands(text: &str) -> impl Iterator<Item = usize> {
    PATTERNS.curl.find_iter(text).flat_map(|command| {
        let words = command.as_str().split([' ', '"', '\'']);
        let bare = words.filter(|it| it.starts_with("localhost") || it.starts_with("127."));
        let urls = PATTERNS.url.find_iter(command.as_str()).map(|url| &url.as_str()[3..]);
        let mut hosts = urls.chain(bare).peekable();
        let is_local = hosts.peek().is_some() && hosts.all(has_local_host);
        let logins = PATTERNS.curl_user.captures_iter(command.as_str());
        logins.filter_map(move |found| Some(command.start() + secret_start(&found, is_local)?))
    })
}

/// `-H "Authorization: Bearer token"`
fn in_headers(text: &str) -> impl Iterator<Item = usize> {
    let tokens = PATTERNS.header.captures_iter(text).filter_map(|found| found.name("token"));
    tokens.filter(|token| !is_made_up(token.as_str())).map(|token| token.start())
}

/// Where each starts.
pub fn find(text: &str) -> impl Iterator<Item = usize> {
    in_urls(text).chain(in_queries(text)).chain(in_commands(text)).chain(in_headers(text))
}
