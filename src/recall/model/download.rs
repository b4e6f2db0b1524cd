//! Fetching a file from Hugging Face, or from the mirror in `HF_ENDPOINT`.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::Response;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

const HUB: &str = "https://huggingface.co";
const MAX_REDIRECTS: usize = 10;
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

/// A mirror may have only the branch `main`, and the file's hash tells whether that will do.
pub fn open(repository: &str, revision: &str, path: &str) -> anyhow::Result<Box<dyn Read>> {
    let agent = agent();
    let at =
        |revision| get(&agent, format!("{}/{repository}/resolve/{revision}/{path}", endpoint()));
    let response = match at(revision) {
        Err(ureq::Error::StatusCode(_)) => at("main"),
        response => response,
    };
    Ok(Box::new(response?.into_body().into_reader()))
}

/// Such as `https://host:8443`.
fn origin(url: &str) -> &str {
    url.match_indices('/').nth(2).map_or(url, |(end, _)| &url[..end])
}

/// The token follows a redirect within the endpoint, and no other. The library cannot tell ports apart.
fn get(agent: &Agent, mut url: String) -> Result<Response<Body>, ureq::Error> {
    let token = std::env::var("HF_TOKEN").ok().filter(|token| !token.trim().is_empty());
    let Some(token) = token else { return agent.get(url).call() };
    let own = origin(&url).to_owned();
    for _ in 0..MAX_REDIRECTS {
        let request = agent.get(&url).header("Authorization", format!("Bearer {}", token.trim()));
        let response = request.config().max_redirects(0).build().call()?;
        let location = response.headers().get("Location").and_then(|it| it.to_str().ok());
        url = match location.filter(|_| response.status().is_redirection()) {
            None => return Ok(response),
            Some(path) if path.starts_with('/') => format!("{own}{path}"),
            Some(other) if origin(other) == own => other.to_owned(),
            Some(other) => return agent.get(other).call(),
        };
    }
    Err(ureq::Error::TooManyRedirects)
}

/// The usual proxy variables and the system's authorities apply.
fn agent() -> Agent {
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
    config.build().new_agent()
}
