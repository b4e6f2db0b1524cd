//! The store's pure files, and stand-ins for the journal's types.

#[path = "../../../src/store/author.rs"]
mod author;
#[path = "../../../src/store/entry.rs"]
mod entry;
#[path = "../../../src/store/path.rs"]
mod path;
#[path = "../../../src/store/orphaned_pins.rs"]
mod orphaned_pins;
#[path = "../../../src/store/record.rs"]
mod record;
#[path = "records.rs"]
pub mod records;
#[path = "../../../src/store/temporary.rs"]
mod temporary;
#[path = "../../../src/store/tree.rs"]
mod tree;
#[path = "../../../src/store/review_states.rs"]
mod review_states;

mod review {
    #[derive(Clone, Default)]
    pub struct Rejections;

    impl Rejections {
        pub fn apply(&mut self, _: &super::RejectionStep) {}
    }
}

use std::fmt;
use std::hash::{DefaultHasher, Hasher};

use serde::{Deserialize, Serialize};

pub use author::*;
pub use entry::*;
pub use path::*;
pub use record::*;
pub use tree::View;

pub type Bytes = std::sync::Arc<[u8]>;
pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[error("no journal")]
pub struct Error;

impl Error {
    pub fn kind(&self) -> &'static str {
        "no journal"
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChangeNo(pub u64);

/// The real one's encoding, with a cheaper hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlobId(pub [u8; 32]);

impl BlobId {
    pub fn of(bytes: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(bytes);
        let hash = hasher.finish().to_le_bytes();
        Self(std::array::from_fn(|index| hash[index % hash.len()]))
    }
}

impl fmt::Display for BlobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
