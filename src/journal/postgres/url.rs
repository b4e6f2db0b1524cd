//! A connection URL as libpq reads it: a set of options. No message repeats a value, which may be
//! a password.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::URL_VARIABLE;
use super::fault::refused;
use crate::journal::{Error, Result};

pub const FORM: &str = "postgres://USER:PASSWORD@HOST/DATABASE";

/// These change nothing that memmount relies on, and ask for no protection.
const HARMLESS: &[&str] = &[
    "client_encoding",
    "gssdelegation",
    "gsslib",
    "krbsrvname",
    "load_balance_hosts",
    "max_protocol_version",
    "sslcompression",
    "sslkeylogfile",
    "sslpassword",
];

/// An option that memmount cannot honour, the values that ask for nothing, and what to do instead.
const UNSUPPORTED: &[(&str, &[&str], &str)] = &[
    ("gssencmode", &["disable", "prefer"], "use sslmode=verify-full for encryption"),
    ("min_protocol_version", &["3.0"], "remove it"),
    ("oauth_client_id", &[], "log in with a password or sslcert"),
    ("oauth_client_secret", &[], "log in with a password or sslcert"),
    ("oauth_issuer", &[], "log in with a password or sslcert"),
    ("oauth_scope", &[], "log in with a password or sslcert"),
    ("passfile", &[], "put the password in the URL"),
    ("replication", &["0", "false", "no", "off"], "remove it"),
    ("require_auth", &[], "channel_binding=require insists on SCRAM over TLS"),
    ("requirepeer", &[], "remove it if you trust the socket's folder"),
    ("service", &[], "put that service's options in the URL"),
    ("sslcertmode", &["allow"], "give or leave out sslcert"),
    ("sslcrl", &[], "name the server's own certificate in sslrootcert"),
    ("sslcrldir", &[], "name the server's own certificate in sslrootcert"),
];

pub fn wrong(why: &str) -> Error {
    refused(format!(
        "{URL_VARIABLE} is not a valid URL ({why}); write it as {FORM}, with any @ or & in the \
         password as %40 or %26"
    ))
}

pub fn wrong_value(option: &str) -> Error {
    wrong(&format!("invalid value for option `{option}`"))
}

/// Each option is taken by the code that honours it, so that none is ignored silently.
#[derive(Clone, Default)]
pub struct Options {
    values: BTreeMap<String, Vec<u8>>,
    /// Names that may be the rest of a password.
    secret: Vec<String>,
}

impl Options {
    pub fn parse(url: &str) -> Result<Self> {
        let rest = ["postgres://", "postgresql://"].iter().find_map(|it| url.strip_prefix(it));
        let rest = rest.ok_or_else(|| wrong("it has another scheme"))?;
        let in_options = |before: &str| {
            let query = before.split_once('/').and_then(|(_, path)| path.split_once('?'));
            query.is_some_and(|(_, query)| query.contains('=')) || before.contains("password=")
        };
        let (login, rest) =
            rest.split_once('@').filter(|(before, _)| !in_options(before)).unwrap_or(("", rest));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        if rest.split_once('@').is_some_and(|(before, _)| !in_options(before)) {
            return Err(wrong("it has more than one @"));
        }
        let (servers, database) = place.split_once('/').unwrap_or((place, ""));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
        let mut options = Self::default();
        options.set("user", user);
        options.set("password", password);
        options.set("dbname", database);
        options.set("host", &hosts.join(","));
        options.set("port", &ports.join(","));
        let mut secret = query.contains('@');
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let pair = option.split_once('=').ok_or_else(|| wrong("an option has no ="))?;
            let (name, value) = match pair {
                ("ssl", "true") => ("requiressl", "1"),
                pair => pair,
            };
            if secret {
                options.secret.push(name.to_owned());
            }
            secret |= name.ends_with("password") || name.ends_with("secret");
            options.set(name, value);
        }
        Ok(options)
    }

    fn set(&mut self, name: &str, value: &str) {
        self.values.insert(name.to_owned(), percent_decode_str(value).collect());
    }

    pub fn take_bytes(&mut self, name: &str) -> Option<Vec<u8>> {
        self.values.remove(name).filter(|value| !value.is_empty())
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_bytes(name).map(|value| String::from_utf8_lossy(&value).into_owned())
    }

    /// Fails if an option that nothing took would have mattered.
    pub fn finish(mut self) -> Result<()> {
        for (name, harmless, advice) in UNSUPPORTED {
            if self.take(name).is_some_and(|value| !harmless.contains(&&*value)) {
                return Err(refused(format!(
                    "memmount cannot do what `{name}` in {URL_VARIABLE} asks for; {advice}"
                )));
            }
        }
        match self.values.keys().find(|name| !HARMLESS.contains(&name.as_str())) {
            Some(name) if self.secret.contains(name) => {
                Err(wrong("it has an unknown option, which may be a part of the password"))
            }
            Some(name) => Err(refused(format!(
                "{URL_VARIABLE} has the unknown option `{}`; correct or remove it",
                name.escape_debug()
            ))),
            None => Ok(()),
        }
    }
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|it| it.split_once(']')) {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}
