//! Nothing is said to a socket that another user has put in our daemon's place.

use std::io;

use interprocess::local_socket::Stream;
use interprocess::local_socket::tokio::Stream as AsyncStream;

pub fn check_owner(stream: &Stream) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    let Stream::UdSocket(stream) = stream;
    check(stream)
}

pub fn check_owner_async(stream: &AsyncStream) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    let AsyncStream::UdSocket(stream) = stream;
    check(stream)
}

/// From inside a pid namespace the daemon has no process id, which `interprocess` takes for a broken connection.
#[cfg(target_os = "linux")]
fn check(stream: &impl std::os::fd::AsFd) -> io::Result<()> {
    use nix::sys::socket::{getsockopt, sockopt};

    require_this_user(getsockopt(stream, sockopt::PeerCredentials)?.uid())
}

#[cfg(all(unix, not(target_os = "linux")))]
fn check(stream: &impl interprocess::local_socket::traits::StreamCommon) -> io::Result<()> {
    let owner = stream.peer_creds()?.euid();
    owner.map_or(Ok(()), require_this_user)
}

#[cfg(windows)]
fn check(stream: &impl interprocess::local_socket::traits::StreamCommon) -> io::Result<()> {
    let pid = stream.peer_creds()?.pid().unwrap_or(0);
    kah_proto::process::require_same_user(pid)
}

#[cfg(unix)]
fn require_this_user(owner: u32) -> io::Result<()> {
    if owner == rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    let why = format!("it belongs to user {owner}");
    Err(io::Error::new(io::ErrorKind::PermissionDenied, why))
}
