//! The two requests that erase history.

use std::cell::RefCell;

use anyhow::Context;

use super::host::Host;
use super::reads::explain;
use crate::protocol::Erased;
use crate::recall::Recall;
use crate::store::{Author, MemPath, Redaction, SecretText, Store};

pub fn redact(store: &Store, author: &Author, path: &MemPath) -> anyhow::Result<Redaction> {
    let redacted = store.redact(author, path);
    let redaction = redacted.map_err(|error| explain(store, error, None))?;
    store.acknowledge()?;
    Ok(redaction)
}

pub fn redact_text(
    store: &Store,
    recall: &Recall,
    host: &dyn Host,
    author: &Author,
    secret: &[u8],
) -> anyhow::Result<Erased> {
    let secret = SecretText::new(str::from_utf8(secret).context("the secret must be UTF-8 text")?)?;
    // First, so that the store's last step takes their old bytes off the disk too.
    let (trails, failed) = (recall.trails.redact(&secret)?, RefCell::default());
    let before = store.tree();
    let redaction = store.redact_text(author, &secret, || {
        store.subscribers.settle();
        failed.replace(host.flush_without(&secret));
    })?;
    super::review::Shown::after_redaction(store, &before)?;
    store.acknowledge()?;
    Ok(Erased {
        redaction,
        trails,
        failed: failed.into_inner(),
        out_of_reach: host.copies_elsewhere(),
    })
}
