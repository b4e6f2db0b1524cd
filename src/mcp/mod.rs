//! The MCP server on stdio. It is a client of the tool socket, and holds no rule of the store.

mod prompts;
pub mod roots;
mod stdio;
mod tools;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Once};

use anyhow::Context;
use memmount::{Client, Reply, Request};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, Implementation, ListPromptsResult, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::workspace::personal::{ADVICE, NO_PROJECT, ONLY_PERSONAL};

/// How the server reaches the daemon.
pub trait Daemon: Send + Sync + 'static {
    /// A new connection, if it is running.
    fn connect(&self) -> Option<Client>;
    fn shows_personal(&self) -> bool;
    /// If not, this is the personal daemon.
    fn has_project(&self) -> bool;
    fn has_handoff(&self) -> bool;
    /// The trail with this id, or the newest of another conversation here.
    fn handoff(&self, id: Option<String>) -> anyhow::Result<String>;
    /// Replaces one of an older version, if that is safe.
    fn upgrade(&self);
    /// The reply, if there is no store yet and the request needs none.
    fn answer_without_store(&self, request: &Request) -> Option<Reply>;
    /// A new connection, once it has been started.
    fn start(&self) -> anyhow::Result<Client>;
}

#[derive(Clone)]
struct Server {
    daemon: Arc<dyn Daemon>,
    /// The pins are not known before the daemon runs. Then the first reply names them.
    told_pins: Arc<AtomicBool>,
    /// Before the first call, when the agent's hook is over and none of its calls is under way.
    upgrade: Arc<Once>,
}

impl Server {
    fn send(&self, mut client: Client, request: &Request) -> std::io::Result<Reply> {
        match self.daemon.has_project() {
            true => client.call(request),
            false => client.call(&request.clone().with(ONLY_PERSONAL, true)),
        }
    }

    fn pins(&self, agent: Option<&str>) -> Option<String> {
        let reply =
            self.send(self.daemon.connect()?, &Request::new("pins").with("agent", agent)).ok()?;
        self.told_pins.store(true, SeqCst);
        reply.pins.filter(|pins| !pins.is_empty()).map(|pins| tools::pinned(&pins))
    }

    /// Each call has a connection of its own, so one that fails is sure to have been sent.
    fn call(&self, request: &Request, only_reads: bool) -> anyhow::Result<Reply> {
        self.upgrade.call_once(|| self.daemon.upgrade());
        if let Some(reply) = self.daemon.answer_without_store(request) {
            return Ok(reply);
        }
        let connect = || self.daemon.connect().map_or_else(|| self.daemon.start(), Ok);
        match self.send(connect()?, request) {
            Err(_) if only_reads => Ok(self.send(connect()?, request)?),
            reply => reply.ok().context(
                "The memory daemon stopped before it answered, so this change may or may not have \
                 been made. View the file before you repeat it",
            ),
        }
    }

    /// A line about the memory that the one at `path` nearly repeats.
    fn repeat_of(&self, path: &str) -> Option<String> {
        let reply =
            self.send(self.daemon.connect()?, &Request::new("similar").with("path", path)).ok()?;
        reply.hits.filter(|hits| !hits.is_empty()).map(|_| reply.content)
    }

    async fn handoff(&self, id: Option<String>) -> CallToolResult {
        let daemon = self.daemon.clone();
        let page = tokio::task::spawn_blocking(move || daemon.handoff(id)).await;
        match page.unwrap_or_else(|error| Err(error.into())) {
            Ok(page) => CallToolResult::success(vec![ContentBlock::text(page)]),
            Err(error) => {
                CallToolResult::error(vec![ContentBlock::text(format!("Error: {error:#}"))])
            }
        }
    }

