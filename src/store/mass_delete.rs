//! One checkout must not empty the others. This is the one rule for a server and for a remote.

use std::time::Duration;

/// Whether file operations that have `deleted` so many memories, and `left` so many, have taken all
/// or most. Such deletes do not spread until a person confirms them.
pub fn is_mass_delete(deleted: usize, left: usize) -> bool {
    (left == 0 && deleted >= 2) || (deleted > left && deleted >= 3)
}

/// Deletes count together, as one burst, while no pause between them is longer.
pub const BURST_PAUSE: Duration = Duration::from_secs(10);
