//! Where the server is, and how to connect to each of its hosts.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::URL_VARIABLE;
use super::fault::{self, refused};
use super::tls::{self, Reach};
use super::url::{FORM, Options, wrong, wrong_value};
use super::verifier::Version1;
use crate::journal::Result;

/// How long the server may take to answer.
pub const TIMEOUT: Duration = Duration::from_secs(5);

/// The options that the driver honours: libpq's name, the driver's, and our default. The defaults
/// end the thread of a connection that was given up on.
const DRIVER_OPTIONS: &[(&str, &str, Option<&str>)] = &[
    ("channel_binding", "channel_binding", None),
    ("dbname", "dbname", None),
    ("keepalives", "keepalives", None),
    ("keepalives_count", "keepalives_retries", None),
    ("keepalives_idle", "keepalives_idle", Some("30")),
    ("keepalives_interval", "keepalives_interval", None),
    ("keepalives_retries", "keepalives_retries", None),
    ("options", "options", None),
    ("sslnegotiation", "sslnegotiation", None),
    ("tcp_user_timeout", "tcp_user_timeout", Some("30000")),
    ("user", "user", None),
];

#[derive(Clone)]
pub struct Address {
    pub(super) hosts: Vec<Host>,
    /// The host that the last connection reached. It has passed the check for a pooler.
    pub(super) last_host: Arc<Mutex<Option<usize>>>,
}

#[derive(Clone)]
pub struct Host {
    config: Config,
    tls: MakeRustlsConnect,
    reach: Reach,
    /// How long it may take to connect.
    pub timeout: Duration,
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
        let mut options = Options::parse(url)?;
        let mut config = driver_config(&mut options)?;
        let seconds = options.take("connect_timeout").map_or(Ok(0), |it| it.parse::<i32>());
        let timeout = match seconds.map_err(|_| wrong_value("connect_timeout"))? {
            ..=0 => TIMEOUT,
            seconds => Duration::from_secs(seconds.max(2).unsigned_abs().into()),
        };
        config.connect_timeout(timeout).notice_callback(drop);
        let hosts = hosts(&config, timeout, &mut options)?;
        options.finish()?;
        Ok(Self { hosts, last_host: Arc::default() })
    }
}

fn driver_config(options: &mut Options) -> Result<Config> {
    let mut pairs = String::new();
    let mut add = |name: &str, value: &str| {
        pairs += &format!("{name}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"));
    };
    for (name, driver_name, default) in DRIVER_OPTIONS {
        if let Some(value) = options.take(name).as_deref().or(*default) {
            add(driver_name, value);
        }
    }
    match options.take("target_session_attrs").as_deref() {
        Some("primary") => add("target_session_attrs", "read-write"),
        Some("standby" | "prefer-standby") => {
            return Err(refused(format!(
                "target_session_attrs in {URL_VARIABLE} asks for a standby, which neither takes \
                 nor announces changes; set it to read-write"
            )));
        }
        wanted => add("target_session_attrs", wanted.unwrap_or("any")),
    }
    let name = options.take("application_name").or(options.take("fallback_application_name"));
    add("application_name", name.as_deref().unwrap_or("memmount"));
    let mut config = pairs.parse::<Config>().map_err(|error| wrong(&fault::cause(&error)))?;
    if let Some(password) = options.take_bytes("password") {
        config.password(password);
        options.take("passfile");
    }
    Ok(config)
}

/// The driver would try the hosts itself, but waits for ever on one that accepts and is silent.
fn hosts(common: &Config, timeout: Duration, options: &mut Options) -> Result<Vec<Host>> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|option| {
        Vec::from_iter(options.take(option).iter().flat_map(|it| it.split(',').map(str::to_owned)))
    });
    let count = names.len().max(addresses.len()).max(1);
    if [&names, &addresses].iter().any(|list| ![0, count].contains(&list.len()))
        || ![0, 1, count].contains(&ports.len())
    {
        return Err(wrong("its lists of host, hostaddr and port differ in length"));
    }
    let untaken = options.clone();
    let host = |index: usize| {
        let [name, address, port] = [names.get(index), addresses.get(index), ports.get(index)];
        let [name, address, port] =
            [name, address, port.or(ports.first())].map(|it| it.filter(|it| !it.is_empty()));
        let name = name.or(address).ok_or_else(|| {
            wrong("it names no host; for a local socket, add ?host=/var/run/postgresql")
        })?;
        let address = address.map(|it| it.parse()).transpose().or(Err(wrong_value("hostaddr")))?;
        // Each host takes the same options, since their default depends on where it is.
        options.clone_from(&untaken);
        let reach = Reach::of(name, address);
        let (mode, tls) = tls::connector(options, reach)?;
        let mut config = common.clone();
        config
            .ssl_mode(mode)
            .host(name)
            .port(port.map_or(Ok(5432), |it| it.parse()).or(Err(wrong_value("port")))?);
        if let Some(address) = address {
            config.hostaddr(address);
        } else if name.starts_with('/') {
            // As in libpq: a server has no TLS on its socket.
            config.ssl_mode(SslMode::Disable);
        } else if name.parse::<IpAddr>().is_err() {
            // The driver's limit is for each address of a name, so a dead first one leaves time.
            config.connect_timeout(timeout / 2);
        }
        Ok(Host { config, tls, reach, timeout })
    };
    (0..count).map(host).collect()
}

impl Host {
    pub fn connect(&self) -> std::result::Result<Client, postgres::Error> {
        self.config.connect(self.tls.clone()).or_else(|error| {
            if !self.may_retry_without_tls(&error) {
                return Err(error);
            }
            self.config.clone().ssl_mode(SslMode::Disable).connect(self.tls.clone()).or(Err(error))
        })
    }

    /// As in libpq, `prefer` goes without TLS if the handshake or pg_hba.conf refuses it.
    fn may_retry_without_tls(&self, error: &postgres::Error) -> bool {
        self.config.get_ssl_mode() == SslMode::Prefer
            && match fault::tls_error(error) {
                // psql would encrypt here, so the user does not expect clear text on the network.
                Some(error) if Version1::caused(error) => self.reach == Reach::Local,
                Some(_) => true,
                None => error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION),
            }
    }
}
