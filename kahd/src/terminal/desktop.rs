//! Telling the user, on the desktop or else in tmux.

use kah_proto::{Desktop, Pane};
use tokio::process::Command;

use super::program;
use super::tmux::Multiplexer;

const APPLE_SCRIPT: [&str; 6] = [
    "-e",
    "on run words",
    "-e",
    "display notification (item 1 of words) with title \"kah\"",
    "-e",
    "end run",
];
const POWERSHELL: &str = "Add-Type -AssemblyName System.Windows.Forms; $n = New-Object System.Windows.Forms.NotifyIcon; \
    $n.Icon = [System.Drawing.SystemIcons]::Information; $n.Visible = $true; \
    $n.ShowBalloonTip(3000, 'kah', $env:KAH_TEXT, 'Info'); Start-Sleep 3; $n.Dispose()";

/// `text` reaches each program as data, never as part of a script.
pub async fn notify(desktop: Option<Desktop>, pane: Option<Pane>, text: String) {
    let mut shown = Err("there is no desktop and no tmux".to_owned());
    if let Some(desktop) = desktop {
        let mut command = Command::new(desktop.program);
        command.envs(desktop.environment);
        if cfg!(windows) {
            command
                .args(["-NoProfile", "-Command", POWERSHELL])
                .env("KAH_TEXT", &text);
        } else if cfg!(target_os = "macos") {
            command.args(APPLE_SCRIPT).args(["--", &text]);
        } else {
            let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
            command.args(["--app-name=kah", "--", "kah", &escaped]);
        }
        shown = program::output(&mut command).await.map(drop);
    }
    if shown.is_err()
        && let Some(pane) = pane
    {
        shown = Multiplexer::of(&pane)
            .announce(&format!("kah: {text}"))
            .await;
    }
    tracing::info!(text, unseen = shown.err(), "told the user");
}
