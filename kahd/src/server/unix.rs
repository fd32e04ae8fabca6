//! The parts of the server that are particular to Unix: detaching, signals and the socket.

use std::io::{self, PipeWriter};

use daemonize::{Daemonize, Outcome};
use interprocess::local_socket::ListenerOptions;
use interprocess::local_socket::tokio::{Listener, Stream};
use kah_proto::home::Home;
use kah_proto::{IoContext, Result};
use rustix::process::{Resource, Rlimit};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};

/// All else that the launcher had, such as an agent's keys and marks, is dropped.
const KEPT_VARIABLES: [&str; 3] = ["HOME", "XDG_CONFIG_HOME", "TZ"];

/// Which of the two processes this is, after [`detach`].
pub enum Detached {
    /// The one that was started, with what the daemon reported to it.
    Launcher(String),
    /// The one in the background, with the pipe for its report.
    Daemon(PipeWriter),
}

/// Must run before any thread or runtime exists.
pub fn detach(_: &Home) -> Result<Detached> {
    // SAFETY: this process has one thread, and has opened no descriptor of its own.
    unsafe { close_fds::close_open_fds(3, &[]) };
    for (name, _) in std::env::vars_os() {
        if KEPT_VARIABLES.iter().all(|kept| name != *kept) {
            // SAFETY: this process has one thread.
            unsafe { std::env::remove_var(name) };
        }
    }
    let (reader, writer) = io::pipe().cannot("make a pipe")?;
    match Daemonize::new().umask(0o077).execute() {
        Outcome::Parent(Ok(_)) => {
            // The reading ends only when no process has the other end open.
            drop(writer);
            let report = io::read_to_string(reader).unwrap_or_default();
            Ok(Detached::Launcher(report))
        }
        Outcome::Child(Ok(_)) => Ok(Detached::Daemon(writer)),
        Outcome::Parent(Err(error)) | Outcome::Child(Err(error)) => {
            Err(io::Error::other(error)).cannot("detach")
        }
    }
}

/// Makes new files private, and raises the limit on open files.
pub fn prepare_process() {
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    // Each connection and each open project takes descriptors. macOS refuses more than 10,240.
    let Rlimit { current, maximum } = rustix::process::getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(10_240);
    if current.is_some_and(|current| current < wanted) {
        let _ = rustix::process::setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(wanted),
                maximum,
            },
        );
    }
}

/// The socket's folder is private, and [`admit`] checks each peer.
pub fn listen(options: impl Fn() -> io::Result<ListenerOptions<'static>>) -> io::Result<Listener> {
    options()?.create_tokio()
}

/// The future ends when the system asks the daemon to stop.
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

pub type Socket = UnixStream;
/// A socket on its way from one thread's runtime to another's.
pub type InTransit = std::os::unix::net::UnixStream;

/// Returns the socket and the peer's process id, if the peer is this user.
pub fn admit(stream: Stream) -> io::Result<(Socket, u32)> {
    let Stream::UdSocket(stream) = stream;
    let socket = UnixStream::from(stream);
    let peer = socket.peer_cred()?;
    if peer.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            format!("user {} may not connect", peer.uid()),
        ));
    }
    Ok((socket, peer.pid().unwrap_or(0) as u32))
}

pub fn depart(socket: Socket) -> io::Result<InTransit> {
    socket.into_std()
}

pub fn arrive(socket: InTransit) -> io::Result<Socket> {
    UnixStream::from_std(socket)
}
