//! Reading a hook's event from stdin. With a large one, most of the time would go to fresh memory.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};

use serde_json::Value;
use serde_json::value::RawValue;

use crate::text;

/// So that the buffer need not move. What is not filled costs nothing, unless it is zeroed.
const USUAL_MOST_BYTES: usize = 2 << 20;
/// More than a trail keeps of it, even where all of it is escaped.
const MAX_PROMPT_BYTES: usize = 32 << 10;

/// Only one value, since a client may leave stdin open. To parse it as it comes would be far slower.
pub fn read() -> Option<Value> {
    let mut bytes = Vec::with_capacity(USUAL_MOST_BYTES);
    let mut stdin = BufReader::with_capacity(1 << 16, io::stdin().lock());
    loop {
        let part = stdin.fill_buf().ok()?;
        let (length, may_be_whole) =
            (part.len(), part.is_empty() || part.trim_ascii_end().ends_with(b"}"));
        bytes.extend_from_slice(part);
        stdin.consume(length);
        if may_be_whole {
            match serde_json::Deserializer::from_slice(&bytes).into_iter().next()? {
                Err(error) if error.is_eof() && length > 0 => {}
                members => return members.ok().map(decoded),
            }
        }
    }
}

/// The middle of a long prompt is left out, unless that would cut an escape in two. So is a
/// member that is no text, such as an output that the agent has cut inside an emoji.
fn decoded(members: BTreeMap<String, &RawValue>) -> Value {
    let decode = |(name, raw): (String, &RawValue)| {
        let most = if name == "prompt" { MAX_PROMPT_BYTES } else { usize::MAX };
        let short = serde_json::from_str::<Value>(&text::abridged(raw.get(), most));
        Some((name, short.or_else(|_| serde_json::from_str(raw.get())).ok()?))
    };
    members.into_iter().filter_map(decode).collect()
}
