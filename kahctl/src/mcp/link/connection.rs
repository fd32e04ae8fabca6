//! One connection to one daemon.

use interprocess::local_socket::tokio::Stream;
use kah_proto::home::Home;
use kah_proto::{FromDaemon, Reply, Result, codec};
use tokio::io::{AsyncWriteExt, BufReader, WriteHalf};
use tokio::task::AbortHandle;

use super::{Event, Link};
use crate::daemon::Obstacle;
use crate::daemon::greeting::{Purpose, greet_async};

/// The writing half. A task reads the other half until this is dropped.
pub struct Connection {
    writer: WriteHalf<Stream>,
    reader: AbortHandle,
}

impl Connection {
    /// Sends `first`, which is the opening and call number 0, and returns that call's result. All other frames go to
    /// `link`, marked with `generation`.
    pub async fn open(
        home: &Home,
        first: &[u8],
        link: Link,
        generation: u64,
    ) -> Result<(Self, Result<Reply>), Obstacle> {
        let (stream, daemon) = greet_async(home, Purpose::Send(first)).await?;
        Obstacle::check_version(daemon.version)?;
        let (reader, writer) = tokio::io::split(stream);
        let mut reader = BufReader::new(reader);
        let result = loop {
            match codec::read_async(&mut reader).await? {
                FromDaemon::Reply { number: 0, result } => break *result,
                FromDaemon::Stopping => return Err(Obstacle::Stopping),
                frame => link.post(Event::Frame { generation, frame }),
            }
        };
        let reading = tokio::spawn(async move {
            while let Ok(frame) = codec::read_async(&mut reader).await {
                link.post(Event::Frame { generation, frame });
            }
            link.post(Event::Closed { generation });
        });
        let connection = Self {
            writer,
            reader: reading.abort_handle(),
        };
        Ok((connection, result))
    }

    /// A failure is left for the reader to report, after the replies that did arrive.
    pub async fn write(&mut self, frame: &[u8]) {
        let _ = self.writer.write_all(frame).await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.reader.abort();
    }
}
