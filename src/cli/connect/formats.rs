//! Adding a server to a client's config, and keeping all else in it. Both return `None` if it has
//! one of that name, and take LF text without a byte order mark.

use anyhow::Context;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use toml_edit::{Array, DocumentMut, Item, Table, value};

const NAME: &str = "memmount";

pub struct Server<'a> {
    /// The key that holds all servers.
    pub key: &'a str,
    pub typed: bool,
    pub command: &'a str,
    pub args: &'a [&'a str],
}

impl Server<'_> {
    pub fn add_to_json(&self, text: &str) -> anyhow::Result<Option<String>> {
        // What the clients read: JSON with comments and trailing commas, and no looser.
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(text, &options)?;
        let servers = root
            .object_value_or_create()
            .context("it is not an object")?
            .object_value_or_create(self.key);
        let servers = servers.with_context(|| format!("its `{}` is not an object", self.key))?;
        if servers.get(NAME).is_some() {
            return Ok(None);
        }
        let args = CstInputValue::Array(self.args.iter().map(|arg| (*arg).into()).collect());
        let fields = [("type", "stdio".into()), ("command", self.command.into()), ("args", args)];
        let fields = fields.into_iter().skip(usize::from(!self.typed));
        servers.append(
            NAME,
            CstInputValue::Object(fields.map(|(key, it)| (key.to_owned(), it)).collect()),
        );
        Ok(Some(root.to_string()))
    }

    pub fn add_to_toml(&self, text: &str) -> anyhow::Result<Option<String>> {
        let mut document: DocumentMut = text.parse()?;
        let mut headless = Table::new();
        headless.set_implicit(true);
        let servers = document.entry(self.key).or_insert(Item::Table(headless)).as_table_like_mut();
        let servers = servers.with_context(|| format!("its `{}` is not a table", self.key))?;
        if servers.contains_key(NAME) {
            return Ok(None);
        }
        let fields = [
            ("command", value(self.command)),
            ("args", value(Array::from_iter(self.args.iter().copied()))),
        ];
        servers.insert(NAME, Item::Table(Table::from_iter(fields)));
        Ok(Some(document.to_string()))
    }
}
