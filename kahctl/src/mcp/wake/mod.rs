//! The clients' own wake routes. The shim carries them out, because only it is in its client's environment.

mod claude;
mod codex;
#[cfg(unix)]
mod codex_server;

use std::sync::Arc;

use kah_proto::process::Process;
use kah_proto::{Agent, Desktop, Pane, WakeFailure, WakeTargets};

/// Clients change monthly. All that is particular to one is behind this. Its methods may block.
pub trait Client: Send + Sync {
    /// The name of its own route, if this session has it.
    fn route(&self) -> Option<&'static str>;
    fn wake(&self, text: &str, thread: Option<&str>) -> Result<(), WakeFailure>;
    /// The pane that the session claims to be in.
    fn pane(&self, thread: Option<&str>) -> Option<Pane>;
    /// Whether its process serves several windows.
    fn is_shared(&self) -> bool {
        false
    }
    /// Prompts the client to tell each shim its thread, which it otherwise does only with the first tool call.
    fn identify(&self) {}
}

/// Some other program, which can be reached only through its terminal.
struct Unknown(Process);

impl Client for Unknown {
    fn route(&self) -> Option<&'static str> {
        None
    }

    fn wake(&self, _: &str, _: Option<&str>) -> Result<(), WakeFailure> {
        Err(WakeFailure::Failed("its client has no wake route".into()))
    }

    fn pane(&self, _: Option<&str>) -> Option<Pane> {
        pane_of(self.0, |name| std::env::var(name).ok())
    }
}

/// The process that started this shim.
pub fn client_process() -> Process {
    let is_launcher = |process: &Process| {
        let name = cfg!(windows)
            .then(|| kah_proto::process::executable(process.pid))
            .flatten();
        name.is_some_and(|path| {
            path.file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case("cmd.exe"))
        })
    };
    kah_proto::process::lineage(std::process::id())
        .skip(1)
        .find(|process| !is_launcher(process))
        .unwrap_or_default()
}

pub fn client(name: &str, process: Process) -> Arc<dyn Client> {
    match Agent::of_client(name) {
        Some(Agent::Claude) => Arc::new(claude::Claude(process)),
        Some(Agent::Codex) => Arc::new(codex::Codex::new(process)),
        None => Arc::new(Unknown(process)),
    }
}

pub fn targets(client: &dyn Client, thread: Option<String>) -> WakeTargets {
    let pane = client.pane(thread.as_deref());
    WakeTargets {
        client_route: client.route().map(Into::into),
        samples: false,
        pane,
        desktop: desktop(),
        thread,
        shared_client: client.is_shared(),
    }
}

fn program(name: &str) -> Option<String> {
    which::which(name).ok()?.into_os_string().into_string().ok()
}

/// `variable` reads the environment of `window`.
fn pane_of(window: Process, variable: impl Fn(&str) -> Option<String>) -> Option<Pane> {
    let (server, id) = (variable("TMUX")?, variable("TMUX_PANE")?);
    let program = crate::multiplexer::program()
        .ok()?
        .into_os_string()
        .into_string()
        .ok()?;
    Some(Pane {
        program,
        server,
        id,
        window,
        status_file: None,
    })
}

fn desktop() -> Option<Desktop> {
    let wanted = [
        "DBUS_SESSION_BUS_ADDRESS",
        "DISPLAY",
        "WAYLAND_DISPLAY",
        "XDG_RUNTIME_DIR",
    ];
    let environment: Vec<_> = wanted
        .iter()
        .filter_map(|&name| Some((name.into(), std::env::var(name).ok()?)))
        .collect();
    let has_display = environment
        .iter()
        .any(|(name, _)| name != "XDG_RUNTIME_DIR");
    let name = match std::env::consts::OS {
        _ if std::env::var_os("SSH_CONNECTION").is_some() => None,
        "windows" => Some("powershell"),
        "macos" => Some("osascript"),
        _ => has_display.then_some("notify-send"),
    };
    Some(Desktop {
        program: program(name?)?,
        environment,
    })
}
