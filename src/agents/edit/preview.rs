//! The output of `connect --print`. Scripts rely on its layout, in which JSON is spread over lines
//! even where the file has it on one.

use anyhow::Context;
use jsonc_parser::cst::{CstInputValue, CstRootNode};

use super::draft::{Draft, Format};
use super::{Plan, lines};
use crate::agents::data::Data;
use crate::agents::need::Need;
use crate::agents::site::NAME;
use crate::agents::{Part, Site};

/// The server's file with only the server added.
pub fn preview(site: &Site, server: &Part) -> anyhow::Result<String> {
    let plan = Plan::adding(site, std::slice::from_ref(server))?;
    let mut draft = Draft::read(&server.file)?;
    let (Need::Entry(at, entry), Format::Json, [_]) = (&server.need, draft.format, &*plan.changes)
    else {
        return Ok(plan.first_text());
    };
    let root = CstRootNode::parse(&draft.text.replace("\r\n", "\n"), &Default::default())?;
    let servers = root.object_value_or_create().and_then(|it| it.object_value_or_create(&at[0]));
    servers.with_context(|| format!("`{}` is not an object", at[0]))?.append(NAME, input(entry));
    draft.text = root.to_string().replace('\n', lines::newline(&draft.text));
    draft.exists = true;
    Ok(draft.new_text().unwrap_or_default())
}

fn input(data: &Data) -> CstInputValue {
    match data {
        Data::True => true.into(),
        Data::Text(text) => text.as_str().into(),
        Data::List(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Data::Map(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
