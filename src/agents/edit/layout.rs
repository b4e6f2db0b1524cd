//! A file's byte order mark and line endings. They are taken off before an edit and put back after
//! it, so that the editors only see clean text.

use crate::text::{BYTE_ORDER_MARK, decode};

pub struct Layout {
    pub has_byte_order_mark: bool,
    /// Every line ending is CRLF. Mixed endings stay in the text.
    is_crlf: bool,
    lacks_final_newline: bool,
}

impl Layout {
    /// `None` if `bytes` are not text.
    pub fn strip(bytes: &[u8]) -> Option<(Self, String)> {
        let text = decode(bytes)?;
        let crlfs = text.matches("\r\n").count();
        let layout = Self {
            has_byte_order_mark: text.len() < bytes.len(),
            is_crlf: crlfs > 0 && crlfs == text.matches('\n').count(),
            lacks_final_newline: !text.is_empty() && !text.ends_with('\n'),
        };
        let mut text = if layout.is_crlf { text.replace("\r\n", "\n") } else { text.to_owned() };
        if layout.lacks_final_newline {
            text.push('\n');
        }
        Some((layout, text))
    }

    pub fn restore(&self, mut text: &str) -> Vec<u8> {
        if self.lacks_final_newline {
            text = text.strip_suffix('\n').unwrap_or(text);
        }
        let mark = if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" };
        let newline = if self.is_crlf { "\r\n" } else { "\n" };
        [mark, &text.replace('\n', newline)].concat().into_bytes()
    }
}
