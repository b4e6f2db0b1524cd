//! The helpers for text that the parsers use.

#[path = "../../../src/text/decode.rs"]
mod decode;
#[path = "../../../src/text/fences.rs"]
mod fences;
#[path = "../../../src/text/lines.rs"]
mod lines;
#[path = "../../../src/text/programs.rs"]
pub mod programs;

pub use decode::*;
pub use fences::*;
pub use lines::*;
