//! Standard input and output for the runtime.

use tokio::io::{AsyncRead, AsyncWrite};

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub fn open() -> (Input, Output) {
    #[cfg(unix)]
    if let Some(streams) = polled() {
        return streams;
    }
    // These do each read and write on another thread.
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}

/// Codex gives the shim pipes and Claude gives it sockets. Polling them spares two thread changes for each call.
#[cfg(unix)]
fn polled() -> Option<(Input, Output)> {
    use tokio::net::unix::pipe::{Receiver, Sender};

    let input = pipe_or_socket(std::io::stdin())?;
    let output = pipe_or_socket(std::io::stdout())?;
    rustix::io::ioctl_fionbio(&input, true).ok()?;
    rustix::io::ioctl_fionbio(&output, true).ok()?;
    let input = Receiver::from_owned_fd_unchecked(input).ok()?;
    let output = Sender::from_owned_fd_unchecked(output).ok()?;
    Some((Box::new(input), Box::new(output)))
}

/// A copy of the stream's descriptor, if it is of a kind that can be polled.
#[cfg(unix)]
fn pipe_or_socket(stream: impl std::os::fd::AsFd) -> Option<std::os::fd::OwnedFd> {
    use rustix::fs::FileType;

    let mode = rustix::fs::fstat(&stream).ok()?.st_mode;
    match FileType::from_raw_mode(mode) {
        FileType::Fifo | FileType::Socket => stream.as_fd().try_clone_to_owned().ok(),
        _ => None,
    }
}
