//! What libpq accepts and rustls does not: certificates of version 1, and those that have their
//! host only as the common name. PostgreSQL's own manual makes such certificates.

use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::{CertificateError, Error};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode, asn1::AnyRef};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, NameConstraints, SubjectAltName};
use x509_cert::{TbsCertificate, Version, spki::AlgorithmIdentifierOwned};

type Algorithms = [&'static dyn SignatureVerificationAlgorithm];

pub struct Certificate(x509_cert::Certificate);

/// Whether `id` is `named`, which lacks the outer tag.
fn is(id: &AlgorithmIdentifierOwned, named: &[u8]) -> bool {
    id.to_der().is_ok_and(|der| AnyRef::from_der(&der).is_ok_and(|it| it.value() == named))
}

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

    pub fn key(&self) -> Option<SubjectPublicKeyInfoDer<'static>> {
        self.fields().subject_public_key_info.to_der().ok().map(Into::into)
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

    pub fn has_signed(&self, message: &[u8], signature: &[u8], algorithms: &Algorithms) -> bool {
        let key = &self.fields().subject_public_key_info;
        algorithms.iter().any(|it| {
            is(&key.algorithm, &it.public_key_alg_id())
                && it
                    .verify_signature(key.subject_public_key.raw_bytes(), message, signature)
                    .is_ok()
        })
    }

    pub fn has_issued(&self, other: &Self, algorithms: &Algorithms) -> bool {
        let is_authority = match self.fields().get::<BasicConstraints>() {
            Ok(Some((_, constraints))) => constraints.ca,
            _ => self.is_version_1() && self.names_as_issuer(self),
        };
        let mut named = algorithms.to_vec();
        named.retain(|it| is(&other.0.signature_algorithm, &it.signature_alg_id()));
        let signed = |body: Vec<u8>| self.has_signed(&body, other.0.signature.raw_bytes(), &named);
        is_authority && other.names_as_issuer(self) && other.fields().to_der().is_ok_and(signed)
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

/// A `*` at the start stands for one label of a name.
pub fn covers(pattern: &str, host: &ServerName<'_>) -> bool {
    let text = host.to_str();
    match (pattern.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(_)) => {
            text.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        _ => pattern.eq_ignore_ascii_case(&text),
    }
}
