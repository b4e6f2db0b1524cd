//! Whether the server's certificate is good enough for the `sslmode`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
    verify_tls13_signature_with_raw_key,
};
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

fn distrust(why: String) -> Error {
    let why = Box::<dyn std::error::Error + Send + Sync>::from(why);
    CertificateError::Other(OtherError(Arc::from(why))).into()
}

fn version_1(der: &CertificateDer<'_>) -> Option<Certificate> {
    Certificate::parse(der).filter(Certificate::is_version_1)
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
        } else if let Some(old) = version_1(der) {
            let issuer = self.roots().find(|root| root.has_issued(&old, algorithms));
            let why = "it has version 1, and no authority in sslrootcert signed it directly";
            issuer.ok_or_else(|| distrust(why.into()))?.check_dates(now).and(old.check_dates(now))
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
        // Such a one might limit names.
        let has_unreadable = sent.len() != 1 + chain.len();
        if !covers(&name, host) {
            Err(distrust(format!("it is for {name:?}, and not valid for name {:?}", host.to_str())))
        } else if has_unreadable {
            Err(distrust("its chain cannot be read, so it needs a subjectAltName".into()))
        // rustls holds an authority to its limits only for alternative names.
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
        let Some(old) = version_1(certificate) else {
            return verify_tls12_signature(message, certificate, signed, &self.algorithms);
        };
        let mut named = self.algorithms.mapping.iter().filter(|(it, _)| *it == signed.scheme);
        let valid = named.any(|(_, them)| old.has_signed(message, signed.signature(), them));
        valid.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match version_1(certificate).and_then(|old| old.key()) {
            Some(key) => {
                verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
            }
            None => verify_tls13_signature(message, certificate, signed, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
