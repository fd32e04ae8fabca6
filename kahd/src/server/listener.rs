//! Accepting connections, greeting them, and passing each to its project's thread.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::traits::tokio::Listener as _;
use kah_proto::handshake::{Greeting, Version};
use kah_proto::{Call, FromDaemon, Marks, Opening, codec};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use super::project_thread::Arrival;
use super::threads::Threads;
use super::{frames, os};
use crate::daemon::Daemon;

/// A connection that has not said what it wants by then is dropped.
const OPENING_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn serve(listener: Listener, daemon: &Arc<Daemon>, terminated: impl Future<Output = ()>) {
    let threads = Threads::new(daemon.clone());
    let stop = Arc::new(Notify::new());
    let accepting = async {
        for connection in 1..=u64::MAX {
            match listener.accept().await {
                Ok(stream) => {
                    let greeted = greet(stream, connection, threads.clone(), stop.clone());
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
    threads.stop_all().await;
}

async fn greet(
    stream: Stream,
    connection: u64,
    threads: Arc<Threads>,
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
    let (mut opening, _): (Opening, _) = frames::read(&mut socket).await?;
    let Some(root) = opening.project.take() else {
        return serve_without_project(socket, &threads.daemon, pid, opening.marks).await;
    };
    let arrival = Arrival {
        socket: os::depart(socket)?,
        connection,
        pid,
        opening,
    };
    threads.pass(root, arrival)
}

async fn serve_without_project(
    mut socket: impl AsyncRead + AsyncWrite + Unpin,
    daemon: &Arc<Daemon>,
    pid: u32,
    marks: Marks,
) -> io::Result<()> {
    loop {
        let (Call { number, request }, _share) = frames::read(&mut socket).await?;
        let daemon = daemon.clone();
        let marks = marks.clone();
        // Listing projects touches their folders, any of which may hang.
        let answering = tokio::task::spawn_blocking(move || daemon.answer(&request, pid, &marks));
        let result = Box::new(answering.await?);
        let frame = codec::encode(&FromDaemon::Reply { number, result });
        let frame = frame.map_err(|_| io::ErrorKind::InvalidData)?;
        socket.write_all(&frame).await?;
    }
}
