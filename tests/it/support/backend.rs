//! The one place that lists the backends. Add one here, and the whole suite runs on it.

#[derive(Clone, Copy, Debug)]
pub enum Backend {
    Memory,
    Disk,
    Encrypted,
    Postgres,
    SealedPostgres,
}

impl Backend {
    /// The flags that choose this backend on a first `mount` or `serve`.
    pub fn flags(self) -> Vec<&'static str> {
        let key: &[&str] = if self.is_sealed() { &["--key-file", "../key"] } else { &[] };
        [&["--backend", self.name()], key].concat()
    }

    pub fn is_shared(self) -> bool {
        self.name() == "postgres"
    }

    pub fn is_sealed(self) -> bool {
        matches!(self, Self::Encrypted | Self::SealedPostgres)
    }

    /// What `--mirror` needs on this backend.
    pub fn mirror_flags(self) -> &'static [&'static str] {
        if self.is_sealed() { &["--allow-plaintext-mirror"] } else { &[] }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Disk => "disk",
            Self::Encrypted => "encrypted",
            Self::Postgres | Self::SealedPostgres => "postgres",
        }
    }
}

/// Runs each named `fn(&Workspace)` on a fresh mount of every backend.
macro_rules! on_every_backend {
    ($($scenario:ident),+ $(,)?) => {
        $(on_backends!($scenario:
            memory = Memory, disk = Disk, encrypted = Encrypted,
            postgres = Postgres, sealed_postgres = SealedPostgres
        );)+
    };
}

/// The same, for the backends whose memories outlive the daemon.
macro_rules! on_persistent_backends {
    ($($scenario:ident),+ $(,)?) => {
        $(on_backends!($scenario:
            disk = Disk, encrypted = Encrypted, postgres = Postgres, sealed_postgres = SealedPostgres
        );)+
    };
}

macro_rules! on_backends {
    ($scenario:ident: $($test:ident = $backend:ident),+) => {
        mod $scenario {
            use $crate::support::{Backend, Workspace};
            $(
                #[test]
                fn $test() {
                    super::$scenario(&Workspace::mounted(Backend::$backend));
                }
            )+
        }
    };
}
