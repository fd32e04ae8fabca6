//! Carrying out what a slot's rules have decided.

use std::rc::Rc;
use std::time::Duration;

use kah_proto::{FromDaemon, Presence, Route, WakeFailure, wake_text};
use tokio::task::spawn_local;

use super::Project;
use crate::slot::{Effect, Event, Session, WakeUp, Woken};
use crate::terminal::{desktop, keys};

/// How long a shim may take to use its client's own route.
const SHIM_TIMEOUT: Duration = Duration::from_secs(30);
/// A window looks busy for a moment after its turn has ended. That must not send a wake-up on to a slower route.
const WAIT_FOR_EMPTY_BOX: Duration = Duration::from_secs(1);

impl Project {
    pub(super) fn carry_out(self: &Rc<Self>, slot: &str, effect: Effect) {
        match effect {
            Effect::Wake(wake_up) => drop(spawn_local(self.clone().wake(slot.into(), wake_up))),
            Effect::Look => drop(spawn_local(self.clone().look_if_needed(slot.into()))),
            Effect::DropReply(connection) => self.shims.drop_reply(connection),
            Effect::Tell(text) => self.tell_user(slot, &text),
            Effect::Remember { connection, memory } => {
                self.shims
                    .push(connection, &FromDaemon::Remember(memory.into()));
            }
        }
    }

    pub(super) fn tell_user(&self, slot: &str, text: &str) {
        let folder = self.root().file_name().unwrap_or_default();
        let mut heading = folder.to_string_lossy().replace(char::is_control, " ");
        if slot != "default" {
            heading += &format!(" ({slot})");
        }
        let own_pane = self.with_slot(slot, |slot| {
            let agents = slot.rules.everyone().into_iter();
            let mut holders = agents.filter_map(|agent| slot.rules.holder(agent));
            holders.find_map(|holder| holder.targets.pane.clone())
        });
        let known = self.slots.borrow().last_targets.clone();
        spawn_local(desktop::notify(
            known.desktop,
            own_pane.or(known.pane),
            format!("{heading}: {text}"),
        ));
    }

    async fn wake(self: Rc<Self>, slot: String, wake_up: WakeUp) {
        let result = self.try_each_route(&slot, &wake_up).await;
        if !matches!(result, Err(WakeFailure::NotNow(_))) {
            let agent = wake_up.agent;
            tracing::info!(project = self.root, slot, %agent, ?result, "wake-up");
        }
        self.tell_slot(&slot, Event::WakeTried { wake_up, result });
    }

    /// Some routes are unpublished or experimental, so a failure falls through to the next.
    async fn try_each_route(
        self: &Rc<Self>,
        slot: &str,
        wake_up: &WakeUp,
    ) -> Result<Woken, WakeFailure> {
        let mut failure = None;
        if wake_up.reply_first {
            match self.reply_in_background(slot, wake_up).await {
                Ok(()) => return Ok(Woken::Replied),
                Err(refusal) => failure = Some(refusal),
            }
        }
        for (index, (route, name)) in wake_up.routes.iter().enumerate() {
            let is_last = index + 1 == wake_up.routes.len();
            match self.try_route(slot, wake_up, *route, is_last).await {
                Ok(()) => return Ok(Woken::ByRoute(name.clone())),
                Err(WakeFailure::WindowClosed) => return Err(WakeFailure::WindowClosed),
                Err(later) => failure = Some(combined(failure, later)),
            }
        }
        Err(failure.unwrap_or(WakeFailure::Failed("it has no wake route".into())))
    }

    async fn try_route(
        &self,
        slot: &str,
        wake_up: &WakeUp,
        route: Route,
        is_last: bool,
    ) -> Result<(), WakeFailure> {
        let connection = wake_up.connection;
        let has_ended = || WakeFailure::Failed("the session has ended".into());
        let session = self.session(slot, connection).ok_or_else(has_ended)?;
        let number = self.shims.next_number();
        let text = wake_text(wake_up.purpose, number);
        match route {
            Route::Client => {
                let frame = FromDaemon::Wake {
                    number,
                    text,
                    thread: session.targets.thread,
                };
                let asking = self.shims.ask(connection, number, &frame, SHIM_TIMEOUT);
                asking.await.map(drop)
            }
            Route::Keys => {
                let pane = session.targets.pane.ok_or_else(has_ended)?;
                let rules = session.client.screen.ok_or_else(has_ended)?;
                let reported = || match self.session(slot, connection) {
                    Some(session) => session.presence,
                    None => Presence::Busy,
                };
                let wait = if is_last {
                    Duration::ZERO
                } else {
                    WAIT_FOR_EMPTY_BOX
                };
                keys::wake(&pane, &rules, &text, wait, reported).await
            }
        }
    }

    /// A copy, for work that waits in between.
    pub(super) fn session(&self, slot: &str, connection: u64) -> Option<Session> {
        self.with_slot(slot, |slot| slot.rules.session(connection).cloned())
    }
}

/// What the user is told of two routes that did not deliver. One that may work in a moment matters most.
fn combined(earlier: Option<WakeFailure>, later: WakeFailure) -> WakeFailure {
    match (earlier, later) {
        (Some(WakeFailure::Failed(first)), WakeFailure::Failed(second)) => {
            WakeFailure::Failed(format!("{first}; {second}"))
        }
        (Some(held @ WakeFailure::NotNow(_)), WakeFailure::Failed(_)) => held,
        (_, later) => later,
    }
}
