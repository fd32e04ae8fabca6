//! The parts of the server that are particular to Windows: detaching, the service and the pipe.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::ptr::null;
use std::time::{Duration, Instant};

use interprocess::local_socket::ListenerOptions;
use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::traits::StreamCommon;
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use kah_proto::home::{Home, path_from_env};
use kah_proto::{IoContext, Result, process};
use widestring::U16CString;
use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, CreateProcessW,
    PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOW, WaitForSingleObject,
};

use super::startup::READY;

/// Tells the second process that it is the daemon, and names the file for its verdict.
const VERDICT_VARIABLE: &str = "KAHD_VERDICT";
/// All else that the launcher had, such as an agent's keys and marks, is dropped.
const KEPT_VARIABLES: [&str; 10] = [
    "SystemRoot",
    "SystemDrive",
    "USERPROFILE",
    "HOME",
    "APPDATA",
    "LOCALAPPDATA",
    "TEMP",
    "TMP",
    "PATH",
    "TZ",
];

/// Which of the two processes this is, after [`detach`].
pub enum Detached {
    /// The one that was started, with what the daemon reported to it.
    Launcher(String),
    /// The one in the background, with the file for its report.
    Daemon(File),
}

/// There is no fork, so this starts the program again.
pub fn detach(home: &Home) -> Result<Detached> {
    if let Some(verdict) = path_from_env(VERDICT_VARIABLE) {
        return File::create(verdict)
            .map(Detached::Daemon)
            .cannot("tell the launcher");
    }
    let verdict: PathBuf = home.folder().join(crate::ids::random("start-"));
    // SAFETY: changing the environment is always safe on Windows.
    unsafe {
        for (name, _) in std::env::vars_os() {
            let is_kept = KEPT_VARIABLES
                .iter()
                .any(|kept| name.eq_ignore_ascii_case(kept));
            // Names like `=C:` belong to Windows, and cannot be removed.
            if !is_kept && !name.to_string_lossy().starts_with('=') {
                std::env::remove_var(name);
            }
        }
        std::env::set_var("KAH_HOME", home.folder());
        std::env::set_var(VERDICT_VARIABLE, &verdict);
    }
    // A client's job may forbid leaving it. The daemon then ends with that client, and the next call starts another.
    let daemon = start_again(home, CREATE_BREAKAWAY_FROM_JOB)
        .or_else(|_| start_again(home, 0))
        .cannot("detach")?;
    loop {
        // SAFETY: the handle is open.
        let has_ended = unsafe { WaitForSingleObject(daemon.as_raw_handle(), 2) } == WAIT_OBJECT_0;
        let said = std::fs::read_to_string(&verdict).unwrap_or_default();
        if has_ended || said == READY {
            let _ = std::fs::remove_file(verdict);
            return Ok(Detached::Launcher(said));
        }
    }
}

/// `Command` would pass on every inheritable handle, and the daemon would hold a client's pipes open for ever.
fn start_again(home: &Home, flags: u32) -> io::Result<OwnedHandle> {
    let wide = |text: &std::ffi::OsStr| U16CString::from_os_str(text).map_err(io::Error::other);
    let program = wide(std::env::current_exe()?.as_os_str())?;
    let folder = wide(home.folder().as_os_str())?;
    // The arguments have been parsed, so they are plain flags and need no quotes.
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let mut line = wide(format!("kahd {}", arguments.join(" ")).as_ref())?;
    // Its standard handles are null, not copies of ours.
    let startup = STARTUPINFOW {
        cb: size_of::<STARTUPINFOW>() as u32,
        dwFlags: STARTF_USESTDHANDLES,
        ..Default::default()
    };
    let mut started = PROCESS_INFORMATION::default();
    let flags = flags | CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
    // SAFETY: the strings end in NUL and outlive the call, and the handles that it gives are ours.
    unsafe {
        if CreateProcessW(
            program.as_ptr(),
            line.as_mut_ptr(),
            null(),
            null(),
            0,
            flags,
            null(),
            folder.as_ptr(),
            &startup,
            &mut started,
        ) == 0
        {
            return Err(io::Error::last_os_error());
        }
        drop(OwnedHandle::from_raw_handle(started.hThread));
        Ok(OwnedHandle::from_raw_handle(started.hProcess))
    }
}

/// Repeats `attempt` until it works, for about this long.
fn retry_for<T, E>(milliseconds: u32, mut attempt: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    for _ in 0..milliseconds / 10 {
        match attempt() {
            Err(_) => std::thread::sleep(Duration::from_millis(10)),
            done => return done,
        }
    }
    attempt()
}

/// In a service manager's place: runs the daemon again when it ends in failure, unless it cannot start at all.
pub fn supervise(home: &Home) -> Result<()> {
    let lock =
        File::create(home.folder().join("service.lock")).cannot("open the service's lock")?;
    if retry_for(300, || fs4::FileExt::try_lock(&lock)).is_err() {
        return Ok(());
    }
    let mut daemon =
        std::process::Command::new(std::env::current_exe().cannot("find this program")?);
    daemon
        .arg("--service")
        .env_remove(VERDICT_VARIABLE)
        .creation_flags(CREATE_NO_WINDOW);
    let mut quick_failures = 0;
    while quick_failures < 5 {
        let started = Instant::now();
        if daemon.status().cannot("start the daemon")?.success() {
            break;
        }
        quick_failures = if started.elapsed() < Duration::from_secs(10) {
            quick_failures + 1
        } else {
            0
        };
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}

pub fn prepare_process() {}

/// By default every user may read a pipe.
pub fn listen(options: impl Fn() -> io::Result<ListenerOptions<'static>>) -> io::Result<Listener> {
    let user = process::user_of(std::process::id())?;
    // An access list that allows everything to this user, and nothing to others.
    let only_us = U16CString::from_str(format!("D:P(A;;GA;;;{user})")).map_err(io::Error::other)?;
    // The name is taken until the last daemon's clients have closed their ends.
    retry_for(2000, || {
        options()?
            .security_descriptor(SecurityDescriptor::deserialize(&only_us)?)
            .create_tokio()
    })
}

pub fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    let mut close = tokio::signal::windows::ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = close.recv() => {}
        }
    })
}

/// A pipe stays with the completion port of the listener's runtime, which then wakes the project's thread.
pub type InTransit = Stream;

/// Returns the pipe and the peer's process id. The pipe's access list has admitted only this user.
pub fn admit(stream: Stream) -> io::Result<(Stream, u32)> {
    let pid = stream.peer_creds()?.pid().unwrap_or(0);
    Ok((stream, pid))
}

pub fn depart(pipe: Stream) -> io::Result<InTransit> {
    Ok(pipe)
}

pub fn arrive(pipe: InTransit) -> io::Result<Stream> {
    Ok(pipe)
}