    /// `created` is the path, if the request is a `create`.
    fn answer(
        &self,
        request: &Request,
        only_reads: bool,
        created: Option<&str>,
        agent: Option<&str>,
    ) -> CallToolResult {
        let (text, advice, failed) = match self.call(request, only_reads) {
            Ok(reply) => (reply.content, reply.advice, reply.is_error),
            Err(error) => (format!("Error: {error:#}"), None, true),
        };
        let pins = if self.told_pins.load(SeqCst) { None } else { self.pins(agent) };
        let repeat = created.filter(|_| !failed).and_then(|path| self.repeat_of(path));
        let content = [text]
            .into_iter()
            .chain(advice)
            .chain(repeat)
            .chain(pins)
            .map(ContentBlock::text)
            .collect();
        if failed { CallToolResult::error(content) } else { CallToolResult::success(content) }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let personal = match self.daemon.has_project() {
            true => self.daemon.shows_personal().then(|| ADVICE.to_owned()),
            false => Some(NO_PROJECT.to_owned()),
        };
        let paragraphs =
            [tools::INSTRUCTIONS.to_owned()].into_iter().chain(personal).chain(self.pins(None));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_prompts().build())
            .with_server_info(Implementation::new("memmount", env!("CARGO_PKG_VERSION")))
            .with_instructions(Vec::from_iter(paragraphs).join("\n\n"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all(self.daemon.has_handoff())))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(prompts::all()))
    }

    async fn get_prompt(
        &self,
        asked: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        if asked.name != prompts::TIDY {
            return Err(ErrorData::invalid_params(
                format!("The only prompt is {}", prompts::TIDY),
                None,
            ));
        }
        let server = self.clone();
        let listed = tokio::task::spawn_blocking(move || server.call(&Request::new("tidy"), true));
        let reply = listed.await.unwrap_or_else(|error| Err(error.into()));
        let reply = reply.map_err(|error| ErrorData::internal_error(format!("{error:#}"), None))?;
        Ok(prompts::tidy(&reply).into())
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let input = call.arguments.unwrap_or_default();
        let text = |field| input.get(field).and_then(|value| value.as_str());
        if call.name == tools::HANDOFF && self.daemon.has_handoff() {
            let id = text("id").map(str::trim).filter(|id| !id.is_empty()).map(str::to_owned);
            return Ok(self.handoff(id).await.into());
        }
        let viewing = text("command") == Some("view");
        let creates = call.name == tools::MEMORY && text("command") == Some("create");
        let created = text("path").filter(|_| creates).map(str::to_owned);
        let (request, only_reads) = match &*call.name {
            tools::MEMORY => (Request::from(input).with("advise", true), viewing),
            tools::VIEW => {
                (Request::from(input).with("command", "view").with("advise", true), true)
            }
            tools::SEARCH => (Request::from(input).with("command", "search"), true),
            _ => {
                let names = tools::all(self.daemon.has_handoff()).into_iter().map(|it| it.name);
                let known = format!("The tools are {}", Vec::from_iter(names).join(", "));
                return Err(ErrorData::invalid_params(known, None));
            }
        };
        // Always set, so that the model cannot sign with another name.
        let agent = context.client_info().map(|client| client.name);
        let (request, server) = (request.with("agent", agent.clone()), self.clone());
        let answer = tokio::task::spawn_blocking(move || {
            server.answer(&request, only_reads, created.as_deref(), agent.as_deref())
        });
        Ok(answer.await.map_err(|error| ErrorData::internal_error(error.to_string(), None))?.into())
    }
}

/// Serves until the client closes stdin.
pub fn serve(daemon: impl Daemon) -> anyhow::Result<()> {
    serve_on(stdio::Stdio::open(stdio::lines()), daemon)
}

fn serve_on(stdio: stdio::Stdio, daemon: impl Daemon) -> anyhow::Result<()> {
    let server = Server {
        daemon: Arc::new(daemon),
        told_pins: Arc::default(),
        upgrade: Arc::new(Once::new()),
    };
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
        match server.serve(stdio).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            running => _ = running.context("the client does not speak MCP")?.waiting().await?,
        }
        Ok(())
    })
}
