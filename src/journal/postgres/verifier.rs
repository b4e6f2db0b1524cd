//! Whether the server's certificate is good enough for the `sslmode`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};

use super::certificate::{Certificate, covers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verify {
    Nothing,
    Issuer,
    IssuerAndName,
}

#[derive(Debug)]
pub struct Verifier {
    pub verify: Verify,
    pub trusted: Vec<CertificateDer<'static>>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

/// rustls cannot read a certificate of X.509 version 1, not even to check the handshake.
#[derive(Debug, thiserror::Error)]
#[error("the certificate has X.509 version 1")]
pub struct Version1;

impl Version1 {
    pub fn caused(error: &Error) -> bool {
        matches!(error, Error::InvalidCertificate(CertificateError::Other(why)) if why.0.is::<Self>())
    }
}

fn distrust(why: String) -> Error {
    let why = Box::<dyn std::error::Error + Send + Sync>::from(why);
    CertificateError::Other(OtherError(Arc::from(why))).into()
}

impl Verifier {
    fn roots(&self) -> impl Iterator<Item = Certificate> {
        self.trusted.iter().filter_map(Certificate::parse)
    }

    fn check_issuer(
        &self,
        der: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        let algorithms = self.algorithms.all;
        // A self-signed certificate is its own root, which no chain can show.
        if self.trusted.contains(der) {
            Certificate::parse(der).map_or(Ok(()), |it| it.check_dates(now))
        } else {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(self.trusted.iter().cloned());
            let parsed = ParsedCertificate::try_from(der)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots, chain, now, algorithms)
        }
    }

    fn check_name(
        &self,
        der: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
    ) -> Result<(), Error> {
        let by_alternative =
            ParsedCertificate::try_from(der).and_then(|it| verify_server_name(&it, host));
        let common = Certificate::parse(der).and_then(|it| it.common_name_for(host));
        let (Err(_), Some(name)) = (&by_alternative, common) else { return by_alternative };
        let sent = Vec::from_iter([der].into_iter().chain(chain).filter_map(Certificate::parse));
        let mut roots = self.roots().filter(|root| sent.iter().any(|it| it.names_as_issuer(root)));
        // A certificate that cannot be read might limit names.
        let has_unreadable = sent.len() != 1 + chain.len();
        if !covers(&name, host) {
            Err(distrust(format!("it is for {name:?}, and not valid for name {:?}", host.to_str())))
        } else if has_unreadable {
            Err(distrust("its chain cannot be read, so it needs a subjectAltName".into()))
        // rustls checks name constraints only against alternative names.
        } else if sent.iter().any(Certificate::limits_names)
            || roots.any(|root| root.limits_names())
        {
            Err(distrust("its authority limits names, so it needs a subjectAltName".into()))
        } else {
            Ok(())
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if Certificate::parse(certificate).is_some_and(|it| it.is_version_1()) {
            return Err(CertificateError::Other(OtherError(Arc::new(Version1))).into());
        }
        if self.verify != Verify::Nothing {
            self.check_issuer(certificate, chain, now)?;
        }
        if self.verify == Verify::IssuerAndName {
            self.check_name(certificate, chain, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
