//! Splitting a long run of writes into pieces of a moderate size.

use super::Write;

const BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Batch {
    writes: Vec<Write>,
    bytes: usize,
}

impl Batch {
    /// Returns the writes so far once they fill a batch.
    pub fn push(&mut self, write: Write) -> Option<Vec<Write>> {
        self.bytes += write.1.as_ref().map_or(0, Vec::len);
        self.writes.push(write);
        (self.bytes > BYTES).then(|| self.take())
    }

    pub fn take(&mut self) -> Vec<Write> {
        std::mem::take(self).writes
    }
}
