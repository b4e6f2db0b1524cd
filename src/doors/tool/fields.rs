//! Taking the known fields out of a request line. A whole JSON tree can take thirty times the
//! room of its text, so all else is skipped unread.

use std::fmt;

use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::Refusal;
use super::strays::Stray;
use crate::workspace::personal::ONLY_PERSONAL;

const KNOWN: [&str; 18] = [
    "command",
    "path",
    "view_range",
    "file_text",
    "old_str",
    "new_str",
    "insert_line",
    "insert_text",
    "old_path",
    "new_path",
    "query",
    "limit",
    "budget",
    "id",
    "agent",
    "if_sha256",
    "advise",
    ONLY_PERSONAL,
];
/// The longest value that is not a string.
pub const MAX_OTHER: usize = 64 << 10;

/// How many unknown fields are looked at.
const MAX_UNKNOWN: usize = 256;

/// The known fields, and the names of the others.
pub type KnownAndUnknown = (Map<String, Value>, Vec<Stray>);

/// Whether a value is empty, zero or false.
pub fn is_blank(json: &str) -> bool {
    matches!(json, "\"\"" | "0" | "false" | "[]" | "{}")
}

struct Known;

impl<'de> Visitor<'de> for Known {
    type Value = KnownAndUnknown;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let (mut fields, mut unknown) = (Map::new(), Vec::new());
        while let Some((name, raw)) = entries.next_entry::<String, &RawValue>()? {
            if !KNOWN.contains(&name.as_str()) {
                if raw.get() != "null" && unknown.len() < MAX_UNKNOWN {
                    let (name, is_blank) = (format!("{name:.100}"), is_blank(raw.get()));
                    unknown.push(Stray { name, is_blank, is_foreign: false });
                }
                continue;
            } else if raw.get().len() > MAX_OTHER && !raw.get().starts_with('"') {
                return Err(Error::custom(format!("`{name}` is over {} KiB", MAX_OTHER >> 10)));
            }
            fields.insert(name, serde_json::from_str(raw.get()).map_err(Error::custom)?);
        }
        Ok((fields, unknown))
    }
}

pub fn read(line: &[u8]) -> Result<KnownAndUnknown, Refusal> {
    let line = crate::text::strip_mark(line).trim_ascii();
    let refuse = |cause: &dyn fmt::Display| {
        Refusal::bad_request(format!(
            "Error: A request must be one JSON object on one line ({cause})"
        ))
    };
    // serde's message for this quotes the whole value, however long.
    if !line.starts_with(b"{") {
        return Err(refuse(&"not an object"));
    }
    let mut json = serde_json::Deserializer::from_slice(line);
    let fields = json.deserialize_map(Known).map_err(|error| refuse(&error))?;
    json.end().map_err(|error| refuse(&error))?;
    Ok(fields)
}
