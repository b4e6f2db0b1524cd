//! The lines on stdin and stdout. rmcp's own transport drops a request that it cannot read, and
//! runs calls side by side, so that an edit can overtake the `create` before it.

use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::thread;

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorCode, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};

pub struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    /// The tool call that must be answered before the next message is read, or the input ends.
    /// A ping or a cancellation waits for it too.
    running: Option<RequestId>,
    answered: Arc<Notify>,
}

/// Enough of a message to answer it, whatever else is wrong with it.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

pub fn lines() -> impl Iterator<Item = Vec<u8>> + Send {
    io::BufReader::new(io::stdin()).split(b'\n').map_while(Result::ok)
}

pub fn write_line(message: &impl serde::Serialize) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(&[serde_json::to_vec(message)?, b"\n".into()].concat())?;
    out.flush()
}

fn parse(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    let mut message: Value = serde_json::from_slice(line)?;
    // The protocol requires a version, but nothing depends on it.
    if let Some(Value::Object(client)) = message.pointer_mut("/params/clientInfo") {
        client.entry("version").or_insert("".into());
    }
    let has_id = message.get("id").is_some();
    match serde_json::from_value(message)? {
        ClientJsonRpcMessage::Notification(_) if has_id => {
            Err(serde::de::Error::custom("its id must be a string or an integer"))
        }
        message => Ok(message),
    }
}

/// Answers a request that cannot be read, or each of a batch. Without an id there is no answer.
fn refuse(line: &[u8], cause: &serde_json::Error) {
    let line = String::from_utf8_lossy(line);
    let batch = serde_json::from_str::<Vec<&RawValue>>(&line);
    let texts = batch.map_or(vec![&*line], |it| it.into_iter().map(RawValue::get).collect());
    for text in texts {
        let Ok(Envelope { id: Some(id), result: None, error: None }) = serde_json::from_str(text)
        else {
            continue;
        };
        let message = format!(
            "The request cannot be read, so nothing was done: {cause}. It must be one JSON-RPC \
             message in valid Unicode; a batch, or a text that ends in half an emoji, is not."
        );
        let error = json!({"code": ErrorCode::INVALID_REQUEST, "message": message});
        // As it came, since it may be the id that cannot be read.
        _ = RawValue::from_string(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#))
            .map(|reply| write_line(&reply));
    }
}

impl Stdio {
    pub fn open(lines: impl Iterator<Item = Vec<u8>> + Send + 'static) -> Self {
        let (sender, messages) = mpsc::channel(1);
        thread::spawn(move || {
            for line in lines {
                let line = crate::text::strip_mark(&line);
                match parse(line) {
                    Ok(message) => _ = sender.blocking_send(message),
                    Err(cause) => refuse(line, &cause),
                }
            }
        });
        Self { messages, running: None, answered: Arc::default() }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + 'static {
        let id = match &message {
            ServerJsonRpcMessage::Response(response) => Some(&response.id),
            ServerJsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if self.running.take_if(|running| Some(&*running) == id).is_some() {
            self.answered.notify_one();
        }
        std::future::ready(write_line(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.running.is_some() {
            self.answered.notified().await;
        }
        let message = self.messages.recv().await?;
        if let ClientJsonRpcMessage::Request(request) = &message
            && matches!(request.request, ClientRequest::CallToolRequest(_))
        {
            self.running = Some(request.id.clone());
        }
        Some(message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
