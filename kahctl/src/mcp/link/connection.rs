//! One connection to one daemon.

use std::io;

use interprocess::local_socket::ConnectOptions;
use interprocess::local_socket::tokio::Stream;
use kah_proto::handshake::Greeting;
use kah_proto::home::Home;
use kah_proto::{FromDaemon, Reply, Result, codec};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, WriteHalf};
use tokio::task::AbortHandle;

use super::{Event, Link};
use crate::daemon::GREETING_TIMEOUT;
use crate::daemon::launch::{Obstacle, check_owner};

pub struct Connection {
    writer: WriteHalf<Stream>,
    reader: AbortHandle,
}

impl Connection {
    /// Sends `first`, the opening and one call, and returns that call's result. Later frames go to `link`.
    pub async fn open(
        home: &Home,
        first: &[u8],
        link: Link,
        generation: u64,
    ) -> Result<(Self, Result<Reply>), Obstacle> {
        let greeted = tokio::time::timeout(GREETING_TIMEOUT, greet(home, first)).await;
        let (stream, daemon) = greeted.map_err(|_| Obstacle::Silent)??;
        Obstacle::check_version(daemon.version)?;
        let (reader, writer) = tokio::io::split(stream);
        let mut reader = BufReader::new(reader);
        let result = loop {
            match codec::read_async(&mut reader).await? {
                FromDaemon::Reply { number: 0, result } => break *result,
                FromDaemon::Stopping => return Err(Obstacle::Stopping),
                frame => link.post(Event::Frame {
                    generation,
                    frame: Some(frame),
                }),
            }
        };
        let reading = tokio::spawn(async move {
            while let Ok(frame) = codec::read_async(&mut reader).await {
                link.post(Event::Frame {
                    generation,
                    frame: Some(frame),
                });
            }
            link.post(Event::Frame {
                generation,
                frame: None,
            });
        });
        Ok((
            Self {
                writer,
                reader: reading.abort_handle(),
            },
            result,
        ))
    }

    /// A failure is left for the reader to report, after the replies that did arrive.
    pub async fn write(&mut self, frame: &[u8]) {
        let _ = self.writer.write_all(frame).await;
    }
}

async fn greet(home: &Home, first: &[u8]) -> io::Result<(Stream, Greeting)> {
    let mut stream = ConnectOptions::new()
        .name(home.socket_name()?)
        .connect_tokio()
        .await?;
    check_owner(&stream)?;
    stream
        .write_all(&[&Greeting::ours(false).to_bytes(), first].concat())
        .await?;
    let mut bytes = [0; Greeting::BYTES];
    stream.read_exact(&mut bytes).await?;
    Ok((stream, Greeting::from_bytes(bytes)?))
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.reader.abort();
    }
}
