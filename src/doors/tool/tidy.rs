//! The command `tidy`.

use std::fmt::Write;

use memmount::Reply;

use super::answer;
use crate::protocol::Finding;
use crate::text::one_line;

/// More would crowd the model's context. It gets the next ones once it has mended these.
const MAX_LISTED: usize = 50;

pub fn reply(findings: &[Finding]) -> Reply {
    let mut text = String::from(match findings {
        [] => "No memory needs a look.",
        _ => "These memories deserve a look:",
    });
    for finding @ Finding { path, kind, .. } in findings.iter().take(MAX_LISTED) {
        _ = write!(
            text,
            "\n- {}",
            one_line(&format!("{path} ({kind}): it {}", finding.describe()))
        );
    }
    if findings.len() > MAX_LISTED {
        _ = write!(text, "\nand {} more", findings.len() - MAX_LISTED);
    }
    let mut reply = answer(text, None);
    reply.findings = Some(findings.iter().map(Finding::public).collect());
    reply
}
