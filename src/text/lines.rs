//! Finding places in a long text without going through its lines one by one.

use memchr::{memchr, memchr_iter, memrchr};

/// Arrays of this size are compared inline. Slices go to `memcmp`, which in musl takes byte by byte.
const BLOCK: usize = 32;

pub fn newlines(text: impl AsRef<[u8]>) -> usize {
    memchr_iter(b'\n', text.as_ref()).count()
}

/// Where the line starts that has the byte at `offset`.
pub fn line_start(text: &[u8], offset: usize) -> usize {
    memrchr(b'\n', &text[..offset]).map_or(0, |newline| newline + 1)
}

/// Where the line after that one starts, or else the text's end.
pub fn next_line_start(text: &[u8], offset: usize) -> usize {
    memchr(b'\n', &text[offset..]).map_or(text.len(), |newline| offset + newline + 1)
}

/// The two texts without the lines that both start or end with, but for `context` bytes of those.
pub fn changed_lines<'a>(old: &'a [u8], new: &'a [u8], context: usize) -> [&'a [u8]; 2] {
    let start = line_start(old, shared_start(old, new).saturating_sub(context));
    let (old, new) = (&old[start..], &new[start..]);
    let shared = shared_end(old, new).saturating_sub(context);
    let rest = old.len() - next_line_start(old, old.len() - shared);
    [&old[..old.len() - rest], &new[..new.len() - rest]]
}

/// How many bytes both start with.
pub fn shared_start(one: &[u8], other: &[u8]) -> usize {
    let blocks = one.as_chunks::<BLOCK>().0.iter().zip(other.as_chunks::<BLOCK>().0);
    let whole = BLOCK * blocks.take_while(|(a, b)| a == b).count();
    whole + one[whole..].iter().zip(&other[whole..]).take_while(|(a, b)| a == b).count()
}

fn shared_end(one: &[u8], other: &[u8]) -> usize {
    let blocks =
        one.as_rchunks::<BLOCK>().1.iter().rev().zip(other.as_rchunks::<BLOCK>().1.iter().rev());
    let whole = BLOCK * blocks.take_while(|(a, b)| a == b).count();
    let bytes =
        one[..one.len() - whole].iter().rev().zip(other[..other.len() - whole].iter().rev());
    whole + bytes.take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::changed_lines;

    #[test]
    fn only_whole_lines_that_both_have_are_left_out() {
        let long = "same\n".repeat(1000);
        for (old, new, context, expected) in [
            ("a\nb\n", "a\nb\nc\n", 0, ["", "c\n"]),
            ("a\nb", "a\nbc\n", 0, ["b", "bc\n"]),
            ("a\nb\nc\n", "a\nxb\nc\n", 0, ["b\n", "xb\n"]),
            ("a\nb\nc\nd\ne\n", "a\nb\nC\nd\ne\n", 2, ["b\nc\nd\n", "b\nC\nd\n"]),
            (&format!("{long}a\n{long}"), &format!("{long}b\n{long}"), 0, ["a\n", "b\n"]),
        ] {
            let found = changed_lines(old.as_bytes(), new.as_bytes(), context);
            assert_eq!(found, expected.map(str::as_bytes), "{old:.20} {new:.20}");
        }
    }
}
