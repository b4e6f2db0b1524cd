//! URLs and certificates, each tried with psql as well.

use std::net::TcpListener;

use super::setup::{assert_refused, password};
use super::{hosts, unmounted};
use crate::support::*;

fn psql_connects(url: &str) -> bool {
    let psql = unmounted(Backend::Postgres, url).execute("psql", &["-Xwc", "SELECT", url]);
    psql.code == Some(0)
}

#[track_caller]
fn both_connect(url: &str) {
    assert!(psql_connects(url), "psql refuses {url}");
    let ws = unmounted(Backend::Postgres, url);
    ws.start(&["serve"]).ok();
    ws.create("a.md", url);
}

#[track_caller]
fn both_refuse(url: &str, word: &str) {
    assert!(!psql_connects(url), "psql takes {url}");
    assert_refused(Backend::Postgres, url, word);
}

fn server_of(url: &str) -> &str {
    url.split(['@', '/']).nth(3).unwrap()
}

#[test]
fn the_options_of_libpq_are_taken_or_named() {
    let url = fresh_schema();
    both_connect(&format!(
        "{url}&gssencmode=disable&client_encoding=LATIN1&keepalives=1&keepalives_count=3&sslsni=0\
         &sslcompression=0&fallback_application_name=it's@work&target_session_attrs=primary\
         &krbsrvname=x&passfile=/nowhere&connect_timeout=10&ssl_min_protocol_version=TLSv1.2"
    ));
    let (host, port) = server_of(&url).split_once(':').unwrap();
    let (query, secret) = (url.split_once('?').unwrap().1, password(&url));
    both_connect(&format!(
        "postgresql://?hostaddr={host}&port={port}&dbname=postgres&user=admin&password={secret}&{query}"
    ));
    for (option, word) in [
        ("ssl=true", "does not support TLS"),
        ("requiressl=1", "does not support TLS"),
        ("gssencmode=require", "`gssencmode`"),
        ("channel_binding=require", "channel binding"),
        ("service=team", "`service`"),
        ("pgbouncer=true", "unknown option `pgbouncer`"),
        ("connect_timeout=soon", "`connect_timeout`"),
    ] {
        both_refuse(&format!("{url}&{option}"), word);
    }
    assert_refused(Backend::Postgres, &format!("{url}&sslrootcert=system"), "does not support TLS");
    for option in ["sslcrl", "requirepeer", "require_auth"] {
        assert_refused(Backend::Postgres, &format!("{url}&{option}={secret}"), option);
    }
}

