//! The one table from what goes wrong with PostgreSQL to what the user should do.

use std::error::Error as _;
use std::fmt::Display;
use std::io;

use postgres::error::{DbError, Severity, SqlState};
use rustls::CertificateError;

use super::URL_VARIABLE;
use super::verifier::Version1;
use crate::journal::Error;

pub fn refused(why: impl Into<String>) -> Error {
    Error::Refused(why.into())
}

pub fn away(cause: impl Into<String>) -> Error {
    Error::Away { server: "PostgreSQL", cause: cause.into() }
}

pub fn diverged() -> Error {
    Error::ReadOnly(
        "PostgreSQL lacks changes that this machine has: it was restored to an earlier point, or \
         the URL names another database. Nothing can be changed here until you choose. To keep \
         this machine's memories, run `memmount migrate --to postgres --store NEW`. To take the \
         server's, unmount and move .memmount/store.db away"
            .into(),
    )
}

pub fn not_upgraded(why: &Error) -> Error {
    Error::ReadOnly(format!(
        "the tables on PostgreSQL have an older format, and could not be upgraded. Start this \
         memmount once as the user who owns them. The attempt ended with: {why}"
    ))
}

/// For a failure after which the change may be on the server.
pub fn unsure(error: Error) -> Error {
    Error::Unsure(match error {
        Error::Away { server, cause } => format!("{server} went away: {cause}"),
        other => other.to_string(),
    })
}

pub fn cause(error: &postgres::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

pub fn tls_error(error: &postgres::Error) -> Option<&rustls::Error> {
    error.source()?.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref()
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        if let Some(answer) = error.as_db_error() {
            return from_server(answer);
        }
        let cause = cause(&error);
        match tls_error(&error) {
            Some(error) if Version1::caused(error) => refused(
                "PostgreSQL's certificate has X.509 version 1, which memmount cannot use with any \
                 sslmode; give the server one of version 3: sign its request again with `openssl \
                 x509 -req -extfile FILE`, where FILE holds subjectAltName=DNS:HOST",
            ),
            Some(rustls::Error::InvalidCertificate(CertificateError::Other(why))) => untrusted(why),
            Some(rustls::Error::InvalidCertificate(why)) => untrusted(why),
            None if error.source().is_none_or(|it| it.is::<io::Error>()) => away(cause),
            // The driver has no type for this.
            None if cause == "server does not support TLS" => refused(format!(
                "PostgreSQL does not support TLS, which a host that is not local needs unless \
                 sslmode says otherwise; set `ssl = on` on the server, or, if you trust the whole \
                 network, sslmode=disable in {URL_VARIABLE}"
            )),
            // Such as a missing password.
            _ => refused(format!("cannot connect to PostgreSQL ({cause}); check {URL_VARIABLE}")),
        }
    }
}

fn untrusted(why: impl Display) -> Error {
    refused(format!(
        "PostgreSQL's certificate is not trusted ({why}); in {URL_VARIABLE}, use the host name \
         that it is for, and give its authority's certificate as sslrootcert=FILE. With \
         sslmode=require and no sslrootcert, the connection is encrypted but anyone could be the \
         server"
    ))
}

fn from_server(answer: &DbError) -> Error {
    let advice = match *answer.code() {
        SqlState::INVALID_PASSWORD => format!("check the user and password in {URL_VARIABLE}"),
        SqlState::INVALID_AUTHORIZATION_SPECIFICATION => {
            format!("check the user and sslmode in {URL_VARIABLE}, and the server's pg_hba.conf")
        }
        SqlState::INVALID_CATALOG_NAME => {
            format!("create it with `createdb`, or name another in {URL_VARIABLE}")
        }
        SqlState::INSUFFICIENT_PRIVILEGE | SqlState::INVALID_SCHEMA_NAME => {
            "the user lacks a privilege: grant CREATE on the schema for the first start, and \
             SELECT, INSERT, UPDATE and DELETE on the memmount_ tables"
                .into()
        }
        SqlState::UNDEFINED_TABLE => return diverged(),
        SqlState::DISK_FULL => return Error::Full,
        SqlState::LOCK_NOT_AVAILABLE => "another host is holding the store; try again".into(),
        SqlState::READ_ONLY_SQL_TRANSACTION => format!("name the primary server in {URL_VARIABLE}"),
        // These end the connection, perhaps after a commit.
        _ if answer.parsed_severity() != Some(Severity::Error) => {
            return away(answer.message());
        }
        _ => "see the server's log".into(),
    };
    refused(format!("PostgreSQL says: {}; {advice}", answer.message()))
}
