//! Where the server is, from its URL. No message repeats the URL, which may hold a password.

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres::config::SslMode;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::fault::{self, refused};
use super::link::PATIENCE;
use super::tls::{self, Verify};
use crate::journal::Result;

pub const URL_VARIABLE: &str = "MEMMOUNT_POSTGRES_URL";
const FORM: &str = "postgres://USER:PASSWORD@HOST/DATABASE";

#[derive(Clone)]
pub struct Address {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Address {
    pub fn from_environment() -> Result<Self> {
        let url = std::env::var(URL_VARIABLE).unwrap_or_default();
        if url.trim().is_empty() {
            return Err(refused(format!("{URL_VARIABLE} is not set; set it to {FORM}")));
        }
        Self::parse(url.trim())
    }

    fn parse(url: &str) -> Result<Self> {
        let wrong = |why: &str| {
            refused(format!(
                "{URL_VARIABLE} is not a valid URL ({why}); write it as {FORM}, with any @ or & \
                 in the password as %40 or %26"
            ))
        };
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err(wrong("it has another scheme"));
        } else if url.matches('@').count() > 1 {
            return Err(wrong("it has more than one @"));
        } else if url.split_once("password=").is_some_and(|(_, rest)| rest.contains('@')) {
            return Err(wrong("it has an @ in its options"));
        }
        // The driver knows neither `sslrootcert` nor the modes that verify.
        let host = url.find('@').unwrap_or(0);
        let (start, query) = url.split_at(url[host..].find('?').map_or(url.len(), |at| host + at));
        let (mut mode, mut roots, mut others) = ("prefer", None, Vec::new());
        for option in query.split(['?', '&']).filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", value)) => {
                    roots = Some(PathBuf::from(&*percent_decode_str(value).decode_utf8_lossy()));
                }
                _ => others.push(option),
            }
        }
        let (ssl, verify) = match mode {
            "disable" => (SslMode::Disable, Verify::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, Verify::Nothing),
            "require" if roots.is_none() => (SslMode::Require, Verify::Nothing),
            "require" | "verify-ca" => (SslMode::Require, Verify::Issuer),
            "verify-full" => (SslMode::Require, Verify::IssuerAndName),
            _ => return Err(wrong("its sslmode is unknown")),
        };
        let parsed = format!("{start}?{}", others.join("&")).parse::<Config>();
        // An unknown option may be the rest of a password.
        let mut config = parsed.map_err(|error| match fault::cause(&error) {
            cause if cause.starts_with("unknown option") => wrong("it has an unknown option"),
            cause => wrong(&cause),
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(wrong("it names no host"));
        } else if config.get_application_name().is_none() {
            config.application_name("memmount");
        }
        // These end the thread of a connection that was given up on.
        config.connect_timeout(PATIENCE).tcp_user_timeout(Duration::from_secs(30));
        config.keepalives_idle(Duration::from_secs(30)).ssl_mode(ssl);
        config.notice_callback(drop);
        let roots = roots.filter(|path| path.as_os_str() != "system");
        Ok(Self { config, tls: tls::connector(verify, roots.as_deref())? })
    }

    pub(super) fn connect(&self) -> std::result::Result<Client, postgres::Error> {
        self.config.connect(self.tls.clone())
    }
}