#[test]
fn a_silent_first_host_is_passed_over() {
    let (url, silent) = (fresh_schema(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (real, silent) = (server_of(&url), silent.local_addr().unwrap());
    let via = |hosts: String| format!("{}&connect_timeout=2", url.replace(real, &hosts));
    both_connect(&via(format!("{silent},{real}")));
    both_refuse(&via(format!("{silent},{silent}")), "host 2: no answer in 2 s");
}

/// A server that takes only TLS, and some certificates for it.
struct Secure(Server);

impl Secure {
    fn new() -> Self {
        let server = Server::new();
        Workspace::new(Backend::Memory).sh(&format!(
            "cd {}; key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
             new() {{ openssl req -x509 $key -subj /CN=$2 -keyout $1.key -out $1.crt \"${{@:3}}\"; }}
             leaf() {{ new $1 $2 -CA $3.crt -CAkey $3.key -addext basicConstraints=CA:FALSE \"${{@:4}}\"; }}
             sign() {{ openssl req $key -subj /CN=$2 -keyout $1.key |
                 openssl x509 -req -CA ca.crt -CAkey ca.key -out $1.crt \"${{@:3}}\"; }}
             new ca ca; new stranger ca; new self localhost
             new limited limited -addext 'nameConstraints=permitted;DNS:example.org'
             leaf server server ca -addext subjectAltName=DNS:localhost; leaf common localhost ca
             leaf overruled localhost ca -addext subjectAltName=DNS:example.org
             leaf team db.example.com ca -addext subjectAltName=DNS:db.example.com
             leaf outside db.example.com limited
             sign expired localhost -days -1 -extfile <(echo basicConstraints=CA:FALSE)
             sign client admin
             v1=$(openssl req -help 2>&1 | grep -o -e -x509v1 || true)
             new old localhost -CA ca.crt -CAkey ca.key -config /dev/null $v1
             cp client.key own.key; chown --reference data *.key; chown $UID own.key
             sed -i 's/^host /hostssl /' data/pg_hba.conf",
            server.folder().display()
        ));
        Self(server)
    }

    fn serve(&self, name: &str, settings: &[&str]) {
        let file =
            |kind, end| format!("ssl_{kind}_file={}/{name}.{end}", self.0.folder().display());
        self.0.stop();
        self.0.start(&[&["ssl=on", &file("cert", "crt"), &file("key", "key")], settings].concat());
    }

    fn url(&self, host: &str, mode: &str, root: &str) -> String {
        let root = match root {
            "" => String::new(),
            _ => format!("&sslrootcert={}/{root}", self.0.folder().display()),
        };
        let url = self.0.url.replace("127.0.0.1", host);
        format!("{url}?hostaddr=127.0.0.1&sslmode={mode}{root}")
    }
}

#[test]
fn certificates_are_verified_where_sslmode_says_so() {
    let server = Secure::new();
    server.serve("server", &[]);
    both_connect(&server.0.url);
    both_connect(&server.url("127.0.0.1", "require", ""));
    both_connect(&server.url("127.0.0.1", "verify-ca", "ca.crt"));
    both_connect(&server.url("localhost", "verify-full", "ca.crt"));
    for (host, mode, root, word) in [
        ("localhost", "disable", "", "pg_hba.conf"),
        ("127.0.0.1", "verify-full", "ca.crt", "not valid for name"),
        ("localhost", "verify-full", "", "certificate is not trusted"),
        ("localhost", "verify-ca", "stranger.crt", "certificate is not trusted"),
        ("localhost", "require", "stranger.crt", "certificate is not trusted"),
        ("localhost", "verify-ca", "", "needs sslrootcert"),
        ("localhost", "verify-full", "port", "holds no certificate"),
    ] {
        both_refuse(&server.url(host, mode, root), word);
    }
    // Not compared with psql, which knows `system` only from version 16.
    let system = format!("{}?sslrootcert=system", server.0.url.replace("127.0.0.1", "localhost"));
    assert_refused(Backend::Postgres, &system, "certificate is not trusted");
    for mode in ["disable", "prefer", "require", "verify-ca"] {
        let weaker = format!("{system}&sslmode={mode}");
        assert_refused(Backend::Postgres, &weaker, "needs sslmode=verify-full");
    }
    let trust = format!("SSL_CERT_FILE={}/ca.crt", server.0.folder().display());
    unmounted(Backend::Postgres, &system)
        .sh(&format!("{trust} memmount serve --backend postgres; memmount unmount"));
}

#[test]
fn a_host_that_is_not_local_is_verified_unless_sslmode_says_otherwise() {
    let server = Secure::new();
    // With `hostaddr`, the name is never looked up.
    let url = |host, mode, root| server.url(host, mode, root).replace("&sslmode=&", "&");
    let unsaid = |host| url(host, "", "").replace("&sslmode=", "");
    let refused = |url: &str, word| assert_refused(Backend::Postgres, url, word);
    server.serve("team", &[]);
    for more in ["", "&sslmode=", "&ssl=true", "&requiressl=1", "&requiressl=0"] {
        refused(&(unsaid("db.example.com") + more), "sslrootcert=FILE");
    }
    refused(&url("db.example.com", "", "stranger.crt"), "not trusted");
    refused(&url("other.example.com", "", "ca.crt"), "not valid for name");
    both_connect(&url("db.example.com", "", "ca.crt"));
    both_connect(&url("db.example.com", "require", ""));
    both_connect(&unsaid("localhost"));
    let trust = format!("SSL_CERT_FILE={}/ca.crt", server.0.folder().display());
    unmounted(Backend::Postgres, &unsaid("db.example.com"))
        .sh(&format!("{trust} memmount serve --backend postgres; memmount unmount"));

    // A local host in the list does not speak for the next one.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let list = format!("{},db.example.com", silent.local_addr().unwrap());
    refused(&format!("{},127.0.0.1&connect_timeout=2", unsaid(&list)), "not trusted");

    let plain = fresh_schema().replace("127.0.0.1", "db.example.com") + "&hostaddr=127.0.0.1";
    refused(&plain, "sslmode=disable");
    both_connect(&format!("{plain}&sslmode=disable"));
    both_connect(&format!("{plain}&sslmode=prefer"));
}

#[test]
fn a_certificate_of_version_1_is_refused_by_name() {
    let server = Secure::new();
    let refused = |url: &str| assert_refused(Backend::Postgres, url, "has X.509 version 1");
    for version in ["TLSv1.2", "TLSv1.3"] {
        server.serve("old", &[&format!("ssl_max_protocol_version={version}")]);
        refused(&server.url("localhost", "require", ""));
        refused(&server.url("localhost", "verify-ca", "old.crt"));
        refused(&server.url("localhost", "verify-full", "ca.crt"));
        refused(&server.0.url);
    }
    // Even if the server would take it, only a local connection falls back to clear text.
    let rules = server.0.folder().join("data/pg_hba.conf");
    std::fs::write(rules, "host all all 127.0.0.1/32 scram-sha-256").unwrap();
    server.serve("old", &[]);
    refused(&server.url("db.example.com", "prefer", ""));
    both_connect(&server.0.url);
}

#[test]
fn a_common_name_counts_as_it_does_for_psql() {
    let server = Secure::new();
    let full = |host, root| server.url(host, "verify-full", root);
    for (name, root) in [("common", "ca.crt"), ("self", "self.crt")] {
        server.serve(name, &[]);
        both_connect(&full("localhost", root));
        both_refuse(&full("localhost", "stranger.crt"), "not trusted");
        both_refuse(&full("127.0.0.1", root), "not valid for name");
    }
    for (name, host, root, word) in [
        ("overruled", "localhost", "ca.crt", "not valid for name"),
        ("expired", "localhost", "ca.crt", "xpired"),
        ("outside", "db.example.com", "limited.crt", "limits names"),
    ] {
        server.serve(name, &[]);
        both_refuse(&full(host, root), word);
    }
}

#[test]
fn the_server_may_want_a_client_certificate_or_no_tls() {
    let server = Secure::new();
    let (folder, url) = (server.0.folder().display(), &server.0.url);
    let rule = |rule| std::fs::write(format!("{folder}/data/pg_hba.conf"), rule).unwrap();
    rule("hostssl all all 127.0.0.1/32 cert");
    server.serve("server", &[&format!("ssl_ca_file={folder}/ca.crt")]);
    both_refuse(url, "client certificate");
    both_connect(&format!("{url}?sslcert={folder}/client.crt&sslkey={folder}/own.key"));
    rule("hostnossl all all 127.0.0.1/32 scram-sha-256");
    server.serve("server", &[]);
    both_refuse(&format!("{url}?sslmode=require"), "pg_hba.conf");
    assert!(psql_connects(url));
    hosts::<1>(Backend::Postgres, url)[0].create("a.md", "without TLS");
}
