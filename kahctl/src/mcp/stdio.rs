//! Standard input and output for the runtime.

use tokio::io::{AsyncRead, AsyncWrite};

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Codex gives the shim pipes and Claude gives it sockets. Polling them spares two thread changes for each call.
#[cfg(unix)]
pub fn open() -> (Input, Output) {
    use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

    use rustix::fs::FileType;
    use tokio::net::unix::pipe::{Receiver, Sender};

    fn pollable(stream: BorrowedFd) -> Option<OwnedFd> {
        let kind = FileType::from_raw_mode(rustix::fs::fstat(stream).ok()?.st_mode);
        matches!(kind, FileType::Fifo | FileType::Socket)
            .then(|| stream.try_clone_to_owned().ok())?
    }
    let polled = || -> Option<(Input, Output)> {
        let (input, output) = (
            pollable(std::io::stdin().as_fd())?,
            pollable(std::io::stdout().as_fd())?,
        );
        rustix::io::ioctl_fionbio(&input, true)
            .and_then(|()| rustix::io::ioctl_fionbio(&output, true))
            .ok()?;
        let (input, output) = (
            Receiver::from_owned_fd_unchecked(input),
            Sender::from_owned_fd_unchecked(output),
        );
        Some((Box::new(input.ok()?), Box::new(output.ok()?)))
    };
    polled().unwrap_or_else(|| (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
}

#[cfg(windows)]
pub fn open() -> (Input, Output) {
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()))
}
