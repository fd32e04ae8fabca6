//! rmcp's line transport, watched: a result that carries messages is confirmed only once it has been written out.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use kah_proto::limits::FRAME_BYTES;
use rmcp::RoleServer;
use rmcp::model::JsonRpcMessage;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::sync::oneshot;

use super::handouts::Handouts;
use super::stdio;

/// After the end of input, quick answers still go out, for requests that came through a shell pipe.
const LAST_ANSWERS: Duration = Duration::from_millis(20);

pub struct Transport {
    lines: AsyncRwTransport<RoleServer, stdio::Input, stdio::Output>,
    handouts: Arc<Handouts>,
    client_gone: Option<oneshot::Sender<()>>,
}

impl Transport {
    pub fn new(handouts: Arc<Handouts>) -> (Self, oneshot::Receiver<()>) {
        let (input, output) = stdio::open();
        // JSON escapes can make a call that is within its limits several times as long.
        let lines = AsyncRwTransport::new(input, output).with_max_line_length(3 * FRAME_BYTES);
        let (client_gone, receiver) = oneshot::channel();
        (Self { lines, handouts, client_gone: Some(client_gone) }, receiver)
    }
}

impl rmcp::transport::Transport<RoleServer> for Transport {
    type Error = io::Error;

    fn send(&mut self, item: TxJsonRpcMessage<RoleServer>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // What is written after the client has gone may never be read, so it stays unread.
        let confirmable = match &item {
            JsonRpcMessage::Response(response) if self.client_gone.is_some() => Some(response.id.clone()),
            _ => None,
        };
        let (writing, handouts) = (self.lines.send(item), self.handouts.clone());
        async move {
            writing.await?;
            confirmable.iter().for_each(|id| handouts.written(id));
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = self.lines.receive().await;
        if let Some(client_gone) = self.client_gone.take_if(|_| message.is_none()) {
            tokio::spawn(async {
                tokio::time::sleep(LAST_ANSWERS).await;
                client_gone.send(())
            });
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}
