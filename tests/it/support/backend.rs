//! The one place that lists the backends. Add one here, and the whole suite runs on it.

#[derive(Clone, Copy, Debug)]
pub enum Backend {
    Memory,
    Disk,
}

impl Backend {
    /// The flags that choose this backend on a first `mount` or `serve`.
    pub fn flags(self) -> Vec<&'static str> {
        vec!["--backend", self.name()]
    }

    /// What `--mirror` needs on this backend.
    pub fn mirror_flags(self) -> &'static [&'static str] {
        &[]
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Disk => "disk",
        }
    }
}

/// Runs each named `fn(&Workspace)` on a fresh mount of every backend.
macro_rules! on_every_backend {
    ($($scenario:ident),+ $(,)?) => {
        $(on_backends!($scenario: memory = Memory, disk = Disk);)+
    };
}

/// The same, for the backends whose memories outlive the daemon.
macro_rules! on_persistent_backends {
    ($($scenario:ident),+ $(,)?) => {
        $(on_backends!($scenario: disk = Disk);)+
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
