//! The fields of a certificate that rustls does not show. libpq accepts one that is its own root,
//! or has its host only as the common name, and PostgreSQL's own manual makes such certificates.

use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, Error};
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{NameConstraints, SubjectAltName};
use x509_cert::{TbsCertificate, Version};

pub struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn parse(der: &CertificateDer<'_>) -> Option<Self> {
        x509_cert::Certificate::from_der(der).ok().map(Self)
    }

    fn fields(&self) -> &TbsCertificate {
        &self.0.tbs_certificate
    }

    pub fn is_version_1(&self) -> bool {
        self.fields().version == Version::V1
    }

    pub fn names_as_issuer(&self, other: &Self) -> bool {
        self.fields().issuer == other.fields().subject
    }

    pub fn limits_names(&self) -> bool {
        !matches!(self.fields().get::<NameConstraints>(), Ok(None))
    }

    pub fn check_dates(&self, now: UnixTime) -> Result<(), Error> {
        let dates = self.fields().validity;
        if now.as_secs() < dates.not_before.to_unix_duration().as_secs() {
            Err(CertificateError::NotValidYet.into())
        } else if now.as_secs() > dates.not_after.to_unix_duration().as_secs() {
            Err(CertificateError::Expired.into())
        } else {
            Ok(())
        }
    }

    /// The common name, unless an alternative name of the same kind as `host` overrules it.
    pub fn common_name_for(&self, host: &ServerName<'_>) -> Option<String> {
        let overrules = |name: &GeneralName| match host {
            ServerName::DnsName(_) => matches!(name, GeneralName::DnsName(_)),
            _ => matches!(name, GeneralName::IpAddress(_)),
        };
        let others = self.fields().get::<SubjectAltName>().ok()?;
        if others.is_some_and(|(_, names)| names.0.iter().any(overrules)) {
            return None;
        }
        let mut parts = self.fields().subject.0.iter().flat_map(|part| part.0.iter());
        String::from_utf8(parts.find(|part| part.oid == COMMON_NAME)?.value.value().to_vec()).ok()
    }
}

/// Whether `pattern` matches `host`. A `*` at the start stands for one label of a name.
pub fn covers(pattern: &str, host: &ServerName<'_>) -> bool {
    let text = host.to_str();
    match (pattern.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(_)) => {
            text.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        _ => pattern.eq_ignore_ascii_case(&text),
    }
}
