//! Waking by keystrokes. An Enter can approve a permission dialog, so nothing is sent unless the pane is proven to
//! hold that very session, idle at an empty input box. Enter follows only once the box is seen to hold our text,
//! and has worked only once the text has left the box.

use std::time::{Duration, Instant};

use kah_proto::{Pane, Presence, ScreenRules, WakeFailure, is_wake_text, process};

use super::input_box;
use super::tmux::{Look, Multiplexer};

/// How long a client may take to show the pasted text, and again to take it out of its box.
const REACTION_TIMEOUT: Duration = Duration::from_secs(5);
/// The pause between two looks at the screen doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(40);

/// What the input box holds, or why it takes no keys.
type Reading = Result<String, WakeFailure>;

/// Waits up to `wait` for an empty box. `reported` gives what the session's hooks last said.
pub async fn wake(
    pane: &Pane,
    rules: &ScreenRules,
    text: &str,
    wait: Duration,
    reported: impl Fn() -> Presence,
) -> Result<(), WakeFailure> {
    let mut window = Window {
        pane,
        rules,
        reported,
        multiplexer: Multiplexer::of(pane),
    };
    let is_held = |reading: &Reading| matches!(reading, Err(WakeFailure::NotNow(_)));
    let typed = window.read_while(wait, is_held).await?;
    // If it is our text, an earlier try got no further than this.
    if !is_wake_text(&typed) {
        if !typed.is_empty() {
            return Err(WakeFailure::NotNow(input_box::DRAFT.into()));
        }
        window.paste(text).await?;
    }
    window.submit().await
}

fn holds_wake_text(reading: &Reading) -> bool {
    reading.as_ref().is_ok_and(|typed| is_wake_text(typed))
}

/// A session's window in its pane.
struct Window<'a, Reported> {
    pane: &'a Pane,
    rules: &'a ScreenRules,
    reported: Reported,
    multiplexer: Multiplexer<'a>,
}

impl<Reported: Fn() -> Presence> Window<'_, Reported> {
    async fn read(&mut self) -> Reading {
        let look = self.multiplexer.look().await.map_err(WakeFailure::Failed)?;
        require_keys_reach_session(self.pane, &look)?;
        input_box::read(self.rules, look.screen, (self.reported)())
    }

    /// Looks again for as long as `condition` holds, up to `timeout`. Returns the last reading.
    async fn read_while(
        &mut self,
        timeout: Duration,
        condition: impl Fn(&Reading) -> bool,
    ) -> Reading {
        let deadline = Instant::now() + timeout;
        let mut pause = FIRST_PAUSE;
        loop {
            let reading = self.read().await;
            if !condition(&reading) || Instant::now() >= deadline {
                return reading;
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    /// Succeeds only if the box has just been seen to hold the text and nothing else.
    async fn paste(&mut self, text: &str) -> Result<(), WakeFailure> {
        self.multiplexer
            .paste(text)
            .await
            .map_err(WakeFailure::Failed)?;
        let is_missing = |reading: &Reading| !holds_wake_text(reading);
        let mut typed = self.read_while(REACTION_TIMEOUT, is_missing).await?;
        if self.rules.enter_delay_ms > 0 && is_wake_text(&typed) {
            tokio::time::sleep(Duration::from_millis(self.rules.enter_delay_ms.into())).await;
            typed = self.read().await?;
        }
        if is_wake_text(&typed) {
            return Ok(());
        }
        let why = "the pasted text did not appear, so Enter was not pressed";
        Err(WakeFailure::Failed(why.into()))
    }

    /// The user may have given Enter another meaning, such as a new line.
    async fn submit(&mut self) -> Result<(), WakeFailure> {
        self.multiplexer
            .press_enter()
            .await
            .map_err(WakeFailure::Failed)?;
        let reading = self.read_while(REACTION_TIMEOUT, holds_wake_text).await;
        if holds_wake_text(&reading) {
            let why = "Enter did not send the wake-up, which is still in its input box";
            return Err(WakeFailure::Failed(why.into()));
        }
        Ok(())
    }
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
