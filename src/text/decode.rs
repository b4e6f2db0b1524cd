//! Turning bytes into text. This is the one rule for what counts as text.

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// git's test. What passes has lines to merge, whatever its encoding.
pub fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, bytes).is_some()
}

/// The text without its byte order mark. None if the bytes are binary, or not UTF-8.
pub fn decode(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(strip_mark(bytes)).ok().filter(|_| !is_binary(bytes))
}

/// For bytes that need not be UTF-8, such as a line of JSON before it is parsed.
pub fn strip_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes)
}
