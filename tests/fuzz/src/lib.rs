//! The daemon's parsers are private modules of a binary, so their files are included here by path,
//! under the same module names. What they need from elsewhere has a small stand-in.

#![allow(dead_code, reason = "the included files serve more than the parsers")]

extern crate self as memmount;

mod mirror;
mod paths;
mod store;
mod text;
mod tool;

pub use mirror::check_mirror;
pub use paths::check_path;
pub use store::records::check_record;
pub use tool::check_request;

mod recall {
    pub mod brief {
        pub const DEFAULT_BUDGET: usize = 8000;
        pub const MIN_BUDGET: usize = 400;
    }
}

mod workspace {
    pub mod personal {
        pub const ONLY_PERSONAL: &str = "only_personal";
    }
}

mod protocol {
    pub const DEFAULT_LIMIT: usize = 10;

    pub mod advice {
        pub fn explain(error: impl ToString) -> String {
            error.to_string()
        }
    }
}

#[derive(Default)]
struct Reply {
    content: String,
    is_error: bool,
}
