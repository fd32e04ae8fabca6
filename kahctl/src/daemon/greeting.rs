//! The start of every connection: check whose socket it is, send our greeting, and read the daemon's.
//!
//! As in `kah_proto::codec`, the reading and writing has two forms. Commands and hooks block, because they start no
//! async runtime. The shim awaits.

use std::io::{self, BufReader, Read, Write};
use std::time::Duration;

use interprocess::ConnectWaitMode;
use interprocess::local_socket::tokio::Stream as AsyncStream;
use interprocess::local_socket::traits::Stream as _;
use interprocess::local_socket::{ConnectOptions, Stream};
use kah_proto::handshake::Greeting;
use kah_proto::home::Home;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::owner::{check_owner, check_owner_async};

/// A daemon that is alive greets at once, whatever its projects are doing.
pub const GREETING_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a client connects.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// To learn the daemon's version and process id.
    Look,
    Stop,
    /// To send these frames. They travel with the greeting, which saves a round trip.
    Send(&'a [u8]),
}

/// A `timeout` stays on the stream. Without one, only the greeting has a time limit.
pub fn greet(
    home: &Home,
    purpose: Purpose,
    timeout: Option<Duration>,
) -> io::Result<(BufReader<Stream>, Greeting)> {
    let greeting_timeout = timeout.unwrap_or(GREETING_TIMEOUT);
    let mut stream = address(home)?
        .wait_mode(ConnectWaitMode::Timeout(greeting_timeout))
        .connect_sync()?;
    set_timeout(&stream, Some(greeting_timeout));
    check_owner(&stream)?;
    stream.write_all(&first_bytes(purpose))?;

    let mut stream = BufReader::new(stream);
    let mut answer = [0; Greeting::BYTES];
    stream.read_exact(&mut answer)?;
    if timeout.is_none() {
        set_timeout(stream.get_ref(), None);
    }
    Ok((stream, Greeting::from_bytes(answer)?))
}

pub async fn greet_async(home: &Home, purpose: Purpose<'_>) -> io::Result<(AsyncStream, Greeting)> {
    let exchange = async {
        let mut stream = address(home)?.connect_tokio().await?;
        check_owner_async(&stream)?;
        stream.write_all(&first_bytes(purpose)).await?;

        let mut answer = [0; Greeting::BYTES];
        stream.read_exact(&mut answer).await?;
        Ok((stream, Greeting::from_bytes(answer)?))
    };
    tokio::time::timeout(GREETING_TIMEOUT, exchange).await?
}

fn address(home: &Home) -> io::Result<ConnectOptions<'static>> {
    Ok(ConnectOptions::new().name(home.socket_name()?))
}

/// What to say on a new connection.
fn first_bytes(purpose: Purpose) -> Vec<u8> {
    let stop = matches!(purpose, Purpose::Stop);
    let mut bytes = Greeting::ours(stop).to_bytes();
    if let Purpose::Send(frames) = purpose {
        bytes.extend_from_slice(frames);
    }
    bytes
}

/// Named pipes have no timeouts, so this does nothing on Windows.
fn set_timeout(stream: &Stream, timeout: Option<Duration>) {
    let _ = stream.set_recv_timeout(timeout);
    let _ = stream.set_send_timeout(timeout);
}
