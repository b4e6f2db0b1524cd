//! The one merge of texts, and the one of trees. A door supplies the base, its own version and a
//! policy. "Ours" is always what the store has, and "theirs" is what arrives.

mod lines;
mod renames;
mod rewordings;
mod stage;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod version;

pub(super) use lines::{edits, join, splice, words};
pub use lines::{has_words, kept_lines, line_distance, lines, worded_lines};
pub use renames::{Texts, renames};
pub use stage::Changeset;
pub use text::{OnConflict, merge};
pub use tree::merge_trees;
pub use version::{Version, Versions};
