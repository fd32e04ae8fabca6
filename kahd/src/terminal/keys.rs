//! Waking by keystrokes. An Enter can approve a permission dialog, so nothing is sent unless the pane is proven to
//! hold that very session, idle at an empty input box. Enter follows only once the box is seen to hold our text.

use std::time::Duration;

use kah_proto::{Pane, Presence, ScreenRules, WakeFailure, is_wake_text, process};

use super::input_box;
use super::tmux::{Look, Multiplexer};

/// How often, and how far apart, the screen is read for the pasted text.
const LOOKS: usize = 40;
const BETWEEN_LOOKS: Duration = Duration::from_millis(25);

/// `reported` gives what the session's hooks last said.
pub async fn wake(
    pane: &Pane,
    rules: &ScreenRules,
    text: &str,
    reported: impl Fn() -> Presence,
) -> Result<(), WakeFailure> {
    let mut multiplexer = Multiplexer::of(pane);
    let typed_text = async |multiplexer: &mut Multiplexer<'_>| {
        let look = multiplexer.look().await.map_err(WakeFailure::Failed)?;
        require_keys_reach_session(pane, &look)?;
        input_box::read(rules, &look.screen, reported())
    };

    let typed = typed_text(&mut multiplexer).await?;
    // If it is our text, an earlier try got no further than this.
    if !is_wake_text(&typed) {
        if !typed.is_empty() {
            return Err(WakeFailure::NotNow(input_box::DRAFT.into()));
        }
        multiplexer.paste(text).await.map_err(WakeFailure::Failed)?;
        tokio::time::sleep(Duration::from_millis(rules.enter_delay_ms.into())).await;
    }
    for _ in 0..LOOKS {
        if is_wake_text(&typed_text(&mut multiplexer).await?) {
            return multiplexer.press_enter().await.map_err(WakeFailure::Failed);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
    let why = "the pasted text did not appear, so Enter was not pressed";
    Err(WakeFailure::Failed(why.into()))
}

/// Keys must go to the session's window, and nowhere else.
fn require_keys_reach_session(pane: &Pane, look: &Look) -> Result<(), WakeFailure> {
    let window = pane.window;
    let is_in_pane = process::lineage(window.pid).any(|ancestor| ancestor.pid == look.pane_pid);
    if !window.is_alive() || !is_in_pane {
        let why = format!("pane {} does not hold this session", pane.id);
        return Err(WakeFailure::Failed(why));
    }
    let why = if !process::owns_terminal_of(window.pid, look.pane_pid) {
        "it is not in the foreground of its pane"
    } else if look.in_copy_mode {
        "its pane is in copy mode"
    } else if look.synchronized {
        "its window's panes are synchronised"
    } else {
        return Ok(());
    };
    Err(WakeFailure::NotNow(why.into()))
}
