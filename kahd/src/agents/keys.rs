//! Waking by keystrokes. An Enter can approve a permission dialog, so nothing is sent unless the pane is proven to
//! hold that very agent, idle at an empty input box, and Enter follows only once the box is seen to hold our text.

use std::time::Duration;

use kah_proto::{Agent, Pane, Presence, WakeFailure, process};

use super::screen::Showing;
use super::tmux::Multiplexer;
use super::waker::is_wake_text;
use super::{claude, codex};

/// How often, and how far apart, the screen is read for the pasted text.
const LOOKS: usize = 40;
const BETWEEN_LOOKS: Duration = Duration::from_millis(25);

/// `reported` gives what the agent's hooks last said.
pub async fn wake(
    agent: Agent,
    pane: &Pane,
    text: &str,
    reported: impl Fn() -> Presence,
) -> Result<(), WakeFailure> {
    let mut multiplexer = Multiplexer::of(pane);
    let in_the_way = || WakeFailure::NotNow("a draft is in its input box".into());
    match input_box(agent, pane, &mut multiplexer, &reported).await? {
        present if present.is_empty() => {
            multiplexer.paste(text).await.map_err(WakeFailure::Failed)?
        }
        // An earlier try got no further than this.
        present if is_wake_text(&present) => {}
        _ => return Err(in_the_way()),
    }
    for _ in 0..LOOKS {
        if is_wake_text(&input_box(agent, pane, &mut multiplexer, &reported).await?) {
            return multiplexer.press_enter().await.map_err(WakeFailure::Failed);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
    Err(WakeFailure::Failed(
        "the pasted text did not appear, so Enter was not pressed".into(),
    ))
}

/// The text in the agent's input box, if keys would go there and nowhere else.
async fn input_box(
    agent: Agent,
    pane: &Pane,
    multiplexer: &mut Multiplexer<'_>,
    reported: &impl Fn() -> Presence,
) -> Result<String, WakeFailure> {
    let not_now = |why: &str| Err(WakeFailure::NotNow(why.into()));
    let look = multiplexer.look().await.map_err(WakeFailure::Failed)?;
    let window = pane.window;
    if !window.is_alive()
        || !process::lineage(window.pid).any(|ancestor| ancestor.pid == look.pane_pid)
    {
        return Err(WakeFailure::Failed(format!(
            "pane {} does not hold this session",
            pane.id
        )));
    }
    if !process::owns_terminal_of(window.pid, look.pane_pid) {
        return not_now("it is not in the foreground of its pane");
    }
    if look.in_copy_mode {
        return not_now("its pane is in copy mode");
    }
    if look.synchronized {
        return not_now("its window's panes are synchronised");
    }
    let (presence, showing) = match agent {
        Agent::Claude => (
            claude::presence(pane).unwrap_or_else(reported),
            claude::showing(&look.screen),
        ),
        // Its title, where that reaches the pane, says all that its hooks do and never goes stale.
        Agent::Codex if look.screen.title.contains(" | ") => {
            (Presence::Connected, codex::showing(&look.screen))
        }
        Agent::Codex => (reported(), codex::showing(&look.screen)),
    };
    match (presence, showing) {
        (Presence::InDialog, _) => not_now("a dialog is open"),
        (Presence::Busy, _) => not_now("it is busy"),
        (_, Showing::Other(why)) => not_now(why),
        (_, Showing::Input(text)) => Ok(text),
    }
}
