//! What the URL's `ssl…` options ask for, as libpq has them. But without `sslmode`, a host that is
//! not local is verified: whoever is on the way could read the password and write the memories.

use std::net::IpAddr;
use std::sync::Arc;

use postgres::config::SslMode;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::URL_VARIABLE;
use super::fault::refused;
use super::url::{Options, wrong, wrong_value};
use super::verifier::{Verifier, Verify};
use crate::journal::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Local,
    Network,
}

impl Reach {
    /// A name that resolves to this machine is not local, since DNS answers can be forged.
    pub fn of(name: &str, address: Option<IpAddr>) -> Self {
        let is_own = |it: IpAddr| it.to_canonical().is_loopback() || it.is_unspecified();
        let is_local = name.starts_with('/')
            || name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(is_own);
        if is_local && address.is_none_or(is_own) { Self::Local } else { Self::Network }
    }
}

pub fn connector(options: &mut Options, reach: Reach) -> Result<(SslMode, MakeRustlsConnect)> {
    let (mode, verify, trusted) = trust(options, reach)?;
    #[expect(deprecated, reason = "the other provider is a far larger C build")]
    let provider = Arc::new(ring::default_provider());
    let own = own_certificate(options, &provider)?;
    let verifier =
        Verifier { verify, trusted, algorithms: provider.signature_verification_algorithms };
    let builder =
        ClientConfig::builder_with_provider(provider).with_protocol_versions(&versions(options)?);
    let builder = builder.map_err(|error| refused(error.to_string()))?.dangerous();
    let builder = builder.with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match own {
        Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = options.take("sslsni").is_none_or(|it| it == "1");
    // A server insists on it with sslnegotiation=direct.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok((mode, MakeRustlsConnect::new(config)))
}

fn trust(
    options: &mut Options,
    reach: Reach,
) -> Result<(SslMode, Verify, Vec<CertificateDer<'static>>)> {
    let (mode, roots) = (options.take("sslmode"), options.take("sslrootcert"));
    let needs_tls = options.take("requiressl").is_some_and(|it| it != "0");
    let mode = match mode.as_deref() {
        None if reach == Reach::Network || roots.as_deref() == Some("system") => "verify-full",
        None | Some("disable" | "allow" | "prefer") if needs_tls => "require",
        mode => mode.unwrap_or("prefer"),
    };
    let (mode, verify) = match (mode, roots.as_deref()) {
        ("verify-full", None | Some("system")) => {
            let trusted = rustls_native_certs::load_native_certs().certs;
            return Ok((SslMode::Require, Verify::IssuerAndName, trusted));
        }
        // Anyone can get a public authority's certificate for some name.
        (_, Some("system")) => {
            return Err(refused(format!(
                "sslrootcert=system needs sslmode=verify-full; set that in {URL_VARIABLE}"
            )));
        }
        ("verify-ca", None) => {
            return Err(refused("sslmode=verify-ca needs sslrootcert=FILE; or use verify-full"));
        }
        ("disable", _) => (SslMode::Disable, Verify::Nothing),
        ("allow" | "prefer", _) => (SslMode::Prefer, Verify::Nothing),
        ("require", None) => (SslMode::Require, Verify::Nothing),
        ("require" | "verify-ca", _) => (SslMode::Require, Verify::Issuer),
        ("verify-full", _) => (SslMode::Require, Verify::IssuerAndName),
        _ => return Err(wrong("its sslmode is unknown")),
    };
    let roots = roots.filter(|_| verify != Verify::Nothing);
    Ok((mode, verify, roots.map_or(Ok(Vec::new()), |it| read_certificates("sslrootcert", &it))?))
}

fn versions(options: &mut Options) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let mut minor = |option, default| match options.take(option) {
        None => Ok(default),
        Some(name) => ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]
            .iter()
            .position(|it| it.eq_ignore_ascii_case(&name))
            .ok_or_else(|| wrong_value(option)),
    };
    let allowed = minor("ssl_min_protocol_version", 0)?..=minor("ssl_max_protocol_version", 3)?;
    let known = [(3, &TLS13), (2, &TLS12)].into_iter().filter(|(it, _)| allowed.contains(it));
    let versions = Vec::from_iter(known.map(|(_, version)| version));
    if versions.is_empty() {
        return Err(refused(format!(
            "ssl_max_protocol_version in {URL_VARIABLE} rules out TLS 1.2 and 1.3; raise it"
        )));
    }
    Ok(versions)
}

fn own_certificate(
    options: &mut Options,
    provider: &CryptoProvider,
) -> Result<Option<CertifiedKey>> {
    let (chain, path) = match (options.take("sslcert"), options.take("sslkey")) {
        (None, None) => return Ok(None),
        (Some(chain), Some(path)) => (read_certificates("sslcert", &chain)?, path),
        _ => return Err(refused(format!("give both sslcert and sslkey in {URL_VARIABLE}"))),
    };
    let unusable = |why: String| {
        refused(format!("cannot use sslkey {path} ({why}); name a PEM file without a passphrase"))
    };
    let key = PrivateKeyDer::from_pem_file(&path).map_err(|it| unusable(it.to_string()))?;
    let key = provider.key_provider.load_private_key(key).map_err(|it| unusable(it.to_string()))?;
    Ok(Some(CertifiedKey::new(chain, key)))
}

fn read_certificates(option: &str, path: &str) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    let why = match read {
        Ok(certificates) if !Vec::is_empty(&certificates) => return Ok(certificates),
        Ok(_) => "it holds no certificate".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(refused(format!("cannot use {option} {path} ({why}); name a PEM file")))
}

#[cfg(test)]
mod tests {
    use super::Reach;

    #[test]
    fn a_host_is_local_if_its_name_and_its_address_are() {
        for name in ["/run/postgresql", "LocalHost", "127.0.0.2", "::1", "::ffff:127.0.0.1"] {
            assert_eq!(Reach::of(name, None), Reach::Local, "{name}");
            assert_eq!(Reach::of(name, "10.0.0.7".parse().ok()), Reach::Network, "{name}");
        }
        for name in ["db", "10.0.0.7", "fd00::7", "localhost.example.org", "127.example.org"] {
            assert_eq!(Reach::of(name, None), Reach::Network, "{name}");
        }
    }
}
