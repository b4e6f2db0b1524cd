//! The real model, fetched once in the way that a user fetches it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const CACHE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/cache");

/// A folder that `memmount model install` takes it from.
pub fn fetched_model() -> &'static str {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let home = tempfile::tempdir().unwrap();
        // With our own environment, which may name a proxy or a mirror.
        let mut install = Command::new(env!("CARGO_BIN_EXE_memmount"));
        install.args(["model", "install"]).env("XDG_CACHE_HOME", CACHE);
        let output =
            install.env("HOME", home.path()).env_remove("XDG_STATE_HOME").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Path::new(CACHE).join("memmount/all-MiniLM-L6-v2")
    });
    FOLDER.to_str().unwrap()
}
