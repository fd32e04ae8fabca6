//! Becoming the one daemon, and telling whoever started it how that went.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use interprocess::local_socket::traits::Stream as _;
use interprocess::local_socket::{ConnectOptions, ListenerOptions};
use kah_proto::handshake::Greeting;
use kah_proto::home::Home;
use kah_proto::{Code, IoContext, Refusal, Result};

use super::{listener, logging, os};
use crate::daemon::Daemon;

pub const READY: &str = "ready";
/// How long the holder of the lock may take to start listening or to finish stopping.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs the daemon until it is told to stop. With `detach`, returns in the caller as soon as a daemon is ready.
pub fn run(detach: bool, as_service: bool) -> Result<()> {
    let home = Home::from_env()?;
    home.create()?;
    let mut launcher = None;
    if detach {
        match os::detach(&home)? {
            os::Detached::Launcher(verdict) if verdict == READY => return Ok(()),
            os::Detached::Launcher(verdict) => {
                let logs = format!("See the logs in {}.", home.logs().display());
                let (message, hint) = verdict
                    .rsplit_once('\n')
                    .unwrap_or(("The daemon ended while it was starting.", &logs));
                return Err(Refusal::new(Code::DaemonUnavailable, message, hint));
            }
            #[cfg(windows)]
            os::Detached::Daemon(mut pipe) if as_service => {
                let _ = pipe.write_all(READY.as_bytes());
                drop(pipe);
                return os::supervise(&home);
            }
            os::Detached::Daemon(pipe) => launcher = Some(pipe),
        }
    }
    let served = serve(home, detach, as_service, || {
        if let Some(mut launcher) = launcher.take() {
            let _ = launcher.write_all(READY.as_bytes());
        }
    });
    if let (Some(mut launcher), Err(refusal)) = (launcher, &served) {
        let _ = write!(launcher, "{}\n{}", refusal.message, refusal.hint);
    }
    served
}

fn serve(home: Home, detached: bool, takes_over: bool, ready: impl FnOnce()) -> Result<()> {
    let Some(lock) = take_lock(&home, takes_over)? else {
        if detached {
            ready();
            return Ok(());
        }
        let message = format!("A daemon already serves {}.", home.folder().display());
        return Err(Refusal::new(
            Code::DaemonUnavailable,
            message,
            "Stop it first with `kahctl daemon stop`.",
        ));
    };
    logging::start(&home, !detached)?;
    os::prepare_process();
    // SAFETY: no other thread exists yet.
    unsafe { crate::tree::prepare_git() };
    let daemon = Arc::new(Daemon::open(home)?);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .cannot("start the runtime")?;
    runtime.block_on(async {
        // Only the holder of the lock may replace the socket.
        let listening = os::listen(|| {
            daemon
                .home
                .socket_name()
                .map(|name| ListenerOptions::new().name(name).try_overwrite(true))
        });
        let listening = listening.cannot(format_args!("listen at {}", daemon.info().socket))?;
        let terminated = os::termination().cannot("watch for signals")?;
        tracing::info!(
            version = daemon.info().version,
            pid = std::process::id(),
            "started"
        );
        ready();
        listener::serve(listening, &daemon, terminated).await;
        Ok(())
    })?;
    tracing::info!("stopped");
    // The lock and the stopper's connection end with the process, so nobody starts a successor too early.
    std::mem::forget((lock, runtime));
    Ok(())
}

/// `None` if another daemon is serving, unless this one `takes_over`.
fn take_lock(home: &Home, takes_over: bool) -> Result<Option<File>> {
    let path = home.lock();
    let file = OpenOptions::new()
        .create(true)
        .write(true)
        .truncate(false)
        .open(&path);
    let file = file.cannot(format_args!("open {}", path.display()))?;
    let deadline = Instant::now() + LOCK_TIMEOUT;
    while Instant::now() < deadline {
        match fs4::FileExt::try_lock(&file) {
            Ok(()) => return Ok(Some(file)),
            Err(fs4::TryLockError::Error(error)) => {
                return Err(error).cannot(format_args!("lock {}", path.display()));
            }
            Err(fs4::TryLockError::WouldBlock) => {}
        }
        let connect = |name| ConnectOptions::new().name(name).connect_sync();
        match home.socket_name().and_then(connect) {
            // Its end of the connection closes when it has gone.
            Ok(mut other) if takes_over => {
                let _ = other.set_recv_timeout(Some(LOCK_TIMEOUT));
                if other.write_all(&Greeting::ours(true).to_bytes()).is_ok() {
                    let _ = other.read_to_end(&mut Vec::new());
                }
            }
            Ok(_) => return Ok(None),
            Err(_) => {}
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Err(Refusal::new(
        Code::DaemonUnavailable,
        format!("Another kahd holds {} but does not listen.", path.display()),
        "Its socket may have been deleted. End that process, then try again.",
    ))
}
