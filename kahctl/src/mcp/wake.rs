//! What the shim tells the daemon about the ways to wake its session and to notify the user.

use kah_proto::process::{self, Process};
use kah_proto::{Desktop, WakeTargets};

use crate::clients::Session;

/// The variables that a notifier needs in order to reach the user's desktop.
const DESKTOP_VARIABLES: [&str; 4] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XDG_RUNTIME_DIR",
];

/// The process that started this shim.
pub fn client_process() -> Process {
    process::lineage(std::process::id())
        .skip(1)
        .find(|ancestor| !is_launcher(*ancestor))
        .unwrap_or_default()
}

/// On Windows a client may start the shim through `cmd.exe`.
fn is_launcher(ancestor: Process) -> bool {
    if !cfg!(windows) {
        return false;
    }
    let program = process::executable(ancestor.pid).unwrap_or_default();
    program
        .file_name()
        .is_some_and(|name| name.eq_ignore_ascii_case("cmd.exe"))
}

pub fn targets(session: &dyn Session, thread: Option<String>) -> WakeTargets {
    WakeTargets {
        client_route: session.route().map(Into::into),
        client_route_is_slow: session.route_is_slow(),
        window: session.window(thread.as_deref()),
        window_has_closed: session.window_has_closed(thread.as_deref()),
        samples: false,
        pane: session.pane(thread.as_deref()),
        desktop: desktop(),
        thread,
        shared_client: session.is_shared(),
    }
}

/// How to show a notification, if the user sits at this machine's screen.
fn desktop() -> Option<Desktop> {
    if std::env::var_os("SSH_CONNECTION").is_some() {
        return None;
    }
    let mut environment = Vec::new();
    for name in DESKTOP_VARIABLES {
        if let Ok(value) = std::env::var(name) {
            environment.push((name.to_owned(), value));
        }
    }
    let has_display = environment
        .iter()
        .any(|(name, _)| name != "XDG_RUNTIME_DIR");
    let notifier = match std::env::consts::OS {
        "windows" => "powershell",
        "macos" => "osascript",
        _ if has_display => "notify-send",
        _ => return None,
    };
    let program = which::which(notifier).ok()?;
    Some(Desktop {
        program: program.into_os_string().into_string().ok()?,
        environment,
    })
}
