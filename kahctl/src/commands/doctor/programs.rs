//! Checks of the programs that kah needs, its own included.

use std::path::Path;
use std::process::{Command, Stdio};

use kah_proto::Refusal;
use kah_proto::handshake::Version;
use kah_proto::home::Home;

use crate::clients::Finding;
use crate::daemon::{launch, running_daemon};
use crate::setup::Installation;

/// The first line that it prints for `--version`.
fn version_of(program: &Path) -> Option<String> {
    let output = Command::new(program)
        .arg("--version")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    if !output.status.success() {
        return None;
    }
    let printed = String::from_utf8_lossy(&output.stdout);
    printed.lines().next().map(String::from)
}

/// `kahd` must be beside `kahctl`, and of the same version.
pub fn ours(installation: &Installation) -> Finding {
    let daemon = launch::sibling("kahd")?;
    let ours = Version::CURRENT;
    match version_of(&daemon) {
        Some(version) if version == format!("kahd {ours}") => {
            Ok(format!("{} and kahd, version {ours}", installation.program))
        }
        found => Err(Refusal::invalid(
            format!(
                "kahctl is {ours}, and {} is {}.",
                daemon.display(),
                found.as_deref().unwrap_or("missing")
            ),
            "Install kah again, so that both programs are in one folder.",
        )),
    }
}

/// kyw-agent-harness also has a program named `kah`, which may come first on `PATH`.
pub fn not_shadowed() -> Finding {
    let Ok(found) = which::which("kah") else {
        return Ok("not on PATH; `kahctl` does the same".into());
    };
    let is_ours = crate::project::canonical(&found)
        .is_ok_and(|real| launch::sibling("kah").is_ok_and(|ours| ours == real));
    if is_ours {
        return Ok(found.display().to_string());
    }
    let fix = "If it is the original, remove it: `npm uninstall -g @kimyw/kyw-agent-harness`. Or put ours first on PATH.";
    Err(Refusal::invalid(
        format!(
            "`kah` is {}, which is not this installation.",
            found.display()
        ),
        fix,
    ))
}

pub fn bash() -> Finding {
    crate::checks::find_bash().map(|bash| bash.display().to_string())
}

pub fn client(name: &str) -> Finding {
    let version = which::which(name)
        .ok()
        .and_then(|program| version_of(&program));
    version.ok_or_else(|| {
        Refusal::invalid(
            format!("`{name}` is not on PATH, or does not start."),
            "Install it, and sign in once. Or give its roles to another agent, with `roles` in .bridge/workflow.json.",
        )
    })
}

/// Starts the daemon if there is none, but never replaces one.
pub fn daemon(home: &Home) -> Finding {
    if running_daemon(home)?.is_none() {
        launch::start(home)?;
    }
    let ours = Version::CURRENT;
    match running_daemon(home)? {
        Some((version, pid)) if version == ours => Ok(format!("running, pid {pid}")),
        Some((version, _)) if version < ours => Err(Refusal::invalid(
            format!("The running daemon is {version}, older than this kahctl ({ours})."),
            "Run `kahctl daemon restart`.",
        )),
        Some((version, _)) => Err(Refusal::invalid(
            format!("The running daemon is {version}, newer than this kahctl ({ours})."),
            "Use the newer kahctl and remove this one. To go back instead, run `kahctl daemon restart`.",
        )),
        None => Err(Refusal::invalid(
            "It ended as soon as it had started.",
            "See `kahctl daemon logs`.",
        )),
    }
}
