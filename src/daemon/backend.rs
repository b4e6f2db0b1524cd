//! Opening the store on the backend that the config names.

use std::sync::Arc;

use anyhow::Context;

use super::config::{Backend, Config};
use super::workspace::DATABASE;
use crate::journal::{Checksum, Guarded, Journal, Sqlite};
use crate::store::{Options, Store};

pub fn open(config: &Config, notices: &mut Vec<String>) -> anyhow::Result<Arc<Store>> {
    let open = || {
        let journal: Arc<dyn Journal> = match config.backend {
            Backend::Disk => Arc::new(Guarded::new(Sqlite::open(DATABASE.as_ref())?, Checksum)),
            Backend::Memory => Arc::new(Guarded::new(Sqlite::in_memory()?, Checksum)),
        };
        Store::open(journal, Options { history_budget: config.history_budget })
    };
    if config.backend == Backend::Memory {
        notices.push("These memories are in RAM only. They go when the daemon stops.".into());
    }
    open().with_context(|| format!("cannot open {DATABASE}"))
}
