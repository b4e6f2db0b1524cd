//! Why an operation on the mount fails, and the one table from that to an errno.

use fuser::Errno;

use crate::journal;
use crate::store::{self, PathError};

#[derive(Debug)]
pub enum Error {
    Store(store::Error),
    NotFound,
    NotPermitted,
    Invalid,
    /// The files that are open for writing take all the RAM that they may.
    DraftsFull,
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        Self::Store(error)
    }
}

impl From<PathError> for Error {
    fn from(error: PathError) -> Self {
        Self::Store(error.into())
    }
}

impl From<Error> for Errno {
    fn from(error: Error) -> Self {
        use store::Error as E;
        let error = match error {
            Error::Store(error) => error,
            Error::NotFound => return Self::ENOENT,
            Error::NotPermitted => return Self::EPERM,
            Error::Invalid => return Self::EINVAL,
            Error::DraftsFull => return Self::ENOSPC,
        };
        match error {
            E::NotFound(_) => Self::ENOENT,
            E::Exists(_) => Self::EEXIST,
            E::NotFolder(_) | E::Symlink(_) => Self::ENOTDIR,
            E::IsFolder(_) => Self::EISDIR,
            E::NotEmpty(_) => Self::ENOTEMPTY,
            E::TooLarge(_) => Self::EFBIG,
            E::Personal(_) | E::NeedsPerson { .. } => Self::EPERM,
            E::Closed => Self::EROFS,
            E::Path(PathError::LongName | PathError::LongPath(_) | PathError::Deep) => {
                Self::ENAMETOOLONG
            }
            E::Path(PathError::NotUtf8) => Self::EILSEQ,
            E::Path(_) | E::IntoItself(_) => Self::EINVAL,
            E::Journal(journal::Error::Full) => Self::ENOSPC,
            E::Journal(_)
            | E::Redacted
            | E::NoSuchChange { .. }
            | E::NoHistory
            | E::NoMemories(_)
            | E::Overtaken(..)
            | E::Collisions(_)
            | E::BadSecret(_) => {
                log::error!("an operation on the mount failed: {}", error.kind());
                Self::EIO
            }
        }
    }
}
