//! Splitting a long run of writes into transactions of a moderate size.

use super::{Key, Write};

const BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Batch {
    writes: Vec<Write>,
    bytes: usize,
}

impl Batch {
    /// Returns the writes so far once they are enough.
    pub fn push(&mut self, key: Key, body: Vec<u8>) -> Option<Vec<Write>> {
        self.bytes += body.len();
        self.writes.push((key, Some(body)));
        (self.bytes > BYTES).then(|| self.take())
    }

    pub fn take(&mut self) -> Vec<Write> {
        std::mem::take(self).writes
    }
}
