//! Accepting connections, greeting them, and passing each to its project's owner.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::traits::tokio::Listener as _;
use kah_proto::handshake::{Greeting, Version};
use kah_proto::{Call, FromDaemon, Opening, codec};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Notify;

use super::owner::Arrival;
use super::{Daemon, frames, os};

/// A connection that has not said what it wants by then is dropped.
const OPENING_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn serve(listener: Listener, daemon: &Arc<Daemon>, terminated: impl Future<Output = ()>) {
    let stop = Arc::new(Notify::new());
    let accepting = async {
        for connection in 1.. {
            match listener.accept().await {
                Ok(stream) => {
                    let greeted = greet(stream, connection, daemon.clone(), stop.clone());
                    tokio::spawn(tokio::time::timeout(OPENING_TIMEOUT, greeted));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    };
    tokio::select! {
        () = accepting => {}
        () = terminated => {}
        () = stop.notified() => {}
    }
    drop(listener);
    daemon.owners.stop_all().await;
}

async fn greet(
    stream: Stream,
    connection: u64,
    daemon: Arc<Daemon>,
    stop: Arc<Notify>,
) -> io::Result<()> {
    let (mut socket, pid) =
        os::admit(stream).inspect_err(|error| tracing::warn!(%error, "refused a connection"))?;
    let mut bytes = [0; Greeting::BYTES];
    socket.read_exact(&mut bytes).await?;
    let client = Greeting::from_bytes(bytes)?;
    socket.write_all(&Greeting::ours(false).to_bytes()).await?;
    if client.stop {
        tracing::info!(by = pid, version = %client.version, "told to stop");
        stop.notify_one();
        // The client learns that the daemon has gone when this connection ends.
        return std::future::pending().await;
    }
    if !Version::CURRENT.serves(client.version) {
        // Closing with the client's frames unread could discard the greeting.
        return tokio::io::copy(&mut socket, &mut tokio::io::sink())
            .await
            .map(drop);
    }
    let (
        Opening {
            project,
            origin,
            marks,
        },
        _,
    ) = frames::read(&mut socket).await?;
    let Some(root) = project else {
        loop {
            let (Call { number, request }, _share) = frames::read(&mut socket).await?;
            let (daemon, marks) = (daemon.clone(), marks.clone());
            // Listing projects touches their folders, any of which may hang.
            let result = Box::new(
                tokio::task::spawn_blocking(move || daemon.answer(&request, pid, &marks)).await?,
            );
            let frame = codec::encode(&FromDaemon::Reply { number, result })
                .map_err(|_| io::ErrorKind::InvalidData)?;
            socket.write_all(&frame).await?;
        }
    };
    daemon.owners.pass(
        &daemon,
        root,
        Arrival {
            socket: os::depart(socket)?,
            connection,
            pid,
            origin,
            marks,
        },
    )
}
