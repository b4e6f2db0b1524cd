//! What `sslmode` asks of the server's certificate, as libpq has it.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::fault::refused;
use crate::journal::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verify {
    Nothing,
    Issuer,
    IssuerAndName,
}

#[derive(Debug)]
struct Verifier {
    verify: Verify,
    trusted: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Trusts the certificates in the file `roots`, or else the system's.
pub fn connector(verify: Verify, roots: Option<&Path>) -> Result<MakeRustlsConnect> {
    let trusted = match (verify, roots) {
        (Verify::Nothing, _) => Vec::new(),
        (_, Some(path)) => read_certificates(path)?,
        // Anyone can get a public authority's certificate for some name.
        (Verify::Issuer, None) => {
            return Err(refused("sslmode=verify-ca needs sslrootcert=FILE; or use verify-full"));
        }
        (Verify::IssuerAndName, None) => rustls_native_certs::load_native_certs().certs,
    };
    #[expect(deprecated, reason = "the other provider is a far larger C build")]
    let provider = Arc::new(ring::default_provider());
    let verifier =
        Verifier { verify, trusted, algorithms: provider.signature_verification_algorithms };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| refused(error.to_string()))?.dangerous();
    let config = builder.with_custom_certificate_verifier(Arc::new(verifier));
    Ok(MakeRustlsConnect::new(config.with_no_client_auth()))
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    let why = match read {
        Ok(certificates) if !Vec::is_empty(&certificates) => return Ok(certificates),
        Ok(_) => "it holds no certificate".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(refused(format!("cannot use sslrootcert {} ({why}); name a PEM file", path.display())))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> std::result::Result<ServerCertVerified, rustls::Error> {
        let parsed = || ParsedCertificate::try_from(certificate);
        // A self-signed certificate is its own root, which no chain can show.
        if self.verify != Verify::Nothing && !self.trusted.contains(certificate) {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(self.trusted.iter().cloned());
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&parsed()?, &roots, chain, now, algorithms)?;
        }
        if self.verify == Verify::IssuerAndName {
            verify_server_name(&parsed()?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
