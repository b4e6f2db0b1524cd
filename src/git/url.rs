//! The URLs that git takes, and the logins that they may hold.

use std::path::Path;

use percent_encoding::percent_decode_str;

/// git's rule: a colon before any slash makes it a host's.
pub fn is_path(url: &str) -> bool {
    url.split('/').next().is_none_or(|first| !first.contains(':'))
}

/// The folder, if it is on this machine.
pub fn folder(url: &str) -> Option<&Path> {
    url.strip_prefix("file://").or(is_path(url).then_some(url)).map(Path::new)
}

/// The part before the host, unless that is only a name for ssh. Over HTTP a name may be a token.
fn login(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    let (login, _) = rest.rsplit_once('@').filter(|(it, _)| {
        it.split('/').next().is_some_and(|first| first == *it || first.contains(':'))
    })?;
    (login.contains(':') || !scheme.contains("ssh")).then_some(login).filter(|it| !it.is_empty())
}

fn with_login(url: &str, new: &str) -> String {
    login(url).map_or_else(|| url.to_owned(), |old| url.replacen(&format!("{old}@"), new, 1))
}

pub fn shown(url: &str) -> String {
    with_login(url, "***@")
}

pub fn without_login(url: &str) -> String {
    with_login(url, "")
}

/// The name and the password in a URL for HTTP. The password may be empty.
pub fn http_login(url: &str) -> Option<[String; 2]> {
    let login = login(url).filter(|_| url.starts_with("http"))?;
    let (name, password) = login.split_once(':').unwrap_or((login, ""));
    Some([name, password].map(|it| percent_decode_str(it).decode_utf8_lossy().into()))
}

/// `text` without the secrets of `url`.
pub fn hide_login(url: &str, text: &str) -> String {
    let Some(login) = login(url) else { return text.to_owned() };
    let (name, password) = login.split_once(':').unwrap_or(("", login));
    // A short name is a person's, and would spoil other words.
    let parts = [login, password]
        .into_iter()
        .chain(password.split(['/', '@']).chain([name]).filter(|it| it.len() > 5));
    let forms = parts
        .filter(|it| !it.is_empty())
        .flat_map(|it| [it.into(), percent_decode_str(it).decode_utf8_lossy()]);
    forms.fold(text.to_owned(), |text, secret| text.replace(&*secret, "***"))
}

/// What the usual spellings of one repository share, over any protocol and with any login.
pub fn repository(url: &str) -> String {
    let url = without_login(url);
    let place = if let Some(folder) = folder(&url) {
        folder.canonicalize().unwrap_or_else(|_| folder.to_owned()).display().to_string()
    } else {
        let (host, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
            None => url.split_once(':').unwrap_or_default(),
        };
        let host = host.rsplit('@').next().and_then(|it| it.split(':').next()).unwrap_or(host);
        format!("{host}/{}", path.trim_start_matches('/')).to_lowercase()
    };
    place.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_or_token_is_shown() {
        for (url, expected) in [
            ("https://me:p%40ss/w@rd@host/a.git", "https://***@host/a.git"),
            ("https://token123@host/a.git", "https://***@host/a.git"),
            ("https://host/@me/a.git", "https://host/@me/a.git"),
            ("ssh://git@host:22/a.git", "ssh://git@host:22/a.git"),
            ("git@host:me/a.git", "git@host:me/a.git"),
        ] {
            assert_eq!(shown(url), expected);
            assert_eq!(hide_login(url, &format!("at {url}")), format!("at {expected}"));
        }
    }

    #[test]
    fn a_repository_is_known_in_each_spelling() {
        for url in ["git@host:me/a.git", "ssh://git@host:22/me/a", "https://t:p@Host/Me/a.git/"] {
            assert_eq!(repository(url), "host/me/a", "{url}");
        }
        assert_ne!(repository("git@host:me/a.git"), repository("git@host:me/a-notes.git"));
    }
}
