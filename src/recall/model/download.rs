//! Fetching a file from Hugging Face, or from the mirror in `HF_ENDPOINT`.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

const HUB: &str = "https://huggingface.co";
const TIMEOUT: Option<Duration> = Some(Duration::from_secs(30));
/// A mirror may first have to fetch the file itself.
const ANSWER_TIMEOUT: Option<Duration> = Some(Duration::from_secs(300));

fn endpoint() -> String {
    let set = std::env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
    set.as_deref().unwrap_or(HUB).trim_end_matches('/').to_owned()
}

/// Without a user and a password.
pub fn shown_endpoint() -> String {
    endpoint().rsplit('@').next().unwrap_or_default().to_owned()
}

/// The usual proxy variables and the system's authorities apply.
pub fn open(repository: &str, path: &str) -> anyhow::Result<Box<dyn Read>> {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots = Vec::from_iter(roots.iter().map(|root| Certificate::from_der(root).to_owned()));
    #[expect(deprecated, reason = "the other provider is a far larger C build")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&roots))
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("memmount/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(TIMEOUT)
        .timeout_per_read(ANSWER_TIMEOUT);
    let url = format!("{}/{repository}/resolve/main/{path}", endpoint());
    Ok(Box::new(config.build().new_agent().get(url).call()?.into_body().into_reader()))
}
