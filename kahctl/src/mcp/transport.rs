//! One JSON-RPC message to a line. A result that carries messages is confirmed only once it has been written out.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::JsonRpcMessage;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{Mutex, oneshot};

use super::handouts::Handouts;
use super::{incoming, stdio};

/// After the end of input, quick answers still go out, for requests that came through a shell pipe.
const LAST_ANSWERS: Duration = Duration::from_millis(20);

/// Standard input and output, as rmcp uses them.
pub struct Transport {
    input: BufReader<stdio::Input>,
    /// What has come of the next line. It is kept here because `receive` can be dropped at any await.
    line: Vec<u8>,
    output: Arc<Mutex<stdio::Output>>,
    handouts: Arc<Handouts>,
    client_gone: Option<oneshot::Sender<()>>,
}

impl Transport {
    /// The receiver is told when the client has closed the input.
    pub fn new(handouts: Arc<Handouts>) -> (Self, oneshot::Receiver<()>) {
        let (input, output) = stdio::open();
        let (client_gone, receiver) = oneshot::channel();
        let transport = Self {
            input: BufReader::with_capacity(64 * 1024, input),
            line: Vec::new(),
            output: Arc::new(Mutex::new(output)),
            handouts,
            client_gone: Some(client_gone),
        };
        (transport, receiver)
    }

    /// Of a line that is too long, this keeps one byte more than the limit and skips the rest.
    async fn read_line(&mut self) -> Option<Vec<u8>> {
        loop {
            let available = self.input.fill_buf().await.ok()?;
            if available.is_empty() {
                return None;
            }
            let end = memchr::memchr(b'\n', available);
            let part = &available[..end.unwrap_or(available.len())];
            let room = incoming::LONGEST_LINE + 1 - self.line.len();
            self.line.extend_from_slice(&part[..part.len().min(room)]);
            let used = part.len() + usize::from(end.is_some());
            self.input.consume(used);
            if end.is_some() {
                return Some(std::mem::take(&mut self.line));
            }
        }
    }
}

impl rmcp::transport::Transport<RoleServer> for Transport {
    type Error = io::Error;

    fn send(
        &mut self,
        item: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // What is written after the client has gone may never be read, so it stays unread.
        let confirmable = match &item {
            JsonRpcMessage::Response(response) if self.client_gone.is_some() => {
                Some(response.id.clone())
            }
            _ => None,
        };
        let output = self.output.clone();
        let handouts = self.handouts.clone();
        async move {
            let mut line = serde_json::to_vec(&item)?;
            line.push(b'\n');
            let mut output = output.lock().await;
            if let Some(id) = &confirmable {
                handouts.sending(id);
            }
            output.write_all(&line).await?;
            output.flush().await?;
            if let Some(id) = &confirmable {
                handouts.written(id);
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        while let Some(line) = self.read_line().await {
            match incoming::parse(&line) {
                Ok(message) => return Some(message),
                Err(Some(complaint)) => {
                    tokio::spawn(self.send(*complaint));
                }
                Err(None) => {}
            }
        }
        let client_gone = self.client_gone.take()?;
        tokio::spawn(async {
            tokio::time::sleep(LAST_ANSWERS).await;
            client_gone.send(())
        });
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
